"""A registered clusterer as an algorithm: where k, the seed and the settings go."""

import inspect
import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from kkexp.config.registry import is_model
from kkexp.config.settings import METHOD, Settings
from kkexp.config.user_functions import checked_labels, is_required
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Ints
from kkexp.core.method import arguments_for
from kkexp.core.points import Points
from kkexp.core.problem import Run
from kkexp.core.scores import checked_number
from kkexp.runner.algorithms import Algorithm, Setup

K_NAMES = ("n_clusters", "n_components")
"""What scikit-learn's models call k. Where a model has both, the first is meant."""


class Clusterer(Algorithm):
    """A class, an instance or a function that makes one. Its `inertia_` is the objective.

    k and the seed go to its own parameters, and to those of the models inside it. What a function
    or a class has itself chosen for an inner model stays as it is.
    """

    def __init__(self, template: Any) -> None:
        self.template = template
        self.is_instance = is_model(template) and not isinstance(template, type)
        self.parameters: Settings  # of the template itself
        self.required: list[str] = []  # those that only a setting can give
        if self.is_instance:
            self.parameters = _parameters_of(template)
        else:
            self.parameters = dict(inspect.signature(template).parameters)
            for name, parameter in self.parameters.items():
                if is_required(parameter) and name not in (*K_NAMES, "random_state"):
                    self.required.append(name)
        self.k_name = next((name for name in K_NAMES if name in self.parameters), None)
        self.needs_k = self.k_name is not None
        self.model_parameters = self._parameters_of_trial_model()

    def _parameters_of_trial_model(self) -> Settings:
        """Return the parameters of a model that the template makes, and of those inside it."""
        if self.is_instance:
            return self.parameters
        arguments = {self.k_name: 2} if self.k_name else {}
        with suppress(Exception, SystemExit):  # then its runs fail, and say why
            return _parameters_of(self.template(**arguments))
        return {}

    @property
    def user_code(self) -> list[Any]:
        return [self.template]

    def uses(self, settings: Settings) -> list[str]:
        keys = [key for key in METHOD if key in self.parameters and key != "k"]
        if self.k_name or _nested_k_name(self.model_parameters):
            keys.append("k")
        for name in self.parameters | self.model_parameters:
            if name != "random_state":
                keys.append(f"algorithm.{name}")
        return keys

    def _arguments(self, settings: Settings, seed: int) -> Settings:
        """Return what a cell and a seed say about the parameters."""
        arguments = {
            key: settings[key] for key in self.parameters if key in METHOD and key in settings
        }
        if self.k_name:
            arguments[self.k_name] = settings.get("k")
        if "random_state" in self.parameters:
            arguments["random_state"] = seed
        return arguments | arguments_for("algorithm", settings)

    def _inner_arguments(self, model: Any, settings: Settings, seed: int) -> Settings:
        """Return the seed for each model inside this one, and k for the one that gives labels."""
        parameters = _parameters_of(model)
        arguments = {name: seed for name in parameters if name.split("__")[-1] == "random_state"}
        nested_k_name = _nested_k_name(parameters)
        if "k" in settings and nested_k_name and not self.k_name:
            arguments[nested_k_name] = settings["k"]
        if self.is_instance:
            return arguments
        return {name: value for name, value in arguments.items() if _has_default(model, name)}

    def _new_model(self, settings: Settings, seed: int) -> tuple[Any, bool]:
        """Return a model for one run, and whether the seed has reached it."""
        from sklearn.base import clone

        arguments = self._arguments(settings, seed)
        if self.is_instance:
            passed, model = {}, clone(self.template, safe=False)
        else:
            passed = {name: value for name, value in arguments.items() if name in self.parameters}
            model = self.template(**passed)
        arguments = self._inner_arguments(model, settings, seed) | arguments
        remaining = {name: value for name, value in arguments.items() if name not in passed}
        if remaining:
            model.set_params(**remaining)
        return model, any(name.endswith("random_state") for name in arguments)

    def set_up(self, X: Points, settings: Settings, memory: float | None) -> Setup:
        first_labels: Ints | None = None

        def run(seed: int) -> Run:
            nonlocal first_labels
            model, is_seeded = self._new_model(settings, seed)
            labels = checked_labels(_fitted_labels(model, X), X.shape[0], "it")
            if first_labels is None:
                first_labels = labels
            elif not is_seeded and adjusted_rand_index(first_labels, labels) < 1:
                warnings.warn(
                    f"'{settings['algorithm']}' takes no seed and its runs differ, so they cannot "
                    "be repeated. Give it a parameter random_state",
                    stacklevel=1,
                )
            final = _final_model(model)
            rounds = getattr(final, "n_iter_", None)
            rounds = int(rounds) if isinstance(rounds, int | np.integer) else None
            objective = np.nan
            if hasattr(final, "inertia_"):
                objective = checked_number(float(final.inertia_), "its inertia_")
            return Run(labels, objective, rounds)

        return Setup(partial(map, run))


def _fitted_labels(model: Any, X: Points) -> Any:
    if hasattr(model, "fit_predict"):
        return model.fit_predict(X.copy())
    model.fit(X.copy())
    labels = getattr(_final_model(model), "labels_", None)
    return model.predict(X.copy()) if labels is None else labels


def _final_model(model: Any) -> Any:
    """Return the fitted model that gave the labels: a pipeline's last step, or a search's best."""
    if hasattr(model, "steps"):
        return _final_model(model.steps[-1][1])
    best = getattr(model, "best_estimator_", None)
    return model if best is None else _final_model(best)


def _parameters_of(model: Any) -> Settings:
    """Return a model's parameters, those of the models inside it as `name__parameter`."""
    return dict(model.get_params()) if hasattr(model, "get_params") else {}


def _nested_k_name(parameters: Settings, prefix: str = "") -> str | None:
    """Name the k of the model that gives the labels, which a PCA before it does not.

    The search goes inwards through each pipeline's last step and each wrapper's last model.
    """
    for name in K_NAMES:
        if prefix + name in parameters:
            return prefix + name
    if steps := parameters.get(f"{prefix}steps"):
        return _nested_k_name(parameters, f"{prefix}{steps[-1][0]}__")
    inner_models = [
        name
        for name, value in parameters.items()
        if name.startswith(prefix) and "__" not in name[len(prefix) :] and hasattr(value, "fit")
    ]
    return _nested_k_name(parameters, f"{inner_models[-1]}__") if inner_models else None


def _has_default(model: Any, name: str) -> bool:
    """Say whether a parameter is as its class has it, so that nobody has chosen it."""
    parameters = _parameters_of(model)
    owner_name, _, short_name = name.rpartition("__")
    owner = parameters[owner_name] if owner_name else model
    declared = inspect.signature(type(owner)).parameters
    return short_name in declared and bool(parameters[name] == declared[short_name].default)
