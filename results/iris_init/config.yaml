format: 1
name: iris_init
description: Random data points against k-means++ as the start, on the iris petals.
dataset: iris
algorithm: kmeans
seeds:
- 10
- 200
first_seed: 0
features:
- petal_length
- petal_width
init:
- random_points
- k-means++
tables:
  iris_init:
    columns:
    - ari_mean:4
    - ari_std:4
    - iterations_mean
    - ari_selected:4
figures:
- box
- kind: partitions
  where:
    seeds: 10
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
