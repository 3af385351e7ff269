description: The chapter's first exercise, with the outer ring moved in to radius 1.5.
dataset.r2: 1.5
cases:
  chapter:
    h: [0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.8, 1.0, 1.4]
    seeds: 30
  normalized:
    cut: normalized
    h: 0.1
tables:
  close_rings:
    case: chapter
    by: [h]
    columns: [ari_max, successes, runs, success_rate, rate_low, rate_high, objective_found,
              objective_true, ari_selected, verdict]
  normalized_cut:
    case: normalized
    by: [cut, h]
    columns: [successes, runs, ari_selected]
figures:
  - {kind: partitions, where: {h: [0.1, 0.3, 1.0]}}
  - {kind: objective, where: {cut: none}}
