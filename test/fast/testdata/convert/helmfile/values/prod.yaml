onlyInProd: true
