variable "name" {}
variable "namespace" {}
variable "settings" {}

resource "helm_release" "this" {
  name      = var.name
  namespace = var.namespace
  chart     = "${path.module}/chart"

  dynamic "set" {
    for_each = var.settings
    iterator = setting
    content {
      name  = setting.key
      value = setting.value
    }
  }
}
