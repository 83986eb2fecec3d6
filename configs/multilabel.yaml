# Several labels for each row. Run it with: evalreport demo multilabel
title: Properties of handwritten digits
description: Is the digit even, is it prime, does it have a loop? Out-of-fold predictions on the optical digits (Alpaydin and Kaynak).
task: multilabel

data:
  path: data/digits.csv
  truth: [even, prime, loop]   # a 0/1 column for each label

models:
  logistic: {probability: "logistic_{class}"}
  nearest neighbours: {probability: "knn_{class}"}
  tree:
    probability: "tree_{class}"
    threshold: {prime: 0.4}    # the other labels keep 0.5
