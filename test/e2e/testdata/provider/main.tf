terraform {
  required_providers {
    helm = { source = "registry.terraform.io/hashicorp/helm" }
  }
}

variable "kubeconfig" {}
variable "namespace" {}
variable "password" { sensitive = true }

provider "helm" {
  kubernetes = { config_path = var.kubeconfig }
}
