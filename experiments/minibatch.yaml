description: Mini-batch against full k-means on 100,000 points in ten blobs.
dataset: blobs
dataset.n_samples: 100000
algorithm: [kmeans, minibatch]
tables:
  minibatch:
    columns: [objective_mean:0, objective_found:0, ari_mean, ari_selected, converged, time_mean]
figures: [box]
