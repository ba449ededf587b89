nested:
  first: 1
  list: [a, b]
ports:
  - {name: http, port: 80}
  - {name: other, port: 443}
