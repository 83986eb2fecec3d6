# evalreport fits these models itself. Run it with: evalreport demo overfitting
title: A full-depth tree against ridge regression
description: Fitted on 80% of the diabetes data (Efron, Hastie, Johnstone and Tibshirani), and tested on the rest.
task: regression

data:
  dataset: diabetes            # or your own `path`, `truth` and `features`

holdout: 0.2                   # or `folds: 5` to cross-validate

models:
  full-depth tree: {estimator: DecisionTreeRegressor, params: {max_depth: null}}
  ridge: {estimator: Ridge, params: {alpha: 10}}
