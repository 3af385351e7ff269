format: 1
name: reliability
description: How often one run succeeds, and how often the best of ten does, over
  1,000 seeds.
dataset: circles
algorithm: kernel_kmeans
seeds: 1000
first_seed: 0
init:
- k-means++
- random_labels
h:
- 0.5
- 0.8
- 1.0
- 1.4
- 2.0
- 3.0
best_of: 10
tables:
  reliability:
    columns:
    - successes
    - runs
    - success_rate
    - rate_low
    - rate_high
    - restarts_99
    - objective_found
    - objective_true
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
