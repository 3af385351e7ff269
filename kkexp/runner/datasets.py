"""Load and prepare the data of a cell.

To add a dataset, write its function in data/generators.py, name it in `DATASETS`, and give its
default settings in conf/dataset/NAME.yaml.
"""

import inspect
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kkexp.config import registered
from kkexp.config.settings import DATA, READING, Settings, arguments_for, without
from kkexp.core.memory_budget import GB, fits
from kkexp.core.points import is_sparse
from kkexp.core.similarity import matrix_as_points_warning
from kkexp.data import generators
from kkexp.data.dataset import Dataset
from kkexp.data.preprocess import as_kernel_matrix, dominant_feature, preprocess, sampled
from kkexp.data.read.file import file
from kkexp.data.read.reading import VERSION, Fact, Reading
from kkexp.errors import InputError
from kkexp.files import user_path

log = logging.getLogger("kkexp")

DATASETS: dict[str, Callable[..., Dataset]] = {
    "blobs": generators.blobs,
    "circles": generators.circles,
    "digits": generators.digits,
    "file": file,
    "iris": generators.iris,
    "moons": generators.moons,
    "noisy_circles": generators.noisy_circles,
}

KEPT_BYTES = 2e8
"""Loaded datasets are kept for later cells up to this size, which any machine can spare."""


def _function(name: str) -> Callable[..., Any]:
    return DATASETS[name] if name in DATASETS else registered.find("dataset", name)


def dataset_uses(function: str) -> list[str]:
    """Name the settings that a dataset function takes."""
    if function == "file":
        return ["dataset.path", *READING]
    return [f"dataset.{name}" for name in inspect.signature(_function(function)).parameters]


def data_settings(settings: Settings) -> Settings:
    """Return the part of a cell's settings that decides its data."""
    chosen = {}
    for key, value in settings.items():
        if key.partition(".")[0] == "dataset" or key in DATA or key in READING:
            chosen[key] = value
    if settings.get("kernel") == "precomputed":  # which is read and sampled in another way
        chosen["kernel"] = "precomputed"
    return chosen


def _reading_options(settings: Settings) -> str:
    """Return the settings that decide how a cell's file is read, as one text."""
    keys = [key for key in (*READING, "features", "kernel") if key in settings]
    return json.dumps({key: settings[key] for key in keys}, ensure_ascii=False)


@dataclass(frozen=True)
class RecordedFile:
    """How a stored folder read a file, so that a change to the reader cannot change its data."""

    facts: dict[str, Fact] = field(default_factory=dict)  # of each reading, by its options
    version: int = VERSION  # of the reader's rules, for options that have no facts


class Datasets:
    """Loads each dataset once, as far as memory allows.

    Parameters
    ----------
    given : Dataset, optional
        Data that every cell uses in place of its own.
    moved : dict, optional
        For each path in a stored cell, where that file is now.
    recorded : dict, optional
        The files that are to be read as a stored folder read them.
    """

    def __init__(
        self,
        given: Dataset | None = None,
        moved: dict[str, str] | None = None,
        recorded: dict[Path, RecordedFile] | None = None,
    ) -> None:
        self._given = given
        self._moved = moved or {}
        self.recorded = recorded or {}
        self._kept: dict[str, Dataset] = {}
        self._digests: dict[str, str] = {}  # of all that were ever kept
        self._readings: dict[Path, dict[str, Reading]] = {}

    def readings(self) -> dict[Path, dict[str, Fact]]:
        """Return the facts of what has been read so far, by file and then by options."""
        return {
            path: {options: reading.facts() for options, reading in readings.items()}
            for path, readings in self._readings.items()
        }

    def get(self, function: str, settings: Settings) -> Dataset:
        """Return the prepared data of a cell, given the name of its dataset's function."""
        settings = data_settings(settings)
        key = repr(("prepared", function, sorted(settings.items())))
        if key not in self._kept:
            self._keep(key, self._prepare(function, settings), settings["dataset"])
        return self._kept[key]

    def _keep(self, key: str, data: Dataset, name: str) -> None:
        """Keep a dataset. One that was dropped for room must have come back the same."""
        if self._digests.setdefault(key, data.digest) != data.digest:
            raise InputError(
                f"dataset '{name}' gave other data when it was loaded again. If it draws random "
                "numbers, seed them inside it, as with np.random.default_rng(0)."
            )
        distinct = {id(kept.X): kept.nbytes for kept in self._kept.values() if kept.X is not data.X}
        if sum(distinct.values()) > KEPT_BYTES:
            self._kept.clear()
        self._kept[key] = data

    def _generated(self, function: str, settings: Settings) -> Dataset:
        """Return what a function gives, from one call for all the ways to prepare it."""
        key = repr(("generated", function, sorted(arguments_for("dataset", settings).items())))
        if key not in self._kept:
            self._keep(key, _generate(function, settings), settings["dataset"])
        return self._kept[key]

    def _prepare(self, function: str, settings: Settings) -> Dataset:
        if settings.get("sample"):
            return sampled(self.get(function, without(settings, ["sample"])), settings["sample"])
        if self._given:
            return self._given
        if function == "file":
            data, features = self._read(settings), None  # the reader has chosen the features
        else:
            data, features = self._generated(function, settings), settings.get("features")
        scale, degree = settings.get("scale", "none"), settings.get("poly_features", 1)
        if settings.get("kernel") == "precomputed":
            _refuse_changes_to_matrix(settings)
            return as_kernel_matrix(preprocess(data, features, "none", 1))
        if warning := matrix_as_points_warning(data.X):
            log.warning("dataset '%s': %s", settings["dataset"], warning)
        if data.reading and scale == "none" and not is_sparse(data.X):
            _note_dominant_feature(data, data.reading)
        return preprocess(data, features, scale, degree)

    def _read(self, settings: Settings) -> Dataset:
        if settings.get("describe"):
            raise InputError(
                "describe= is for `kkexp cluster`, which describes its clusters. To keep a column "
                "out of an experiment, give exclude=."
            )
        path: str = settings.get("dataset.path", "")
        path = self._moved.get(path, path)
        options = _reading_options(settings)
        recorded = self.recorded.get(user_path(path), RecordedFile())
        arguments = {name: settings[name] for name in (*READING, "features") if name in settings}
        arguments.pop("describe", None)
        arguments["path"] = path
        arguments["square"] = settings.get("kernel") == "precomputed"
        arguments["recorded"] = recorded.facts.get(options)
        arguments["version"] = recorded.version
        data = _call("file", settings, arguments)
        assert data.reading
        readings = self._readings.setdefault(user_path(path), {})
        if options not in readings or settings.get("scale", "none") == "none":
            readings[options] = data.reading  # the unscaled one, since it may get one more doubt
        return data


def _generate(function: str, settings: Settings) -> Dataset:
    arguments = arguments_for("dataset", settings)
    if function in DATASETS:
        n = arguments.get("n_samples", 0)
        n_values = max(n, arguments.get("centers", 0)) * arguments.get("n_features", 2)
        peak_bytes = 32 * n_values  # a generator holds up to four copies
        if not fits(peak_bytes, None):
            raise InputError(
                f"dataset.n_samples={n} needs {peak_bytes / GB:,.0f} GB of memory for the points "
                "alone. Use fewer."
            )
    data = _call(function, settings, arguments)
    return replace(data, X=data.X.copy())  # its next call may write to the same array


def _call(function: str, settings: Settings, arguments: Settings) -> Dataset:
    try:
        result = _function(function)(**arguments)
        if isinstance(result, Dataset):
            return result
        return Dataset.of(*result) if isinstance(result, tuple) else Dataset.of(result)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"dataset '{settings['dataset']}' failed to load: {error!r}") from error


def _refuse_changes_to_matrix(settings: Settings) -> None:
    for key, harmless in {"scale": "none", "poly_features": 1, "missing": "error"}.items():
        if settings.get(key, harmless) != harmless:
            raise InputError(
                f"{key}={settings[key]} is for points, and with kernel=precomputed the data is a "
                f"kernel matrix. Give {key}={harmless}."
            )


def _note_dominant_feature(data: Dataset, reading: Reading) -> None:
    if name := dominant_feature(data.X.std(axis=0), data.features):
        reading.doubts.append({"code": "spread", "column": name})
