"""Load the data of a cell."""

import inspect
from collections.abc import Callable
from typing import Any

from kkexp.config.settings import DATA, PARAMETERS, READING, Settings, leader
from kkexp.core.machine import GB, fits
from kkexp.data.dataset import Dataset
from kkexp.data.preprocess import dominant_feature, preprocess, sampled
from kkexp.data.read.file import file
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError
from kkexp.runner import registry

KEPT_BYTES = 2e8
"""Loaded datasets are kept for the next cell while together they are smaller than this."""


def parameters(function: Callable[..., Any]) -> list[str]:
    """Return the settings that a dataset function takes."""
    if function is file:
        return ["dataset.path", *READING]
    return [f"dataset.{name}" for name in inspect.signature(function).parameters]


def check_parameter(function: str, key: str, value: Any) -> Any:
    """Check a built-in dataset's parameter. A registered function checks its own."""
    built_in = (
        function in registry.BUILT_IN["dataset"] and key in PARAMETERS and not leader(key, value)
    )
    return PARAMETERS[key].check(key, value) if built_in else value


def data_settings(settings: Settings) -> Settings:
    """Return the part of a cell's settings that decides its data."""
    return {
        k: v for k, v in settings.items() if k.partition(".")[0] == "dataset" or k in DATA | READING
    }


class Datasets:
    """Loads each dataset once, as far as memory allows, and keeps the account of each file.

    `given` is data that every cell uses in place of its own. `moved` says where the files that
    stored cells name are now.
    """

    def __init__(self, given: Dataset | None = None, moved: dict[str, str] | None = None) -> None:
        self._kept: dict[str, Dataset] = {}
        self._given = given
        self._moved = moved or {}
        self.readings: dict[str, Reading] = {}

    def get(self, function: str, settings: Settings) -> Dataset:
        """Return the prepared data of a cell."""
        settings = data_settings(settings)
        if settings.get("dataset.path") in self._moved:
            settings["dataset.path"] = self._moved[settings["dataset.path"]]
        key = repr((function, settings))
        if key not in self._kept:
            most = settings.pop("sample", None)
            data = self.get(function, settings) if most else self._load(function, settings)
            if sum(data.X.nbytes for data in self._kept.values()) > KEPT_BYTES and not most:
                self._kept.clear()
            self._kept[key] = sampled(data, most)
        return self._kept[key]

    def _load(self, function: str, settings: Settings) -> Dataset:
        if self._given is not None:
            return self._given
        data, scale = _generate(function, settings), settings.get("scale", "none")
        if data.reading:
            if scale == "none" and (name := dominant_feature(data.X.std(axis=0), data.features)):
                data.reading.doubts.append({"code": "spread", "column": name})
            self.readings[repr(settings)] = data.reading
        features = None if data.reading else settings.get("features")  # a file has chosen its own
        return preprocess(data, features, scale, settings.get("poly_features", 1))


def _generate(function: str, settings: Settings) -> Dataset:
    given = {k.removeprefix("dataset."): v for k, v in settings.items() if k.startswith("dataset.")}
    if settings.get("describe"):
        raise InputError(
            "describe= is for `kkexp cluster`, which describes its clusters. To keep a column out "
            "of an experiment, give exclude=."
        )
    if function == "file":
        given |= {key: settings[key] for key in (*READING, "features") if key in settings}
        given.pop("describe", None)
    elif function in registry.BUILT_IN["dataset"]:
        n = given.get("n_samples", 0)
        n_bytes = 32 * max(n, given.get("centers", 0)) * given.get("n_features", 2)
        if not fits(n_bytes, None):
            raise InputError(
                f"dataset.n_samples={n} needs {n_bytes / GB:,.0f} GB of memory for the points "
                "alone. Use fewer."
            )
    try:
        made = registry.find("dataset", function)(**given)
        if isinstance(made, Dataset):
            return made
        return Dataset.of(*made) if isinstance(made, tuple) else Dataset.of(made)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"dataset '{settings['dataset']}' failed to load: {error!r}") from error
