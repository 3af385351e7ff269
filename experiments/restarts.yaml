description: Do more restarts rescue a bandwidth that is too small?
h: 0.5
seeds: [10, 30, 100]
tables:
  restarts:
    by: [h]
    columns: [ari_max, successes, runs, objective_found, objective_true, ari_selected, verdict]
figures: [runs]
