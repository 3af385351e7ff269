description: Kernel k-means separates the rings, but only at the right bandwidth and with restarts.
h: [0.5, 0.8, 1.0, 1.4, 2.0, 3.0]
tables:
  bandwidth:
    by: [h]
figures:
  - {kind: partitions, where: {h: [0.5, 1.0, 3.0]}}
  - {kind: kernel, where: {h: [0.5, 1.0, 3.0]}}
  - success
