# A probability for each class. Run it with: evalreport demo multiclass
title: Wine cultivars
description: Out-of-fold predictions from five chemical measurements of Italian wines (Forina and colleagues).
task: multiclass
classes: [A, B, C]             # optional: the allowed labels, in display order

data:
  path: data/wine.csv
  truth: cultivar

models:                        # {class} stands for each class in turn: logistic_A, logistic_B, ...
  logistic: {probability: "logistic_{class}"}
  nearest neighbours: {probability: "knn_{class}"}
  naive Bayes: {probability: "bayes_{class}"}
