description: The memetic search on the problems of Vardakas and others (2025), against their records.

dataset: [dermatology, iris, wine]
datasets:  # README.md says where to get these files
  dermatology: {function: file, path: "${oc.env:VARDAKAS2025_DATA,data}/dermatology.data", label: 34}
  iris: {function: file, path: "${oc.env:VARDAKAS2025_DATA,data}/iris.data", label: 4}
  wine: {function: file, path: "${oc.env:VARDAKAS2025_DATA,data}/wine.data", label: 0}
missing: mean
scale: minmax

kernel: [cosine, polynomial, gaussian]
gamma: scale
degree: 3
coef0: 1

k: [
  2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
  27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50,
]
solver: memetic
seeds: 2
max_iter: 300

tables:
  objective:
    columns: [objective_found]
