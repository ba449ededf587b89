locals {
  apps = { cart = 1, web = 3 }
}

resource "helm_release" "db" {
  name        = "db"
  namespace   = var.namespace
  chart       = "./chart"
  description = "The shop's database"
  max_history = 3

  values = [
    file("${path.module}/db.yaml"),
    templatefile("db.yaml.tpl", { password = var.password }),
    yamlencode({ nested = { second = 2, list = ["replaced"] }, auth = { basic = base64encode(var.password) } }),
    <<-EOT
      fromFile: 1000000
      float: 1.10
      enabled: yes
      quoted: "yes"
      date: 2020-01-02
      gone: null
      script: echo $${HOME} $${var.password}
      empty: {}
    EOT
  ]
  set = [
    { name = "fromSet", value = 1000000 },
    { name = "annotations.example\\.com/zones", value = "a\\,b,second=2" },
    { name = "text", value = "007,flag=true", type = "string" },
    { name = "braces", value = "{a,1,true}" },
    { name = "ports[1].name", value = "https" },
    { name = "nested.first", value = "null" },
    { name = "path", value = "C:\\\\dir" },
    { name = "blank", value = "" },
    { name = "top.level", value = "{a: [1, 2]}", type = "literal" },
  ]
  set_list      = [{ name = "zones", value = ["a", "2", "c,d"] }]
  set_sensitive = [{ name = "auth.admin", value = var.password }]
}

module "apps" {
  source    = "./modules/app"
  for_each  = local.apps
  name      = each.key
  namespace = helm_release.db.metadata.namespace
  settings  = { replicas = each.value, db = helm_release.db.name }
}
