format: 1
name: any_start
description: Plain k-means on the rings, from every kind of start.
dataset: circles
algorithm: kmeans
seeds: 200
first_seed: 0
init:
- k-means++
- random_points
- random_labels
tables:
  any_start:
    columns:
    - ari_min:4
    - ari_median:4
    - ari_max:4
    - runs
figures:
- box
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
  kmeans:
    function: kmeans
    description: Plain k-means; max_iter=0 is the seeding alone
    init: k-means++
    solver: lloyd
    max_iter: 100
