description: k-means against spectral clustering on noisy circles; the tutorial uses gamma 5.
dataset: noisy_circles
cases:
  kmeans:
    algorithm: kmeans
  rbf:
    algorithm: spectral
    affinity: rbf
    gamma: [5.0, 10.0]
  neighbours:
    algorithm: spectral
    affinity: nearest_neighbors
tables:
  noisy_circles:
    columns: [successes, runs, ari_selected]
figures: [partitions]
