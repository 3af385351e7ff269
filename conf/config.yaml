# What an experiment gets unless it says otherwise.
dataset: circles
algorithm: kernel_kmeans
seeds: 10
first_seed: 0
