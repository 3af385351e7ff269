"""A method that the user names: a fit of kernel k-means for each of its settings."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from kkexp.clustering.options import ClusterOptions
from kkexp.config.settings import BANDWIDTH, Settings
from kkexp.config.user_functions import UserSolver
from kkexp.core.arrays import Floats, Ints
from kkexp.core.bandwidth import Evidence, bandwidths, width_by_rule
from kkexp.core.degeneracy import degeneracy_warning
from kkexp.core.kernels import KERNELS
from kkexp.core.method import METHOD_SETTINGS, Method, settings_used_by
from kkexp.core.problem import Problem, Run
from kkexp.core.repeats import has_distinct
from kkexp.core.ties import earliest_least
from kkexp.errors import InputError, described

log = logging.getLogger("kkexp")


@dataclass(frozen=True)
class Fit:
    """One method's runs, by their seeds."""

    method: Method
    runs: dict[int, Run]

    @property
    def best_seed(self) -> int:
        """The seed of the run with the least objective."""
        position = earliest_least([run.objective for run in self.runs.values()])
        return list(self.runs)[position]

    @property
    def labels(self) -> Ints:
        """The labels of that run."""
        return self.runs[self.best_seed].labels


def fit_all(X: Floats, ks: Sequence[int], options: ClusterOptions) -> list[Fit]:
    """Fit each method that the options name to the points X, for each k."""
    if not has_distinct(X, max(ks)):
        raise InputError(
            f"k={max(ks)} is more than the number of distinct rows among the {len(X)} that are "
            "searched. Use a smaller k."
        )
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    fits = []
    for method in methods_to_try(X, ks, options.method):
        method.check_size(len(X), options.memory)
        problem = Problem(X, method, restarts=options.seeds, memory=options.memory)
        if warning := degeneracy_warning(problem):
            log.warning("kernel=%s k=%d: %s", method.kernel, method.k, warning)
        runs = _solve(problem, seeds)
        fits.append(Fit(method, dict(zip(seeds, runs, strict=True))))
        del problem  # so that two kernel matrices are never held at once
    return fits


def _solve(problem: Problem, seeds: range) -> list[Run]:
    """Return a run for each seed, without the solver's state, which holds the kernel matrix."""
    solver = UserSolver.named_in(problem.method.settings())
    if solver is None:
        return [replace(run, state=None) for run in problem.solve(seeds)]
    try:
        return list(solver.bound_to(problem)(seeds))
    except Exception as error:
        raise InputError(f"solver={solver.name} failed: {described(error)}") from error


def methods_to_try(X: Floats, ks: Sequence[int], values: Mapping[str, list[Any]]) -> list[Method]:
    """Return each combination of the values. h=auto stands for each bandwidth that suits X."""
    evidence = Evidence(X) if "auto" in values.get("h", ()) else None
    methods = []
    for kernel in values["kernel"]:
        family = KERNELS[kernel]
        used = [*settings_used_by(kernel), *(BANDWIDTH if family.has_bandwidth else ())]
        axes = {key: values[key] for key in values if key in used}
        axes |= {"kernel": [kernel], "k": list(ks)}
        for combination in product(*axes.values()):
            settings = dict(zip(axes, combination, strict=True))
            if evidence and settings.get("h") == "auto":
                method = Method.of(settings | {"h": None})
                methods += [method.with_h(h) for h in bandwidths(evidence, method)]
            else:
                method = Method.of(settings)
                methods.append(method.with_width(width_by_rule(X, method, settings)))
    return methods


def settings_of(method: Method) -> Settings:
    """Return the settings that matter to a method, k aside."""
    settings, used = method.settings(), settings_used_by(method.kernel)
    keys = [key for key in METHOD_SETTINGS if key in used and settings[key] is not None]
    return {key: settings[key] for key in keys}
