description: Random labels against k-means++ as the start.
h: 1.0
init: [random_labels, k-means++]
tables:
  init:
    by: [init]
    columns: [ari_min, ari_median, ari_max]
figures: [box]
