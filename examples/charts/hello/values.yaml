greeting: Hello, cluster
image: busybox:1.35
replicas: 1
