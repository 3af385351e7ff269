description: Plain k-means on the rings, from every kind of start.
algorithm: kmeans
init: [k-means++, random_points, random_labels]
seeds: 200
tables:
  any_start:
    columns: [ari_min:4, ari_median:4, ari_max:4, runs]
figures: [box]
