description: Your own table, as dataset.path=FILE (CSV, TSV, whitespace, xlsx or .npy)
success_ari: 0.9
