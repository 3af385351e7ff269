description: What a reader gets by typing in the chapter's code, which starts at random.
cases:
  kernel:
    h: [0.5, 0.8, 1.0, 1.4, 2.0, 3.0]
    init: random_labels
  plain:
    algorithm: kmeans
    init: random_points
    seeds: 1
tables:
  bandwidth:
    case: kernel
    by: [h]
  baseline:
    case: plain
    by: [algorithm]
    columns: [ari_selected:4]
figures: [success]
