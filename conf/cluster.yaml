# The experiment behind `kkexp cluster FILE`. It names no method, so the default rule chooses.
name: cluster
description: Prepare a table, and choose its clusters and their number without labels.
cluster: true
dataset: file
scale: auto
missing: impute
h: auto
seeds: 5
tables:
  choice:
    columns: [ari_selected]
