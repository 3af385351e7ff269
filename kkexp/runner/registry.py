"""Names to functions: the built-in ones, and those that the user registers."""

import re
from collections.abc import Collection
from typing import Any

from kkexp.config import registered
from kkexp.config.settings import BUILT_IN_VALUES, SETTINGS
from kkexp.core.scores import SCORES, Score
from kkexp.errors import InputError, unknown
from kkexp.runner.algorithms import ALGORITHMS, Algorithm
from kkexp.runner.clusterer import Clusterer, is_model
from kkexp.runner.datasets import DATASETS
from kkexp.runner.experiment import Experiment

BUILT_IN: dict[str, Collection[str]] = {
    "algorithm": ALGORITHMS,
    "dataset": DATASETS,
    "score": SCORES,
    **BUILT_IN_VALUES,
}

RUN_COLUMNS = (
    *("cell", "classes", "h_chosen", "seed", "objective_true"),
    *("converged", "clusters", "success", "selected"),
)
"""The columns of runs.csv that are neither settings nor scores."""


def register(
    name: str,
    *,
    algorithm: Any = None,
    dataset: Any = None,
    kernel: Any = None,
    solver: Any = None,
    score: Any = None,
) -> None:
    """Make one function of your own available by name, in this process.

    An installed package can offer the same through entry points, in the groups `kkexp.algorithms`,
    `kkexp.datasets`, `kkexp.kernels`, `kkexp.solvers` and `kkexp.scores`.

    Parameters
    ----------
    name : str
        What a config or an override calls it, as in `kernel=NAME`.
    algorithm : a scikit-learn-style clusterer: an instance, a class, or a function that returns one
        Its parameters become the settings `algorithm.NAME`.
    dataset : function(**parameters), which returns `(X, y)` or X alone
        Its parameters become the settings `dataset.NAME`.
    kernel : function(X, **parameters), which returns the n × n matrix
        X is an array, or a `scipy.sparse.csr_array` if the data is sparse. Its parameters become
        the settings `kernel.NAME`.
    solver : function(K, k, seed), which returns n labels
        K is the kernel matrix. kkexp computes the objective of the labels itself.
    score : function(truth, labels), which returns a number
        Higher is better.

    Examples
    --------
    >>> import kkexp
    >>> kkexp.register("power", kernel=lambda X, p=2: (X @ X.T) ** p)
    >>> len(kkexp.run("kernel=power", "kernel.p=2,4", "seeds=3").runs)
    6
    """
    offered = {
        "algorithm": algorithm,
        "dataset": dataset,
        "kernel": kernel,
        "solver": solver,
        "score": score,
    }
    given = {group: function for group, function in offered.items() if function is not None}
    if len(given) != 1:
        keywords = ", ".join(f"{group}=" for group in offered)
        raise InputError(f"register('{name}') needs exactly one of {keywords}.")
    ((group, function),) = given.items()
    _check_name(group, name)
    if group == "algorithm":
        if not callable(function) and not is_model(function):
            raise InputError(
                f"cannot register {function!r}. Give a clusterer, a class or a function."
            )
    elif not callable(function):
        raise InputError(f"cannot register {function!r} as a {group}. Give a function.")
    registered.add(group, name, function)


def _check_name(group: str, name: str) -> None:
    if not isinstance(name, str) or not name:
        raise InputError(f"a {group}'s name must be text, not {name!r}. Give it first, in quotes.")
    if name in BUILT_IN[group]:
        raise InputError(f"'{name}' is a built-in {group}. Register yours under another name.")
    if group != "score":
        return
    if name in SETTINGS or name in RUN_COLUMNS:
        raise InputError(f"runs.csv has a column '{name}'. Register your score under another name.")
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"a score cannot be called '{name}'. Use letters, digits, _ and -.")


def names(group: str) -> list[str]:
    """Return a group's names, built-in and registered."""
    return sorted({*BUILT_IN[group], *registered.names(group)})


def algorithm_named(name: str) -> Algorithm:
    """Return a built-in algorithm, or a registered clusterer as one."""
    if name in ALGORITHMS:
        return ALGORITHMS[name]
    return Clusterer(registered.find("algorithm", name))


def scores_of(experiment: Experiment) -> dict[str, Score]:
    """Return each score that an experiment's tables can name.

    A stored one names the registered scores that its runs recorded, so their code is not needed.
    """
    user_names = [*experiment.registered_scores, *names("score")]
    return SCORES | {name: Score(name, name) for name in user_names if name not in SCORES}


def score_named(name: str, experiment: Experiment) -> Score:
    """Return one of `scores_of`, or refuse the name."""
    scores = scores_of(experiment)
    if name not in scores:
        error = unknown("score", name, scores)
        raise InputError(f"{error} For your own, pass its file with --import FILE.py.")
    return scores[name]
