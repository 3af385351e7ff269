format: 1
name: choose_k
description: Choosing k for iris by the elbow of the objective and by the silhouette.
dataset: iris
algorithm: kmeans
seeds: 10
first_seed: 0
k:
- 1
- 2
- 3
- 4
- 5
- 6
- 7
- 8
tables:
  choose_k:
    columns:
    - objective_found
    - silhouette_selected
    - calinski_harabasz_selected
    - ari_selected
figures:
- choose_k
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
