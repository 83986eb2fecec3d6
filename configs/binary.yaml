# Three classifiers on one file of predictions. Run it with: evalreport demo
title: Breast cancer diagnosis
description: Out-of-fold predictions on the Wisconsin diagnostic data (Wolberg, Street and Mangasarian).
task: binary
positive: malignant            # the class that the probabilities are of

data:
  path: data/breast_cancer.csv # relative to this file
  truth: diagnosis
  id: case_id                  # names the rows in the list of mistakes

models:
  logistic: {probability: p_logistic}
  forest: {probability: p_forest}
  tree: {probability: p_tree}  # add `threshold: 0.3` to call more cases malignant

slices:
  - {column: radius, bins: [13, 15]}  # the mean radius of the cell nuclei
