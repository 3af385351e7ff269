description: The four iris features against their 14 polynomial features of degree 2.
dataset: iris
algorithm: kmeans
poly_features: [1, 2]
tables:
  iris_poly:
    columns: [ari_mean:4, ari_selected:4]
figures: [partitions]
