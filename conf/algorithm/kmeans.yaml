description: Plain k-means; max_iter=0 is the seeding alone
init: k-means++
solver: lloyd
max_iter: 100
