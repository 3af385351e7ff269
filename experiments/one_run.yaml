# A block is one try: `best_of` runs, of which the one with the least objective counts.
description: The chapter's second exercise, with one run against the best of ten, in ten tries each.
h: 1.0
cases:
  one:
    best_of: 1
    seeds: 10
  ten:
    best_of: 10
    seeds: 100
tables:
  one_run:
    by: [h]
    columns: [blocks, block_success_rate]
figures:
  - {kind: rounds, where: {best_of: 1}}
