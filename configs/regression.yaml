# Three regressors. Run it with: evalreport demo regression
title: Diabetes progression
description: Out-of-fold predictions of progression after one year (Efron, Hastie, Johnstone and Tibshirani).
task: regression

data:
  path: data/diabetes.csv
  truth: progression
  id: patient

models:                        # n_features is the p of adjusted R²
  ridge: {prediction: ridge, n_features: 10}
  forest: {prediction: forest, n_features: 10}
  tree: {prediction: tree, n_features: 10}
