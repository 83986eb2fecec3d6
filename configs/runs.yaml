# Methods with five seeds each. Run it with: evalreport demo runs
title: Three tree methods, five seeds each
description: Fitted on 300 optical digits (Alpaydin and Kaynak), and tested on the rest.
task: multiclass
primary: accuracy

data:
  path: data/seeds.csv
  truth: digit
  id: image

models:                        # or one file a run: {prediction: p, runs: "forest/seed*.csv"}
  random forest:
    runs: [{prediction: forest_0}, {prediction: forest_1}, {prediction: forest_2}, {prediction: forest_3}, {prediction: forest_4}]
  extra trees:
    runs: [{prediction: extra_0}, {prediction: extra_1}, {prediction: extra_2}, {prediction: extra_3}, {prediction: extra_4}]
  single tree:
    runs: [{prediction: tree_0}, {prediction: tree_1}, {prediction: tree_2}, {prediction: tree_3}, {prediction: tree_4}]
