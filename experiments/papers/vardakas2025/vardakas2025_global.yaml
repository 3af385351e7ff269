defaults: [vardakas2025, _self_]
description: The global kernel k-means column of Vardakas and others (2025), for k up to 10.

k: [2, 3, 4, 5, 6, 7, 8, 9, 10]
solver: global
seeds: 1
