format: 1
name: listing
description: What a reader gets by typing in the chapter's code, which starts at random.
dataset: circles
algorithm: kernel_kmeans
seeds: 10
first_seed: 0
cases:
  kernel:
    h:
    - 0.5
    - 0.8
    - 1.0
    - 1.4
    - 2.0
    - 3.0
    init: random_labels
  plain:
    algorithm: kmeans
    init: random_points
    seeds: 1
tables:
  bandwidth:
    columns:
    - ari_min
    - ari_median
    - ari_max
    - successes
    - runs
    - ari_selected
    - rate_low
    - rate_high
    - restarts_99
    by:
    - h
    case: kernel
  baseline:
    columns:
    - ari_selected:4
    by:
    - algorithm
    case: plain
figures:
- success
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
  kmeans:
    function: kmeans
    description: Plain k-means; max_iter=0 is the seeding alone
    init: k-means++
    solver: lloyd
    max_iter: 100
