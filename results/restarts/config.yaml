format: 1
name: restarts
description: Do more restarts rescue a bandwidth that is too small?
dataset: circles
algorithm: kernel_kmeans
seeds:
- 10
- 30
- 100
first_seed: 0
h: 0.5
tables:
  restarts:
    columns:
    - ari_max
    - successes
    - runs
    - objective_found
    - objective_true
    - ari_selected
    - verdict
    by:
    - h
figures:
- runs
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
