description: Two interleaved half-moons
n_samples: 1000
seed: 0
noise: 0.1
success_ari: 0.9
