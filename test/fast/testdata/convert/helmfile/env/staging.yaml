domain: staging.example
replicas: 1
mail: {enabled: true}
