# Stands for the cloud resources that a cluster's add-ons need. It uses no provider, so it runs anywhere.
variable "environment" {
  type = string
}

resource "terraform_data" "cluster" {
  input = var.environment
}

output "cluster_name" {
  value = "${terraform_data.cluster.output}-${substr(terraform_data.cluster.id, 0, 8)}"
}
