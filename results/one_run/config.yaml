format: 1
name: one_run
description: The chapter's second exercise, with one run against the best of ten,
  in ten tries each.
dataset: circles
algorithm: kernel_kmeans
seeds: 10
first_seed: 0
h: 1.0
cases:
  one:
    best_of: 1
    seeds: 10
  ten:
    best_of: 10
    seeds: 100
tables:
  one_run:
    columns:
    - blocks
    - block_success_rate
    by:
    - h
figures:
- kind: rounds
  where:
    best_of: 1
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
  kernel_kmeans:
    function: kernel_kmeans
    description: Kernel k-means
    kernel: gaussian
    cut: none
    h: 1.0
    degree: 3
    coef0: 1.0
    init: k-means++
    solver: lloyd
    max_iter: 60
