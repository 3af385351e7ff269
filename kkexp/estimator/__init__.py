"""Kernel k-means as a scikit-learn estimator."""

from kkexp.estimator.kernel_kmeans import KernelKMeans

__all__ = ["KernelKMeans"]
