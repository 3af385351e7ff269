description: 178 wines of three cultivars; the 13 columns have unlike units, so give scale=
success_ari: 0.8
