# `kkexp cluster FILE` when an override names the method. Each h=auto becomes a sweep of bandwidths.
name: cluster
description: Choose a kernel, a cut and a bandwidth without labels, and cluster a file.
cluster: true
dataset: file
scale: auto
missing: impute
sample: 3000
kernel: [gaussian, local]
cut: [none, normalized]
h: auto
solver: refined
seeds: 5
max_iter: 300
tables:
  choice:
    columns: [ari_selected]
