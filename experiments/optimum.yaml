description: Restarts cannot show that a partition is the best. A lower bound can.
h: [0.5, 0.8, 1.0, 1.4, 2.0, 3.0]
prove: true
tables:
  optimum:
    by: [h]
    columns: [objective_found, objective_true, ari_selected]
figures: [optimum]
