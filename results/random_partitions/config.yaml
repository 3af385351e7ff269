format: 1
name: random_partitions
description: How far the true partition's objective is from that of random labels.
dataset: circles
algorithm: kernel_kmeans
seeds: 100
first_seed: 0
h:
- 0.5
- 1.0
- 3.0
init: random_labels
max_iter: 0
tables:
  random_partitions:
    columns:
    - objective_mean
    - objective_std
    - objective_true
figures:
- kernel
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
