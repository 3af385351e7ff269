"""Names to functions. A config can only name what is here: it can never import code."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from kkexp.config.experiment import Experiment
from kkexp.data import generators
from kkexp.data.read.file import file
from kkexp.errors import InputError, unknown
from kkexp.runner import algorithms
from kkexp.runner.clusterer import Clusterer
from kkexp.runner.scores import SCORES, Score

BUILT_IN: dict[str, dict[str, Any]] = {
    "algorithm": {
        "kernel_kmeans": algorithms.KernelKMeans(),
        "kmeans": algorithms.KMeans(),
        "minibatch": algorithms.MiniBatch(),
        "spectral": algorithms.Spectral(),
    },
    "dataset": {
        "blobs": generators.blobs,
        "circles": generators.circles,
        "digits": generators.digits,
        "file": file,
        "iris": generators.iris,
        "moons": generators.moons,
        "noisy_circles": generators.noisy_circles,
    },
    "score": SCORES,
}
_registered: dict[str, dict[str, Any]] = {"algorithm": {}, "dataset": {}}
sources: dict[tuple[str, str], Path] = {}
"""For each group and name, the file of `--import` that registered it."""


def register(name: str, *, algorithm: Any = None, dataset: Any = None, score: Any = None) -> None:
    """Make an algorithm or a dataset available by name, in this process.

    `algorithm` is a scikit-learn-style clusterer: an instance, a class, or a function that returns
    one. `dataset` is a function that returns `(X, y)`, or X alone. Their parameters become the
    settings `algorithm.NAME` and `dataset.NAME`. An installed package can offer the same through
    the entry point groups `kkexp.algorithms` and `kkexp.datasets`.
    """
    offered = {"algorithm": algorithm, "dataset": dataset, "score": score}
    given = [(group, thing) for group, thing in offered.items() if thing is not None]
    if len(given) != 1:
        raise InputError(f"register('{name}') needs one of algorithm= and dataset=.")
    group, thing = given[0]
    if name in BUILT_IN[group]:
        raise InputError(f"'{name}' is a built-in {group}. Register yours under another name.")
    if not callable(thing) and not hasattr(thing, "fit") and not hasattr(thing, "fit_predict"):
        raise InputError(f"cannot register {thing!r}. Give a clusterer, a class or a function.")
    _registered.setdefault(group, {})[name] = thing
    sources.pop((group, name), None)


@contextmanager
def registering_from(file: Path) -> Iterator[None]:
    """Note `file` as the source of whatever is registered meanwhile."""
    before = {group: dict(things) for group, things in _registered.items()}
    yield
    for group, things in _registered.items():
        new = [
            name for name, thing in things.items() if before.get(group, {}).get(name) is not thing
        ]
        sources.update({(group, name): file for name in new})


@cache
def _installed(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"kkexp.{group}s")}


def names(group: str) -> list[str]:
    """Return every name that `find` knows."""
    return sorted({*BUILT_IN[group], *_registered.get(group, {}), *_installed(group)})


def find(group: str, name: str) -> Any:
    """Return the dataset function, or the `Algorithm`, of this name."""
    if name in BUILT_IN[group]:
        return BUILT_IN[group][name]
    if name not in _registered.get(group, {}):
        if name not in _installed(group):
            raise unknown(f"{group} function", name, names(group))
        try:
            register(name, **{group: _installed(group)[name].load()})
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the installed {group} '{name}' does not load: {error!r}. Reinstall its package."
            ) from error
    thing = _registered[group][name]
    return Clusterer(thing) if group == "algorithm" else thing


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
