description: Choosing k for iris by the elbow of the objective and by the silhouette.
dataset: iris
algorithm: kmeans
k: [1, 2, 3, 4, 5, 6, 7, 8]
tables:
  choose_k:
    columns: [objective_found, silhouette_selected, calinski_harabasz_selected, ari_selected]
figures: [choose_k]
