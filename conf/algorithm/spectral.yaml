description: scikit-learn's spectral clustering, on an RBF or a nearest-neighbour graph
affinity: rbf
h: 1.0
n_neighbors: 10
