"""Kernel k-means on arrays. Nothing here knows of a config, a table or a file.

Start with problem.py, which takes a fit from the data to the labels. It draws on:

- what to solve: method.py, kernels.py, and normalized.py for the normalised cut;
- whether the kernel is fit: similarity.py refuses, and degeneracy.py warns;
- where the points live: spaces.py and nystrom.py, between which storage.py chooses;
- the starts: seeding.py, and spectrum.py for the normalised cut;
- the solvers, which solvers.py lists: lloyd.py, sped up by hamerly.py; global_kmeans.py, built on
  that; and hartigan.py, with refined.py and memetic.py built on it;
- the solvers' state and result: partitions.py, ties.py and centres.py.

In shapes and costs, n points with d columns are parted into k clusters by each of r restarts.
K is the kernel, or its n × n matrix.
"""
