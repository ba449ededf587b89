apps = { cart = {}, web = { replicas = 3 } }
