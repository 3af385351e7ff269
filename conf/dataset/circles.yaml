description: The chapter's two rings, of radius 1 and r2
n_samples: 400
seed: 5
noise: 0.0
r2: 3.0
success_ari: 0.999
