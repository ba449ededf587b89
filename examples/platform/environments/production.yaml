domain: example.com
tenants:
  blue: {greeting: Good day} # red stays as it is
