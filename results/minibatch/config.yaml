format: 1
name: minibatch
description: Mini-batch against full k-means on 100,000 points in ten blobs.
dataset: blobs
algorithm:
- kmeans
- minibatch
seeds: 10
first_seed: 0
dataset.n_samples: 100000
tables:
  minibatch:
    columns:
    - objective_mean:0
    - objective_found:0
    - ari_mean
    - ari_selected
    - converged
    - time_mean
figures:
- box
datasets:
  blobs:
    function: blobs
    description: Gaussian blobs
    n_samples: 1000
    seed: 0
    noise: 1.0
    n_features: 16
    centers: 10
    success_ari: 0.95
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
