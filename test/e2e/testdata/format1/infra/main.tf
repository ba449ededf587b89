variable "size" { type = number }

# With a large size the state is split into chunks.
resource "terraform_data" "server" {
  triggers_replace = format("%${var.size}s", "")
}

output "id" { value = terraform_data.server.id }
