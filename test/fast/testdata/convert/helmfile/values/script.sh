echo "${var.x}"
