description: Lloyd's iteration against the refined solver, on the digits.
dataset: digits
h: 24.55
solver: [lloyd, refined]
seeds: 30
tables:
  solvers:
    columns: [objective_found:3, objective_median:3, objective_max:3, ari_selected, time_mean]
figures: [runs]
