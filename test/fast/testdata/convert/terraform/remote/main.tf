resource "terraform_data" "inner" { input = "inner" }

output "id" { value = "remote-${terraform_data.inner.id}" }
