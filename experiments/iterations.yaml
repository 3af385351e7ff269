description: The chapter's third exercise, with Lloyd's iteration cut short.
h: [0.8, 1.0, 1.4]
max_iter: [2, 5, 10, 60]
seeds: 100
tables:
  iterations:
    columns: [ari_median, successes, runs, success_rate, rate_low, rate_high, converged]
figures: [success]
