description: The variants article's three methods on the moons, one run each.
dataset: moons
seeds: 1
cases:
  seeding:
    algorithm: kmeans
    init: k-means++
    max_iter: 0
  minibatch:
    algorithm: minibatch
  kernel:
    algorithm: kernel_kmeans
    init: random_labels
    gamma: [1.0]
    max_iter: 100
tables:
  moons:
    columns: [ari_selected]
figures: [partitions]
