title: Diabetes progression
description: Out-of-fold predictions of progression after one year (Efron, Hastie, Johnstone and Tibshirani).
task: regression
language: en
ordered: false
data:
  path: data/diabetes.csv
  encoding: utf-8
  truth: progression
  id: patient
  missing: error
models:
  ridge:
    prediction: ridge
    n_features: 10
  forest:
    prediction: forest
    n_features: 10
  tree:
    prediction: tree
    n_features: 10
slices: []
intervals:
  level: 0.95
  resamples: 2000
seed: 0
gates: []
report:
  row_ids: true
  figures: []
