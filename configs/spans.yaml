# Named entities, as a list of tags for each sentence. Run it with: evalreport demo spans
title: Two entity taggers
description: Simulated sentences and tags.
task: spans

data:
  path: data/entities.jsonl
  id: sentence
  truth: tag

models:
  crf: {prediction: crf}
  transformer: {prediction: transformer}

baseline: crf
report:
  columns: [text]
