format: 1
name: bandwidth
description: Kernel k-means separates the rings, but only at the right bandwidth and
  with restarts.
dataset: circles
algorithm: kernel_kmeans
seeds: 10
first_seed: 0
h:
- 0.5
- 0.8
- 1.0
- 1.4
- 2.0
- 3.0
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
figures:
- kind: partitions
  where:
    h:
    - 0.5
    - 1.0
    - 3.0
- kind: kernel
  where:
    h:
    - 0.5
    - 1.0
    - 3.0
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
