"""Load and prepare the data of a cell.

To add a dataset, write its function in data/generators.py, name it in `GENERATORS`, and give its
default settings in conf/dataset/NAME.yaml.
"""

import inspect
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kkexp.config import registry
from kkexp.config.settings import DATA, READING, Settings, without
from kkexp.core.memory_budget import GB, fits
from kkexp.core.method import arguments_for
from kkexp.core.points import is_sparse
from kkexp.core.similarity import matrix_as_points_warning
from kkexp.data import generators
from kkexp.data.dataset import Dataset
from kkexp.data.preprocess import as_kernel_matrix, dominant_feature, preprocess, sampled
from kkexp.data.reading import Reading, ReadOptions, ReadWarning
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.store.manifest import Input

log = logging.getLogger("kkexp")

GENERATORS: dict[str, Callable[..., Dataset]] = {
    "blobs": generators.blobs,
    "breast_cancer": generators.breast_cancer,
    "circles": generators.circles,
    "digits": generators.digits,
    "iris": generators.iris,
    "moons": generators.moons,
    "noisy_circles": generators.noisy_circles,
    "wine": generators.wine,
}

KEPT_BYTES = 2e8
"""Loaded datasets are kept for later cells up to this size, which any machine can spare."""


def _function(name: str) -> Callable[..., Any]:
    return GENERATORS[name] if name in GENERATORS else registry.find("dataset", name)


def dataset_uses(function: str) -> list[str]:
    """Name the settings that a dataset function takes."""
    if function == "file":
        return ["dataset.path", *READING]
    return [f"dataset.{name}" for name in inspect.signature(_function(function)).parameters]


def _data_settings(settings: Settings) -> Settings:
    """Return the part of a cell's settings that decides its data."""
    chosen = {}
    for key, value in settings.items():
        if key.partition(".")[0] == "dataset" or key in DATA or key in READING:
            chosen[key] = value
    if settings.get("kernel") == "precomputed":  # which is read and sampled in another way
        chosen["kernel"] = "precomputed"
    return chosen


def _reading_key(settings: Settings) -> str:
    """Return the settings that decide how a cell's file is read, as one text."""
    keys = [key for key in (*READING, "features", "kernel") if key in settings]
    return json.dumps({key: settings[key] for key in keys}, ensure_ascii=False)


class Datasets:
    """Loads each dataset once, as far as memory allows.

    Attributes
    ----------
    given : Dataset or None
        Data that every cell uses in place of its own.
    moved : dict
        For each path in a stored cell, where that file is now.
    recorded : dict
        For a file of a stored folder, its manifest's entry. The file is read as it was then.
    readings : dict
        What has been read so far, by file and then by the settings that it was read with.
    """

    def __init__(self, given: Dataset | None = None) -> None:
        self.given = given
        self.moved: dict[str, str] = {}
        self.recorded: dict[Path, Input] = {}
        self.readings: dict[Path, dict[str, Reading]] = {}
        self._kept: dict[str, Dataset] = {}
        self._digests: dict[str, str] = {}  # of all that were ever kept

    def get(self, function: str, settings: Settings) -> Dataset:
        """Return the prepared data of a cell, given the name of its dataset's function."""
        settings = _data_settings(settings)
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
        if self.given:
            return self.given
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
        return preprocess(data, features, scale, degree)

    def _read(self, settings: Settings) -> Dataset:
        if settings.get("describe"):
            raise InputError(
                "describe= is for `kkexp cluster`, which describes its clusters. To keep a column "
                "out of an experiment, give exclude=."
            )
        import msgspec

        from kkexp.data.read.reader import read_dataset

        path: str = settings.get("dataset.path", "")
        path = self.moved.get(path, path)
        file, key = user_path(path), _reading_key(settings)
        options = ReadOptions.of(settings)
        if file in self.recorded and key in self.recorded[file].readings:
            options = options.repeating(msgspec.convert(self.recorded[file].readings[key], Reading))
        is_kernel_matrix = settings.get("kernel") == "precomputed"
        with _blaming_dataset(settings["dataset"]):
            data = read_dataset(path, options, is_kernel_matrix=is_kernel_matrix)

        assert data.reading
        readings = self.readings.setdefault(file, {})
        reading = replace(data.reading, row_names=[])  # a repeat must not need these columns
        readings.setdefault(key, reading)
        is_unscaled = settings.get("scale", "none") == "none" and not is_kernel_matrix
        if not is_unscaled or is_sparse(data.X):
            return data
        if name := dominant_feature(data.X.std(axis=0), data.features):
            readings[key] = reading.with_warning(ReadWarning("spread", column=name))
        return data


def _generate(function: str, settings: Settings) -> Dataset:
    arguments = arguments_for("dataset", settings)
    if function in GENERATORS:
        n = arguments.get("n_samples", 0)
        n_values = max(n, arguments.get("centers", 0)) * arguments.get("n_features", 2)
        peak_bytes = 32 * n_values  # a generator holds up to four copies
        if not fits(peak_bytes, None):
            raise InputError(
                f"dataset.n_samples={n} needs {peak_bytes / GB:,.0f} GB of memory for the points "
                "alone. Use fewer."
            )
    with _blaming_dataset(settings["dataset"]):
        data = _function(function)(**arguments)
        if not isinstance(data, Dataset):
            data = Dataset.of(*data) if isinstance(data, tuple) else Dataset.of(data)
    return replace(data, X=data.X.copy())  # its next call may write to the same array


@contextmanager
def _blaming_dataset(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"dataset '{name}' failed to load: {error!r}") from error


def _refuse_changes_to_matrix(settings: Settings) -> None:
    for key, harmless in {"scale": "none", "poly_features": 1, "missing": "error"}.items():
        if settings.get(key, harmless) != harmless:
            raise InputError(
                f"{key}={settings[key]} is for points, and with kernel=precomputed the data is a "
                f"kernel matrix. Give {key}={harmless}."
            )
