# Forecasts of several series, with intervals of their own. Run it with: evalreport demo forecast
title: Daily sales of six shops
description: Simulated sales, forecast a day ahead by a model that keeps learning and by one that was frozen.
task: regression
primary: mase

data:
  path: data/sales.csv
  truth: sold
  time: day                    # errors near in time are not independent
  series: shop
  history: data/sales_history.csv
  season: 7                    # the naive forecast repeats the same weekday

models:
  smoothing: {prediction: smoothing, intervals: {0.8: [smoothing_low, smoothing_high]}}
  frozen: {quantiles: {0.1: frozen_low, 0.5: frozen, 0.9: frozen_high}}
