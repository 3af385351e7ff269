# An example of a config for `cluster`. It holds the overrides that the command takes, and these are
# the defaults of a named method. Run it with: kkexp experiment=FILE.yaml dataset.path=TABLE
cluster: true
scale: auto
missing: impute
sample: 3000
kernel: [gaussian, local]
cut: [none, normalized]
h: auto
solver: refined
seeds: 5
max_iter: 300
