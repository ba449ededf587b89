domain: example.com
replicas: 3
mail: {enabled: false}
