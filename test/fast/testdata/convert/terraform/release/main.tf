terraform {
  required_providers {
    helm = { source = "registry.terraform.io/hashicorp/helm" }
  }
}

variable "name" {}
variable "namespace" {}
variable "values" { type = list(string) }
variable "set" { type = list(object({ name = string, value = string, type = optional(string, "auto") })) }

resource "helm_release" "this" {
  name      = var.name
  namespace = var.namespace
  chart     = "./chart"
  wait      = false
  values    = var.values
  set       = var.set
}
