# Language models, with a mark, a cost and a latency for each question. Run it with: evalreport demo llm
title: Four language models on arithmetic
description: Simulated answers to 400 questions. Each of the four subjects weighs the same.
task: scores

scores:
  correct: {best: higher, name: Accuracy}
  cost: {best: lower, name: Cost, unit: cents}
  latency: {best: lower, name: Latency, unit: s}
metrics: [correct, cost, latency, latency@p95]

data:
  path: data/llm_questions.csv
  id: id
  weight: {balance: subject}   # the macro average that benchmarks publish

models:
  small: {path: data/llm_small.csv}
  medium: {path: data/llm_medium.csv}
  older: {path: data/llm_older.csv}
  large: {path: data/llm_large.csv, missing: wrong}   # a call that timed out is a wrong answer

baseline: older
slices: [subject]
report:
  columns: [question, expected, answer]
