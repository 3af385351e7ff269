format: 1
name: noisy_circles
description: k-means against spectral clustering on noisy circles; the tutorial uses
  gamma 5.
dataset: noisy_circles
algorithm: kernel_kmeans
seeds: 10
first_seed: 0
cases:
  kmeans:
    algorithm: kmeans
  rbf:
    algorithm: spectral
    affinity: rbf
    gamma:
    - 5.0
    - 10.0
  neighbours:
    algorithm: spectral
    affinity: nearest_neighbors
tables:
  noisy_circles:
    columns:
    - successes
    - runs
    - ari_selected
figures:
- partitions
datasets:
  noisy_circles:
    function: noisy_circles
    description: The iris tutorial's noisy circles, standardised
    n_samples: 400
    seed: 42
    noise: 0.05
    factor: 0.5
    scale: standard
    success_ari: 0.95
algorithms:
  kmeans:
    function: kmeans
    description: Plain k-means; max_iter=0 is the seeding alone
    init: k-means++
    solver: lloyd
    max_iter: 100
  spectral:
    function: spectral
    description: scikit-learn's spectral clustering, on an RBF or a nearest-neighbour
      graph
    affinity: rbf
    h: 1.0
    n_neighbors: 10
