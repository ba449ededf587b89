provider "helm" {
  kubernetes {
    config_path    = "kubeconfig"
    config_context = var.environment
  }
}

variable "environment" {
  type    = "string"
  default = "staging"
}

variable "db_password" {
  sensitive = true
}

variable "apps" {
  type = map(object({ replicas = optional(number, 1) }))
}

module "olm" {
  source      = "e-breuninger/olm/module"
  version     = "v2.1.0"
  olm_version = "v0.28.0"
}

resource "aws_vpc" "main" {}

module "tiller" {
  source               = "git@github.com:vingcen/terraform-tiller-module.git?ref=master"
  tiller_replicas      = "2"
  tiller_net_host      = "false"
  tiller_node_selector = "${map("role", var.environment)}"
}

module "apps" {
  source     = "./modules/app"
  for_each   = var.apps
  name       = each.key
  namespace  = helm_release.db[0].metadata[0].namespace
  settings   = { replicas = each.value.replicas, vpc = aws_vpc.main.id }
  depends_on = [module.olm.subscription_resource]
}

resource "helm_release" "db" {
  count       = var.environment == "staging" ? 1 : 0
  name        = "db"
  namespace   = kubernetes_namespace_v1.shop.metadata.0.name
  repository  = "https://charts.example"
  chart       = "postgres"
  version     = "1.10"
  atomic      = true
  wait        = true
  timeout     = 600
  max_history = 5
  depends_on  = ["module.tiller"]

  render_subchart_notes      = false
  disable_openapi_validation = true

  values = [
    file("${path.module}/db.yaml"),
    templatefile("db.yaml.tpl", { password = var.db_password }),
    <<-EOT
      auth: {user: "yes"}
      limit: 1000000
      script: echo $${HOME}
    EOT
  ]
  set {
    name  = "annotations.example\\.com/zones"
    value = "a\\,b,second=2"
  }
  set_list {
    name  = "ports"
    value = [80, 443]
  }
  set_sensitive {
    name  = "auth.admin"
    value = var.db_password
    type  = "string"
  }
  postrender {
    binary_path = "./patch"
    args        = ["--all"]
  }
  lifecycle {
    prevent_destroy = true
  }
}

resource "kubernetes_namespace_v1" "shop" {
  metadata {
    name   = "shop"
    labels = { environment = var.environment }
  }
}
