terraform {
  required_providers {
    helm = { source = "registry.terraform.io/hashicorp/helm" }
  }
}

variable "name" {}
variable "namespace" {}
variable "settings" { type = map(string) }

resource "helm_release" "this" {
  name      = var.name
  namespace = var.namespace
  chart     = "${path.module}/../../chart"
  set       = [for name, value in var.settings : { name = name, value = value }]
}
