"""A registered clusterer as an algorithm: where k, the seed and the settings go."""

import inspect
import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from kkexp.config.settings import METHOD, Settings
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints
from kkexp.core.problem import Run
from kkexp.runner.algorithms import Algorithm, Solver

K_NAMES = ("n_clusters", "n_components")


def _parameters(model: Any) -> Settings:
    """Return a model's parameters, those of the models inside it as `name__parameter`."""
    return dict(getattr(model, "get_params", dict)())


def _nested_k(parameters: Settings) -> str | None:
    """Name the k of the model that gives the labels, which a PCA before it does not."""
    names = (f"{prefix}{k}" for prefix in _prefixes(parameters) for k in K_NAMES)
    return next((name for name in names if name in parameters), None)


def _prefixes(parameters: Settings, prefix: str = "") -> list[str]:
    """Return the way inwards, through each pipeline's last step and each wrapper's last model."""
    own = {
        k: v for k, v in parameters.items() if k.startswith(prefix) and "__" not in k[len(prefix) :]
    }
    if steps := own.get(f"{prefix}steps"):
        inner = [prefix + steps[-1][0]]
    else:
        inner = [name for name, value in own.items() if hasattr(value, "fit")]
    return [prefix, *(_prefixes(parameters, f"{inner[-1]}__") if inner else [])]


def _last(model: Any) -> Any:
    """Return the fitted model that gave the labels."""
    inner = (
        model.steps[-1][1] if hasattr(model, "steps") else getattr(model, "best_estimator_", None)
    )
    return model if inner is None else _last(inner)


def _is_default(model: Any, name: str) -> bool:
    """Say whether a parameter is as its class has it, so that nobody has chosen it."""
    parameters, (owner, _, own) = _parameters(model), name.rpartition("__")
    declared = inspect.signature(type(parameters[owner] if owner else model)).parameters
    return own in declared and bool(parameters[name] == declared[own].default)


class Clusterer(Algorithm):
    """A class, an instance or a function that makes one. Its `inertia_` is the objective.

    k and the seed go to its own parameters, and to those of the models inside it. What a function
    or a class has itself chosen for an inner model stays as it is.
    """

    def __init__(self, template: Any) -> None:
        self.template, self.inner = template, {}
        self.is_instance = not isinstance(template, type) and (
            hasattr(template, "fit") or hasattr(template, "fit_predict")
        )
        if self.is_instance:
            self.own = self.inner = _parameters(template)
            self.required = []
        else:
            self.own = dict(inspect.signature(template).parameters)
            self.required = [
                name
                for name, one in self.own.items()
                if one.default is one.empty
                and one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
                and name not in (*K_NAMES, "random_state")
            ]
            with suppress(Exception, SystemExit):  # then its runs fail, and say why
                self.inner = _parameters(template(**dict.fromkeys(self._own_k, 2)))
        self.needs_k = bool(self._own_k)

    @property
    def _own_k(self) -> list[str]:
        return [name for name in K_NAMES if name in self.own][:1]

    def uses(self, settings: Settings) -> list[str]:
        shared = [key for key in METHOD if key in self.own and key != "k"]
        named = [f"algorithm.{name}" for name in self.own | self.inner if name != "random_state"]
        return [*(["k"] if self._own_k or _nested_k(self.inner) else []), *shared, *named]

    def _model(self, settings: Settings, seed: int) -> tuple[Any, bool]:
        """Return a new model for one run, and whether the seed has reached it."""
        from sklearn.base import clone

        given = {key: settings[key] for key in METHOD if key in settings and key in self.own}
        given |= dict.fromkeys(self._own_k, settings.get("k"))
        given |= {"random_state": seed} if "random_state" in self.own else {}
        given |= {
            k.removeprefix("algorithm."): v
            for k, v in settings.items()
            if k.startswith("algorithm.")
        }
        first = {} if self.is_instance else {k: v for k, v in given.items() if k in self.own}
        model = clone(self.template, safe=False) if self.is_instance else self.template(**first)
        parameters = _parameters(model)
        inner = {name: seed for name in parameters if name.split("__")[-1] == "random_state"}
        if "k" in settings and not self._own_k and (name := _nested_k(parameters)):
            inner[name] = settings["k"]
        inner = {k: v for k, v in inner.items() if self.is_instance or _is_default(model, k)}
        if rest := {k: v for k, v in (inner | given).items() if k not in first}:
            model.set_params(**rest)
        return model, any(name.endswith("random_state") for name in inner | given)

    def solver(self, X: Floats, settings: Settings, memory: float | None) -> Solver:
        earlier: list[Ints] = []

        def run(seed: int) -> Run:
            model, seeded = self._model(settings, seed)
            if hasattr(model, "fit_predict"):
                found = model.fit_predict(X.copy())
            else:
                model.fit(X.copy())
                found = getattr(_last(model), "labels_", None)
                found = model.predict(X.copy()) if found is None else found
            if np.shape(found) != (len(X),):
                raise ValueError(f"it gave labels of shape {np.shape(found)} for {len(X)} points")
            labels, last = np.unique(found, return_inverse=True)[1], _last(model)
            if not seeded and earlier and adjusted_rand_index(earlier[0], labels) < 1:
                warnings.warn(
                    f"'{settings['algorithm']}' takes no seed and its runs differ, so they cannot "
                    "be repeated. Give it a parameter random_state",
                    stacklevel=1,
                )
            earlier[:1] = earlier[:1] or [labels]
            rounds = getattr(last, "n_iter_", None)
            rounds = int(rounds) if isinstance(rounds, int | np.integer) else None
            return Run(labels, float(getattr(last, "inertia_", np.nan)), rounds)

        return Solver(partial(map, run))
