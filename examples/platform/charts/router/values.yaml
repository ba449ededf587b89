domain: ""
cluster: ""
logLevel: debug
token: ""
