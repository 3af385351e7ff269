description: Plain k-means cannot separate the rings.
algorithm: kmeans
seeds: 1
tables:
  baseline:
    by: [algorithm]
    columns: [ari_selected:4]
figures: [partitions]
