format: 1
name: init
description: Random labels against k-means++ as the start.
dataset: circles
algorithm: kernel_kmeans
seeds: 10
first_seed: 0
h: 1.0
init:
- random_labels
- k-means++
tables:
  init:
    columns:
    - ari_min
    - ari_median
    - ari_max
    by:
    - init
figures:
- box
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
