format: 1
name: close_rings
description: The chapter's first exercise, with the outer ring moved in to radius
  1.5.
dataset: circles
algorithm: kernel_kmeans
seeds: 10
first_seed: 0
dataset.r2: 1.5
cases:
  chapter:
    h:
    - 0.05
    - 0.1
    - 0.15
    - 0.2
    - 0.3
    - 0.5
    - 0.8
    - 1.0
    - 1.4
    seeds: 30
  normalized:
    cut: normalized
    h: 0.1
tables:
  close_rings:
    columns:
    - ari_max
    - successes
    - runs
    - success_rate
    - rate_low
    - rate_high
    - objective_found
    - objective_true
    - ari_selected
    - verdict
    by:
    - h
    case: chapter
  normalized_cut:
    columns:
    - successes
    - runs
    - ari_selected
    by:
    - cut
    - h
    case: normalized
figures:
- kind: partitions
  where:
    h:
    - 0.1
    - 0.3
    - 1.0
- kind: objective
  where:
    cut: none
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
