"""What to solve, and how: the options of kernel k-means."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kkexp.core.arrays import Floats
from kkexp.core.kernels import KERNELS, Custom, Kernel, Precomputed
from kkexp.core.points import Points, is_sparse
from kkexp.errors import InputError, unknown

CUTS = ("none", "normalized")
SOLVERS = ("lloyd", "refined")

KernelFunction = Callable[[Floats, Floats], Any]


def kernel_family(kernel: str | KernelFunction) -> type[Kernel]:
    """Return the `Kernel` subclass for a kernel's name, or for a user's function."""
    if callable(kernel):
        return Custom
    if kernel == "precomputed":
        return Precomputed
    if kernel not in KERNELS:
        raise unknown("kernel", kernel, [*KERNELS, "precomputed"])
    return KERNELS[kernel]


@dataclass(frozen=True, kw_only=True)
class Method:
    """Options whose values have been checked. `KernelKMeans` says what each one means.

    The kernel reads the fields that it declares as its parameters.
    """

    k: int
    kernel: str | KernelFunction = "gaussian"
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
        return kernel_family(self.kernel)

    @property
    def kernel_parameters(self) -> dict[str, Any]:
        """The values of the kernel's parameters, in the order in which it declares them."""
        return {name: getattr(self, name) for name in self.family.parameters}

    def check_data(self, X: Points) -> None:
        """Raise InputError if this method cannot take data of X's kind."""
        if self.family.precomputed and self.n_landmarks is not None:
            raise InputError("n_landmarks has no effect on a precomputed kernel. Leave it out.")
        if is_sparse(X) and not self.family.takes_sparse:
            subject = "a kernel function" if callable(self.kernel) else f"the {self.kernel} kernel"
            names = ", ".join(name for name, family in KERNELS.items() if family.takes_sparse)
            raise InputError(
                f"{subject} does not take sparse data. Use one of {names}, or make the data dense."
            )

    def make_kernel(self, X: Points) -> Kernel:
        """Return the kernel function for the training points X."""
        if callable(self.kernel):
            return Custom(X, self.kernel)
        constructor: Callable[..., Kernel] = self.family
        return constructor(X, *self.kernel_parameters.values())
