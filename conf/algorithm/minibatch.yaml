description: Mini-batch k-means as the variants article defines it; max_iter counts its steps
batch_size: 100
max_iter: 100
