"""What to solve, and how: the settings of kernel k-means."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from kkexp.core.arrays import Floats
from kkexp.core.global_kmeans import MAX_POINTS
from kkexp.core.kernels import KERNELS, Custom, Kernel, Precomputed
from kkexp.core.kinds import Parameter, one_of, whole
from kkexp.core.memory_budget import GB, fits
from kkexp.core.points import Points, is_sparse
from kkexp.core.seeding import STARTS
from kkexp.core.solvers import SOLVERS, Solver
from kkexp.errors import InputError, unknown

CUTS = ("none", "normalized")

MAX_STREAMED = 100_000
"""Past this many points, streaming a kernel that does not fit is so slow that it needs memory=."""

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


def arguments_for(group: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords for a cell's function: `dataset.r2` is `r2` for the group "dataset"."""
    prefix = f"{group}."
    return {
        key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)
    }


def settings_used_by(kernel: str | KernelFunction) -> list[str]:
    """Name those of `METHOD_SETTINGS` that matter with this kernel."""
    family = kernel_family(kernel)
    names = ["kernel", *family.parameters, "init", "solver", "max_iter"]
    if family.non_negative:
        names.append("cut")
    if not (family.explicit or family.precomputed):
        names.append("n_landmarks")
    return names


@dataclass(frozen=True, kw_only=True)
class Method:
    """Settings whose values have been checked. `KernelKMeans` says what each one means."""

    k: int
    kernel: str | KernelFunction = "gaussian"
    cut: str = "none"
    init: str = "k-means++"
    solver: str = "lloyd"
    max_iter: int = 60
    n_landmarks: int | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the kernel's, where given
    solver_arguments: Mapping[str, Any] = field(default_factory=dict)  # solver.NAME, where given

    def __post_init__(self) -> None:
        for name, parameter in self.solver_traits.parameters.items():
            if name in self.solver_arguments:
                parameter.kind.check(f"solver.{name}", self.solver_arguments[name])

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Make the method of some settings. Others than its own, and any None, are passed over."""
        given = {name: value for name, value in settings.items() if value is not None}
        family = kernel_family(given.get("kernel", cls.kernel))
        given = family.with_h_and_gamma(given)
        own = {name: given[name] for name in METHOD_SETTINGS.keys() & given.keys()}
        parameters = {name: own[name] for name in family.parameters if name in own}
        others = {name: value for name, value in own.items() if name not in KERNEL_PARAMETERS}
        arguments = arguments_for("solver", settings)
        return cls(k=given["k"], parameters=parameters, solver_arguments=arguments, **others)

    def settings(self) -> dict[str, Any]:
        """Return the settings that `of` makes this method from."""
        names = [name for name in METHOD_SETTINGS if name not in KERNEL_PARAMETERS]
        return {name: getattr(self, name) for name in ("k", *names)} | self.kernel_parameters

    @property
    def family(self) -> type[Kernel]:
        """The kernel's class, which declares its parameters and properties."""
        return kernel_family(self.kernel)

    @property
    def kernel_parameters(self) -> dict[str, Any]:
        """The values of the kernel's parameters, in the order in which it declares them."""
        return {
            name: self.parameters.get(name, parameter.default)
            for name, parameter in self.family.parameters.items()
        }

    @property
    def solver_traits(self) -> Solver:
        """What the solver declares. Wherever the core must stand in for a user's, it is Lloyd's."""
        return SOLVERS.get(self.solver, SOLVERS["lloyd"])

    @property
    def solver_parameters(self) -> dict[str, Any]:
        """The values of a built-in solver's parameters."""
        return {
            name: parameter.kind.convert(self.solver_arguments.get(name, parameter.default))
            for name, parameter in self.solver_traits.parameters.items()
        }

    def with_stand_in(self) -> Self:
        """Return this method with its solver's stand-in: see `Solver.stand_in`."""
        return replace(self, solver=self.solver_traits.stand_in)

    @property
    def h(self) -> float:
        """The bandwidth of a kernel that has one."""
        bandwidth: float = self.kernel_parameters["h"]
        return bandwidth

    def with_h(self, h: float) -> Self:
        """Return this method at another bandwidth."""
        return replace(self, parameters={**self.parameters, "h": h})

    def with_width(self, width: Mapping[str, float]) -> Self:
        """Return this method at the h or the gamma that `width` has, if its kernel takes that."""
        given = self.family.with_h_and_gamma(width)
        own = {name: given[name] for name in self.family.parameters if name in given}
        return replace(self, parameters={**self.parameters, **own})

    def check_size(self, n: int, memory: float | None) -> None:
        """Raise InputError if n points would be very slow, unless `memory` asks for that."""
        is_streamed = not (self.family.explicit or self.family.precomputed or self.n_landmarks)
        matrix_bytes = 8 * n * n
        if is_streamed and memory is None and n > MAX_STREAMED and not fits(matrix_bytes, None):
            raise InputError(
                f"the kernel matrix of {n:,} points would take {matrix_bytes / GB:,.1f} GB of "
                "memory. Approximate it with n_landmarks=300, or give memory= (in GB) to compute "
                "it exactly in blocks, which is slow at this size."
            )

    def check_data(self, X: Points) -> None:
        """Raise InputError if this method cannot take data of X's kind or size."""
        if self.solver == "global" and X.shape[0] > MAX_POINTS:
            raise InputError(
                f"solver=global makes a run from each point, so it takes at most {MAX_POINTS:,} "
                f"rows, and not {X.shape[0]:,}. Use solver=global++."
            )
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


KERNEL_PARAMETERS = {
    name: parameter for family in KERNELS.values() for name, parameter in family.parameters.items()
}

METHOD_SETTINGS = {
    "kernel": Parameter(one_of(*KERNELS), Method.kernel),
    "cut": Parameter(one_of(*CUTS), Method.cut),
    **KERNEL_PARAMETERS,
    "init": Parameter(one_of(*STARTS), Method.init),
    "solver": Parameter(one_of(*SOLVERS), Method.solver),
    "max_iter": Parameter(whole(0), Method.max_iter),
    "n_landmarks": Parameter(whole(1).also(None), Method.n_landmarks),
}
"""Every setting of kernel k-means but k."""
