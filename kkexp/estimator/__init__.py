"""The scikit-learn face of the core."""

from kkexp.estimator.kernel_kmeans import KernelKMeans

__all__ = ["KernelKMeans"]
