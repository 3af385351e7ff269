format: 1
name: iris_compare
description: Two starts of k-means against spectral clustering, on all four iris features.
dataset: iris
algorithm: kernel_kmeans
seeds: 5
first_seed: 0
cases:
  kmeans:
    algorithm: kmeans
    init:
    - random_points
    - k-means++
  spectral:
    algorithm: spectral
    gamma:
    - 0.1
tables:
  iris_compare:
    columns:
    - ari_mean
    - nmi_mean
    - silhouette_mean
    - calinski_harabasz_mean
    - time_mean
figures:
- partitions
datasets:
  iris:
    function: iris
    description: Fisher's 150 irises; two of the three species overlap
    success_ari: 0.7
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
