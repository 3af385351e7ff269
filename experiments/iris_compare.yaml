description: Two starts of k-means against spectral clustering, on all four iris features.
dataset: iris
seeds: 5
cases:
  kmeans:
    algorithm: kmeans
    init: [random_points, k-means++]
  spectral:
    algorithm: spectral
    gamma: [0.1]
tables:
  iris_compare:
    columns: [ari_mean, nmi_mean, silhouette_mean, calinski_harabasz_mean, time_mean]
figures: [partitions]
