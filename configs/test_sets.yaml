# The same models on two test sets. Run it with: evalreport demo test_sets
title: Readmission at two hospitals
description: Simulated patients. One model leans on a habit of the hospital where it was trained.
task: binary

data:
  path: data/hospitals.csv
  truth: readmitted
  id: patient
  test_set: cohort  # each value of this column is a test set; the first is the reference

models:
  boosting: {probability: p_boosting}
  logistic: {probability: p_logistic}

gates:
  - {model: logistic, metric: roc_auc, at_least: 0.65}  # must hold on each set
