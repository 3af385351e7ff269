format: 1
name: iris_poly
description: The four iris features against their 14 polynomial features of degree
  2.
dataset: iris
algorithm: kmeans
seeds: 10
first_seed: 0
poly_features:
- 1
- 2
tables:
  iris_poly:
    columns:
    - ari_mean:4
    - ari_selected:4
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
