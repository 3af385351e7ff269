format: 1
name: optimum
description: Restarts cannot show that a partition is the best. A lower bound can.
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
  optimum:
    columns:
    - objective_found
    - objective_true
    - ari_selected
    by:
    - h
figures:
- optimum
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
prove: true
