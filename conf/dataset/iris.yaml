description: Fisher's 150 irises; two of the three species overlap
success_ari: 0.7
