title: Groups, runs, costs and a threshold rule
task: binary
language: en
ordered: false
data:
  path: clinic.csv
  encoding: utf-8
  truth: y
  id: id
  group: site
  split:
    column: part
    train: train
    test: test
    validation: val
  missing: error
models:
  a:
    runs:
    - probability: a1
    - probability: a2
  b:
    probability: b
    threshold:
      recall: 0.8
slices:
- sex
segments:
- age
costs:
  false_positive: 1.0
  false_negative: 4.0
intervals:
  level: 0.95
  resamples: 2000
seed: 0
gates:
- model: a
  metric: roc_auc
  at_least: 0.6
  judge: interval
report:
  row_ids: true
  figures: []
