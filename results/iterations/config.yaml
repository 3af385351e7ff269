format: 1
name: iterations
description: The chapter's third exercise, with Lloyd's iteration cut short.
dataset: circles
algorithm: kernel_kmeans
seeds: 100
first_seed: 0
h:
- 0.8
- 1.0
- 1.4
max_iter:
- 2
- 5
- 10
- 60
tables:
  iterations:
    columns:
    - ari_median
    - successes
    - runs
    - success_rate
    - rate_low
    - rate_high
    - converged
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
