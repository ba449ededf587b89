# The providers that the runner's image holds. Terraform downloads any other at init.
terraform {
  required_providers {
    alicloud  = { source = "aliyun/alicloud", version = "1.250.0" }
    aws       = { source = "hashicorp/aws", version = "6.0.0" }
    azurerm   = { source = "hashicorp/azurerm", version = "4.30.0" }
    cloudinit = { source = "hashicorp/cloudinit", version = "2.3.7" } # with templatefile(), the successor of template
    google    = { source = "hashicorp/google", version = "6.40.0" }
    null      = { source = "hashicorp/null", version = "3.2.4" }
    openstack = { source = "terraform-provider-openstack/openstack", version = "3.0.0" }
  }
}
