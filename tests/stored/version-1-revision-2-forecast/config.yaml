title: Five series
task: regression
language: en
ordered: false
data:
  path: sales.csv
  encoding: utf-8
  truth: y
  time: week
  series: shop
  history: past.csv
  season: 4
  missing: error
models:
  a:
    prediction: a
    intervals:
      '0.8':
      - lo
      - hi
  b:
    prediction: b
slices: []
intervals:
  level: 0.95
  resamples: 2000
seed: 0
gates: []
report:
  row_ids: true
  figures: []
