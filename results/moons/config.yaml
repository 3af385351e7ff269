format: 1
name: moons
description: The variants article's three methods on the moons, one run each.
dataset: moons
algorithm: kernel_kmeans
seeds: 1
first_seed: 0
cases:
  seeding:
    algorithm: kmeans
    init: k-means++
    max_iter: 0
  minibatch:
    algorithm: minibatch
  kernel:
    algorithm: kernel_kmeans
    init: random_labels
    gamma:
    - 1.0
    max_iter: 100
tables:
  moons:
    columns:
    - ari_selected
figures:
- partitions
datasets:
  moons:
    function: moons
    description: Two interleaved half-moons
    n_samples: 1000
    seed: 0
    noise: 0.1
    success_ari: 0.9
algorithms:
  kmeans:
    function: kmeans
    description: Plain k-means; max_iter=0 is the seeding alone
    init: k-means++
    solver: lloyd
    max_iter: 100
  minibatch:
    function: minibatch
    description: Mini-batch k-means as the variants article defines it; max_iter counts
      its steps
    batch_size: 100
    max_iter: 100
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
