environment: staging
domain: staging.example.com
ingressReplicas: 1
