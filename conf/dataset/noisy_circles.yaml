description: The iris tutorial's noisy circles, standardised
n_samples: 400
seed: 42
noise: 0.05
factor: 0.5
scale: standard
success_ari: 0.95
