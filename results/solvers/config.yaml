format: 1
name: solvers
description: Lloyd's iteration against the refined solver, on the digits.
dataset: digits
algorithm: kernel_kmeans
seeds: 30
first_seed: 0
h: 24.55
solver:
- lloyd
- refined
tables:
  solvers:
    columns:
    - objective_found:3
    - objective_median:3
    - objective_max:3
    - ari_selected
    - time_mean
figures:
- runs
datasets:
  digits:
    function: digits
    description: 1,797 handwritten digits of 8 by 8 pixels
    success_ari: 0.65
algorithms:
  kernel_kmeans:
    function: kernel_kmeans
    description: Kernel k-means
    kernel: gaussian
    cut: none
    h: 1.0
    degree: 3
    coef0: 1.0
    init: k-means++
    solver: lloyd
    max_iter: 60
