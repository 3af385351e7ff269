description: When the best run is wrong, is the search at fault or the objective?
h: [1.0, 2.0, 3.0]
tables:
  objective:
    by: [h]
    columns: [objective_found, objective_true, ari_selected, verdict]
figures: [objective, runs]
