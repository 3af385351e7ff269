# Its settings and their defaults are declared in kkexp/core/method.py and kernels.py.
description: Kernel k-means
