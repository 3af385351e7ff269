"""Call a registered kernel or solver, and check what it returns.

Each call gets its own copy of the data, so a function that writes to it harms no other run.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from kkexp.config import registry
from kkexp.config.settings import Settings
from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import arguments_for
from kkexp.core.points import Points
from kkexp.core.problem import Problem, Run
from kkexp.core.similarity import checked_kernel_matrix
from kkexp.errors import InputError, UserResultError

SKETCH_TOLERANCE = 1e-9
"""Kernel matrices that differ by less than this share of their norm differ only by rounding."""


@dataclass(frozen=True)
class UserFunction:
    """A registered function, which the setting `group` names."""

    group: ClassVar[str]
    passed_count: ClassVar[int]  # of the positional arguments that kkexp passes
    name: str
    function: Callable[..., Any]

    @classmethod
    def is_named_in(cls, settings: Settings) -> bool:
        """Say whether a cell names a registered function, rather than a built-in one or none."""
        return settings.get(cls.group) not in (None, *registry.built_in(cls.group))

    @classmethod
    def named_in(cls, settings: Settings) -> Self | None:
        """Return the registered function that a cell names, if any."""
        if not cls.is_named_in(settings):
            return None
        name = settings[cls.group]
        return cls(name, registry.find(cls.group, name))

    def _parameters(self) -> list[inspect.Parameter]:
        """Return the parameters that settings give: all but those that kkexp passes itself."""
        try:
            parameters = list(inspect.signature(self.function).parameters.values())
        except ValueError:  # compiled code may not tell
            return []
        return [
            parameter
            for position, parameter in enumerate(parameters)
            if position >= self.passed_count
            or parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
        ]

    def uses(self, settings: Settings) -> list[str]:
        """Name its settings. If it takes **keywords, they are all that were given."""
        keys = []
        for parameter in self._parameters():
            if parameter.kind is parameter.VAR_KEYWORD:
                keys += [key for key in settings if key.startswith(f"{self.group}.")]
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                keys.append(f"{self.group}.{parameter.name}")
        return keys

    def check_arguments(self, settings: Settings) -> None:
        """Raise InputError if a parameter has neither a default nor a setting."""
        given = arguments_for(self.group, settings)
        missing = [
            f"{self.group}.{parameter.name}="
            for parameter in self._parameters()
            if is_required(parameter) and parameter.name not in given
        ]
        if missing:
            raise InputError(
                f"{self.group}={self.name} needs a value. Give {' and '.join(missing)}."
            )


class UserKernel(UserFunction):
    """`function(X, **parameters)` returns the n × n matrix. A parameter is set as kernel.NAME."""

    group = "kernel"
    passed_count = 1

    def matrix(self, X: Points, settings: Settings) -> Floats:
        """Return the kernel matrix of X, once it is known to be fit for the cell's cut."""
        matrix = self.function(X.copy(), **arguments_for("kernel", settings))
        subject = f"the kernel '{self.name}'"
        try:
            return checked_kernel_matrix(matrix, subject, settings["cut"], X.shape[0])
        except InputError as error:
            raise UserResultError(error) from error


def sketch_of(matrix: Floats) -> list[float]:
    """Return a few fixed projections of a kernel matrix, to tell it from another.

    A hash would also tell apart matrices that differ by rounding, as on another number of threads.
    """
    directions = np.random.default_rng(0).normal(size=(len(matrix), 3))
    sketch: list[float] = (directions.T @ matrix @ directions).ravel().tolist()
    return sketch


def require_same_matrix(kernel: str, first_sketch: list[float], second_sketch: list[float]) -> None:
    """Raise UserResultError unless two calls of a registered kernel gave one matrix."""
    difference = np.linalg.norm(np.subtract(first_sketch, second_sketch))
    if difference > SKETCH_TOLERANCE * np.linalg.norm(first_sketch):
        raise UserResultError(
            f"the kernel '{kernel}' gave two different matrices for the same data and parameters. "
            "If it draws random numbers, seed them inside it, as with np.random.default_rng(0)."
        )


class UserSolver(UserFunction):
    """`function(K, k, seed, **parameters)` returns labels. Their objective is computed here.

    A parameter is set as solver.NAME, but one named `start` gets the labels of init=.
    """

    group = "solver"
    passed_count = 3

    @property
    def takes_start(self) -> bool:
        """Whether it has the parameter `start`."""
        return any(parameter.name == "start" for parameter in super()._parameters())

    def _parameters(self) -> list[inspect.Parameter]:
        return [parameter for parameter in super()._parameters() if parameter.name != "start"]

    def bound_to(self, problem: Problem) -> Callable[[Sequence[int]], Iterator[Run]]:
        """Return a function to use in place of `problem.solve`."""
        matrix, k = problem.kernel_matrix(), problem.method.k

        def run(seed: int) -> Run:
            subject = f"the solver '{self.name}'"
            arguments = deepcopy(dict(problem.method.solver_arguments))
            if self.takes_start:
                arguments["start"] = problem.start(seed)
            labels = self.function(matrix.copy(), k, seed, **arguments)
            labels = checked_labels(labels, len(matrix), subject)
            if labels.max() >= k:  # more clusters would win on the objective
                raise UserResultError(f"{subject} gave {labels.max() + 1} clusters for k={k}.")
            return Run(labels, problem.objective(labels))

        return partial(map, run)


def is_required(parameter: inspect.Parameter) -> bool:
    """Say whether a call must give this parameter."""
    is_variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    return parameter.default is parameter.empty and not is_variadic


def checked_labels(labels: Any, n: int, subject: str) -> Ints:
    """Return a label of any kind for each of n points, as numbers from 0."""
    labels = np.asarray(labels)
    if labels.shape != (n,):
        raise UserResultError(f"{subject} gave labels of shape {labels.shape} for {n} points.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise UserResultError(f"{subject} gave a label that is NaN or infinite.")
    numbers: Ints = np.unique(labels, return_inverse=True)[1]
    return numbers
