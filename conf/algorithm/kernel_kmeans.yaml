description: Kernel k-means
kernel: gaussian
cut: none
h: 1.0
degree: 3
coef0: 1.0
init: k-means++
solver: lloyd
max_iter: 60
