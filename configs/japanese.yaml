# 日本語のレポートの例です。実行方法: evalreport demo japanese
title: 乳がん診断モデルの比較
description: ウィスコンシン乳がん診断データ（Wolberg、Street、Mangasarian）での交差検証の予測です。
task: binary
language: ja
positive: 悪性                 # 予測確率はこのクラスのものです

data:
  path: data/breast_cancer_ja.csv  # Excel で保存した CSV なら encoding: cp932 を加えます
  truth: 診断
  id: 症例ID

models:
  ロジスティック回帰: {probability: 確率_ロジスティック回帰}
  ランダムフォレスト: {probability: 確率_ランダムフォレスト}
  決定木: {probability: 確率_決定木}

slices:
  - {column: 半径, bins: [13, 15]}

gates:                         # 信頼区間の下限が 0.9 以上なら合格です
  - {model: ロジスティック回帰, metric: recall, at_least: 0.9}
