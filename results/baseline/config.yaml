format: 1
name: baseline
description: Plain k-means cannot separate the rings.
dataset: circles
algorithm: kmeans
seeds: 1
first_seed: 0
tables:
  baseline:
    columns:
    - ari_selected:4
    by:
    - algorithm
figures:
- partitions
datasets:
  circles:
    function: circles
    description: The chapter's two rings, of radius 1 and r2
    n_samples: 400
    seed: 5
    noise: 0.0
    r2: 3.0
    success_ari: 0.999
algorithms:
  kmeans:
    function: kmeans
    description: Plain k-means; max_iter=0 is the seeding alone
    init: k-means++
    solver: lloyd
    max_iter: 100
