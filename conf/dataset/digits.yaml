description: 1,797 handwritten digits of 8 by 8 pixels
success_ari: 0.65
