# Documents ranked for queries. Run it with: evalreport demo ranking
title: Three search systems
description: Simulated grades and scores. Only the best documents of bm25 and dense were judged.
task: ranking

data:
  path: data/search.csv
  query: query
  item: doc
  truth: grade                 # empty where a document was never judged

models:
  bm25: {score: bm25}
  dense: {score: dense}
  reranker: {score: reranker}

baseline: bm25
slices: [kind]
