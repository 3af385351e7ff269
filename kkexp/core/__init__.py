"""Arrays in, arrays out: kernels, seeding and solvers. Knows no config, table or file."""
