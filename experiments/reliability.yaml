description: How often one run succeeds, and how often the best of ten does, over 1,000 seeds.
init: [k-means++, random_labels]
h: [0.5, 0.8, 1.0, 1.4, 2.0, 3.0]
seeds: 1000
best_of: 10
tables:
  reliability:
    columns: [successes, runs, success_rate, rate_low, rate_high, restarts_99, objective_found,
              objective_true]
figures: [success]
