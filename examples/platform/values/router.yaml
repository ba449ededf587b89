domain: ${var.domain}
cluster: ${var.cluster}
