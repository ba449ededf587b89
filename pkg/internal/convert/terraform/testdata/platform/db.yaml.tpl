auth:
  url: postgres://shop:${password}@db
