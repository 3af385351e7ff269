"""What to solve, and how: the options of kernel k-means."""

from collections.abc import Callable
from dataclasses import dataclass

from kkexp.core import kernels
from kkexp.core.arrays import Floats

KERNELS = ("gaussian", "laplacian", "local", "polynomial", "linear")
WITH_BANDWIDTH = KERNELS[:3]
CUTS = ("none", "normalized")
SOLVERS = ("lloyd", "refined")


@dataclass(frozen=True, kw_only=True)
class Method:
    """Checked options. `gamma`, `degree` and `coef0` are the polynomial kernel's."""

    k: int
    kernel: str | Callable[[Floats, Floats], Floats] = "gaussian"
    cut: str = "none"
    h: float = 1.0
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0
    init: str = "k-means++"
    solver: str = "lloyd"
    max_iter: int = 60
    n_landmarks: int | None = None

    def make_kernel(self, X: Floats) -> kernels.Kernel:
        """Return the kernel function for the training points X."""
        if callable(self.kernel):
            return kernels.Custom(X, self.kernel)
        if self.kernel == "gaussian":
            return kernels.Gaussian(X, self.h, shift=not self.n_landmarks and self.cut == "none")
        if self.kernel == "local":
            return kernels.Local(X, self.h)
        if self.kernel == "laplacian":
            return kernels.Laplacian(self.h)
        if self.kernel == "polynomial":
            return kernels.Polynomial(self.gamma, self.degree, self.coef0)
        if self.kernel == "precomputed":
            return kernels.Precomputed(X)
        return kernels.Linear(X)


def h_of_gamma(kernel: str, gamma: float) -> float:
    """Return the bandwidth that scikit-learn's `gamma` stands for."""
    return 1 / gamma if kernel == "laplacian" else float((2 * gamma) ** -0.5)


def gamma_of_h(kernel: str, h: float) -> float:
    """Return scikit-learn's gamma for the bandwidth `h`."""
    return 1 / h if kernel == "laplacian" else 0.5 / h / h
