description: 569 tumours, benign or malignant; the 30 columns have unlike units, so give scale=
success_ari: 0.65
