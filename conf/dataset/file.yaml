description: Your own table, as dataset.path=FILE (text, xlsx, Parquet, ARFF, .npy, .npz or .mat)
success_ari: 0.9
