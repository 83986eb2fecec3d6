# Ranks models by money, with thresholds chosen on validation rows. Run it with: evalreport demo costs
title: Payment fraud
description: Simulated payments. A false alarm costs 5 to review, and a missed fraud costs its amount.
task: binary

data:
  path: data/payments.csv
  truth: fraud
  id: payment
  split: {column: part, validation: val, test: test}

costs: {false_positive: 5, false_negative: amount}   # a number, or a column
primary: cost
metrics: [cost, precision@5%, recall, specificity, roc_auc]
baseline: current

models:
  current: {probability: current, threshold: {specificity: 0.9}}
  candidate: {probability: candidate, threshold: {best: cost}}

segments: [channel, account_months]                  # or `auto`, for every spare column
