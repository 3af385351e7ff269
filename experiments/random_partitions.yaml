description: How far the true partition's objective is from that of random labels.
h: [0.5, 1.0, 3.0]
init: random_labels
max_iter: 0
seeds: 100
tables:
  random_partitions:
    columns: [objective_mean, objective_std, objective_true]
figures: [kernel]
