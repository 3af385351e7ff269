description: The plain kernel k-means columns of Du and others (IJCAI 2015).

dataset: [ba, tr11]
datasets:  # README.md says where to get these files
  ba: {function: file, path: "${oc.env:DU2015_DATA,data}/ba.mat"}
  tr11: {function: file, path: "${oc.env:DU2015_DATA,data}/tr11.mat"}
label: y  # k is then the number of classes

kernel: [single, average]  # registered by kernels.py
kernel.name: [
  linear, polynomial_2, polynomial_4, polyplus_2, polyplus_4,
  gaussian_0.01, gaussian_0.05, gaussian_0.1, gaussian_1, gaussian_10, gaussian_50, gaussian_100,
]

init: random_points
solver: lloyd
max_iter: 100
seeds: 20
nmi_norm: max

score: [acc, nmi, purity]
pivot: kernel
best: kernel.name
tables:
  du2015:
    columns: [acc_mean, acc_std, nmi_mean, nmi_std, purity_mean, purity_std]
display_names:
  dataset: {ba: BA, tr11: TR11}
  kernel: {single: Single kernel, average: Average kernel}
  score: {acc: ACC, nmi: NMI, purity: Purity}
