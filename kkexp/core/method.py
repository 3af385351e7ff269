"""What to solve, and how: the options of kernel k-means."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kkexp.core.arrays import Floats
from kkexp.core.kernels import KERNELS, Custom, Kernel, Precomputed

CUTS = ("none", "normalized")
SOLVERS = ("lloyd", "refined")


@dataclass(frozen=True, kw_only=True)
class Method:
    """Checked options. The kernel reads those of h, gamma, degree and coef0 that it declares."""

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

    @property
    def family(self) -> type[Kernel]:
        """The kernel's class, which declares its parameters and properties."""
        return Custom if callable(self.kernel) else KERNELS.get(self.kernel, Precomputed)

    def make_kernel(self, X: Floats) -> Kernel:
        """Return the kernel function for the training points X."""
        if callable(self.kernel):
            return Custom(X, self.kernel)
        make: Any = self.family
        kernel: Kernel = make(X, *(getattr(self, name) for name in self.family.parameters))
        return kernel
