description: Gaussian blobs
n_samples: 1000
seed: 0
noise: 1.0
n_features: 16
centers: 10
success_ari: 0.95
