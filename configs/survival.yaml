# Validates two prognostic models on censored times, in two cohorts. Run it with: evalreport demo survival
title: Risk of death within five years
description: Simulated patients, with times in years. The external cohort has a higher risk than the models expect.
task: survival

data:
  path: data/cohorts.csv
  truth: {time: years, event: died}
  id: patient
  test_set: cohort

horizons: [2, 5]
decision_thresholds: [0.2, 0.4]   # risks by the last horizon at which one would treat
baseline: clinical
slices: [sex]

models:
  clinical: {score: clinical_score, risk: {2: clinical_risk_2, 5: clinical_risk_5}}
  marker: {score: marker_score, risk: {2: marker_risk_2, 5: marker_risk_5}}

report: {terms: clinical}
