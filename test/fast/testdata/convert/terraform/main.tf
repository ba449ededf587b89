terraform {
  required_providers {
    helm = { source = "registry.terraform.io/hashicorp/helm" }
  }
}

variable "kubeconfig" {}
variable "namespace" {}
variable "plain" { default = "Plain text" }
variable "password" { sensitive = true }
variable "document" { sensitive = true }

variable "pin" {
  sensitive = true
  type      = number
}

variable "account" {
  sensitive = true
  type      = object({ user = string, ports = list(number), admin = bool })
}

variable "optional" {
  sensitive = true
  type      = string
  default   = null
}

provider "helm" {
  kubernetes = { config_path = var.kubeconfig }
}

resource "terraform_data" "made" {
  for_each = toset(["a", "b"])
  input    = { name = "made-${each.key}", size = 3, on = false }
}

locals {
  key      = "b"
  settings = { name = "shop", password = var.password, replicas = 2, made = terraform_data.made["a"] }
}
