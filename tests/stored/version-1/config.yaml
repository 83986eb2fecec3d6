title: A stored report
description: Simulated rows.
task: binary
language: en
ordered: false
data:
  path: rows.csv
  encoding: utf-8
  truth: outcome
  id: id
  split: part
  missing: error
models:
  strong:
    probability: strong
  weak:
    probability: weak
slices:
- site
intervals:
  level: 0.95
  resamples: 2000
seed: 0
gates:
- model: strong
  metric: roc_auc
  at_least: 0.7
  judge: interval
- model: strong
  metric: roc_auc
  against: weak
  at_least: -0.05
  judge: interval
report:
  row_ids: true
  figures: []
