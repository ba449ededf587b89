releases:
  - {name: elsewhere, chart: ../base/chart}
