environments:
  staging: {}
  prod: {}
