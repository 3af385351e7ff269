# The tutorial makes 10 runs; 200 are enough to test its claims. It also stops once no centre
# moves by 1e-4, which on iris is when no label changes.
description: Random data points against k-means++ as the start, on the iris petals.
dataset: iris
features: [petal_length, petal_width]
algorithm: kmeans
seeds: [10, 200]
init: [random_points, k-means++]
tables:
  iris_init:
    columns: [ari_mean:4, ari_std:4, iterations_mean, ari_selected:4]
figures:
  - box
  - {kind: partitions, where: {seeds: 10}}
