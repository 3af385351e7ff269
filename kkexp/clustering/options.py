"""The options of `cluster`: from its overrides or a config, and back to a command or a config."""

import logging
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from kkexp.config.configs import CONFIG_FORMAT, Config
from kkexp.config.overrides import Overrides, override_word
from kkexp.config.settings import (
    BANDWIDTH,
    FILE_OPTIONS,
    MACHINE_OPTIONS,
    OPTIONS,
    READING,
    SETTINGS,
    Settings,
    checked,
    is_sweep,
    misspelt,
    overlaid,
    values_of,
    without,
)
from kkexp.core.kernels import KERNELS
from kkexp.core.method import METHOD_SETTINGS, settings_used_by
from kkexp.core.sampling import SAMPLE
from kkexp.core.scores import DEFAULT_NMI_NORM, SCORES, Score
from kkexp.data.reading import ReadOptions
from kkexp.errors import InputError, unknown
from kkexp.files import relative, user_path
from kkexp.render.table import decimals_of

log = logging.getLogger("kkexp")

NAMED_METHOD: Settings = {
    "kernel": ["gaussian", "local"],
    "cut": ["none", "normalized"],
    "h": "auto",
    "solver": "refined",
    "max_iter": 300,
}
"""What is tried once the user names any setting of the method, as far as the others are open."""

PLAIN_SETTINGS = (
    *("scale", "poly_features", "sample", "first_seed", "seeds"),
    *("nmi_norm", "success_ari", "memory"),
)
"""The settings that are fields of `ClusterOptions` just as they are given."""

READER_SETTINGS = ("features", *READING)
CLUSTER_SETTINGS = (
    "k",
    *PLAIN_SETTINGS,
    *READER_SETTINGS,
    "algorithm",
    *METHOD_SETTINGS,
    "columns",
)
OVERRIDES = tuple(dict.fromkeys([*CLUSTER_SETTINGS, "out", *FILE_OPTIONS, *MACHINE_OPTIONS]))

STATISTICS = ("min", "median", "max", "mean", "std", "selected")
"""Of a candidate's runs. The selected run is the one with the least objective."""


@dataclass(frozen=True)
class ScoreColumn:
    """A column of choice.csv: one statistic of a score."""

    name: str
    score: Score
    statistic: str
    decimals: int | None

    @classmethod
    def of(cls, text: str) -> Self:
        """Read an item of columns=, such as `ari_mean` or `ari_mean:4`."""
        name = text.partition(":")[0]
        scores = [score for score in SCORES if score != "time"]
        names = [f"{score}_{statistic}" for score in scores for statistic in STATISTICS]
        if name not in names:
            raise unknown("column of `cluster`", name, names)
        score, _, statistic = name.rpartition("_")
        return cls(name, SCORES[score], statistic, decimals_of(text, SCORES[score].decimals))


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    """How to cluster a table. docs/clustering/cluster.md says what each setting means."""

    file: str | None = None  # None for a table in memory that no folder keeps
    reading: ReadOptions = field(default_factory=lambda: ReadOptions(missing="impute"))
    k: tuple[int, ...] | Literal["auto"] | None = None  # None is auto, unless there are classes
    scale: str = "auto"
    poly_features: int = 1
    sample: int | None = None
    first_seed: int = 0
    method: dict[str, list[Any]] = field(default_factory=dict)  # to try; none for the default rule
    seeds: int = 5  # the runs of each kernel k-means
    memory: float | None = None
    columns: tuple[str, ...] = ()  # the scores that choice.csv has besides ari_selected
    nmi_norm: str = DEFAULT_NMI_NORM
    success_ari: float = 0.9  # for the chapter's tables

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return the options that some settings ask for, or refuse those that make no sense."""
        method = _method_to_try(settings)
        defaults: Settings = {"missing": "impute"}
        if method:
            defaults["sample"] = SAMPLE
        if _means_data_as_given(method):
            defaults["scale"] = "none"
        settings = defaults | settings
        refuse_filling_with_means(settings)
        single = {
            key: _single_value(key, settings[key])
            for key in (*PLAIN_SETTINGS, *READER_SETTINGS, "dataset.path", "columns")
            if key in settings
        }
        for column in single.get("columns", ()):
            ScoreColumn.of(column)  # which refuses an unknown one
        return cls(
            file=single.get("dataset.path"),
            reading=ReadOptions.of(single),
            k=_numbers_of_clusters(settings.get("k")),
            method=method,
            **{key: single[key] for key in (*PLAIN_SETTINGS, "columns") if key in single},
        )

    @property
    def score_columns(self) -> list[ScoreColumn]:
        """The columns of choice.csv that are made from the runs."""
        columns = map(ScoreColumn.of, ("ari_selected", *self.columns))
        return list({column.name: column for column in columns}.values())

    def settings(self) -> Settings:
        """Return the settings from which `of` makes these options again, the file aside."""
        settings: Settings = {"k": _one_or_list(self.k) if isinstance(self.k, tuple) else self.k}
        settings |= {key: _one_or_list(values) for key, values in self.method.items()}
        settings |= {key: getattr(self, key) for key in PLAIN_SETTINGS}
        settings |= {key: getattr(self.reading, key) for key in READER_SETTINGS}
        settings["columns"] = self.columns or None
        # A named method has a sample by default, so there null is a choice.
        keeps_null = ["sample"] if self.method else []
        return {
            key: value for key, value in settings.items() if value is not None or key in keeps_null
        }

    def config(self, folder: Path | None = None) -> Settings:
        """Return the config of these options. Its path starts at `folder`, or else is absolute."""
        assert self.file is not None
        file = user_path(self.file)
        return {
            "format": CONFIG_FORMAT,
            "name": "cluster",
            "description": "Prepare a table, and choose its clusters without labels.",
            "cluster": True,
            "dataset.path": relative(file, folder) if folder else str(file.absolute()),
            **self.settings(),
        }

    def command(self) -> str:
        """Return a short command that gives the same labels."""
        settings = without(self.settings(), ["columns", "memory"])
        always_shown = ("kernel", "cut", *BANDWIDTH, "solver")
        shown = {key: settings[key] for key in always_shown if key in settings}
        defaults = self.of(shown).settings()
        words = [
            override_word(key, value)
            for key, value in settings.items()
            if key in shown or value != defaults.get(key)
        ]
        return command_for(self.file, words)


def refuse_filling_with_means(settings: Settings) -> None:
    """Refuse missing=mean, since a model has its own way to fill in a row."""
    if settings.get("missing") == "mean":
        raise InputError(
            "missing=mean is for experiments, as in kkexp dataset=file dataset.path=FILE. For "
            "`cluster` and `predict`, give missing=impute."
        )


def command_for(file: str | None, words: list[str]) -> str:
    """Return the command that clusters a file, or the Python call if there is no file."""
    if file is None:
        return f"kkexp.cluster({', '.join(['table', *map(repr, words)])})"
    if file.startswith("-"):  # or it would be taken for a flag
        file = f"./{file}"
    return shlex.join(["kkexp", "cluster", file, *words])


def options_of_command(file: str | None, overrides: Overrides) -> ClusterOptions:
    """Return the options of `kkexp cluster FILE OVERRIDE ...`."""
    overrides.allow("cluster", *OVERRIDES)
    return _overridden({"dataset.path": file} if file is not None else {}, overrides)


def options_of_config(config: Config, overrides: Overrides) -> ClusterOptions:
    """Return the options of a flat config that says `cluster: true`, under some overrides."""
    overrides.allow("cluster", *OVERRIDES, "experiment", "dataset.path")
    settings = without(config.values, ["format", "name", "description", "cluster"])
    for key in settings:
        if key not in (*CLUSTER_SETTINGS, "dataset.path"):
            raise InputError(f"in {config.file}: {misspelt(key, CLUSTER_SETTINGS)}")
    options = _overridden(checked(settings, SETTINGS | OPTIONS), overrides)
    if options.file is None:
        raise InputError(f"{config.file} names no table to cluster. Give dataset.path=FILE.")
    return options


def _overridden(settings: Settings, overrides: Overrides) -> ClusterOptions:
    """Apply overrides to some settings, and refuse one that would have no effect."""
    if overrides.globs:
        raise InputError("`cluster` takes no glob of algorithms. Give one algorithm=.")
    settings = overlaid(settings, overrides.settings)
    if overrides.options.memory:
        settings["memory"] = overrides.options.memory
    if overrides.options.columns:
        settings["columns"] = (*settings.get("columns", ()), *overrides.options.columns)
    options = ClusterOptions.of(settings)

    unused = []
    if options.method:
        unused = [key for key in METHOD_SETTINGS if key not in options.method]
        unused = [key for key in unused if settings.get(key) is not None]
    if settings.get("algorithm") == "kmeans":
        unused.append("kernel")
    if not any(column.score.name == "nmi" for column in options.score_columns):
        unused.append("nmi_norm")
    if words := overrides.words(unused):
        raise InputError(f"{words[0]} has no effect with the other settings. Leave it out.")
    if "seeds" in overrides.settings and not options.method:
        log.info("seeds= counts the runs of kernel k-means, and the default rule has its own")
    return options


def _method_to_try(settings: Settings) -> dict[str, list[Any]]:
    """Return the values to try of each setting of the method, or nothing for the default rule."""
    _refuse_other_methods(settings)
    given = {key: value for key, value in settings.items() if key in METHOD_SETTINGS}
    given = {key: value for key, value in given.items() if value is not None}
    if settings.get("algorithm") == "kmeans":
        given["kernel"] = "linear"
    if given in ({}, {"h": "auto"}):
        return {}

    defaults = NAMED_METHOD
    if _gives_bandwidth(given):  # the local kernel's h is not in the data's unit
        defaults = defaults | {"kernel": "gaussian"}
    named = overlaid(defaults, given)
    used = set()
    for kernel in values_of("kernel", named["kernel"]):
        used.update(settings_used_by(kernel))
        if KERNELS[kernel].has_bandwidth:
            used.update(BANDWIDTH)
    method = {}
    for key, values in named.items():
        if key in used:
            kind = SETTINGS[key]
            method[key] = list(dict.fromkeys(kind.check(key, v) for v in values_of(key, values)))
    return method


def _refuse_other_methods(settings: Settings) -> None:
    """Refuse a method that gives no model for new rows, and say how else to run it."""
    allowed = {"algorithm": ("kernel_kmeans", "kmeans"), "kernel": KERNELS}
    for key, names in allowed.items():
        for name in values_of(key, settings.get(key, [])):
            if name not in names:
                word = override_word(key, name)
                raise InputError(
                    f"`cluster` takes {key}={' or '.join(names)}, and not {word}. Run it as an "
                    f"experiment: kkexp dataset=file dataset.path=FILE {word} k=3"
                )
    if is_sweep("algorithm", settings.get("algorithm")):
        raise InputError(
            "`cluster` takes one algorithm=. To try both, give kernel=linear,gaussian."
        )


def _gives_bandwidth(settings: Settings) -> bool:
    return any(values_of(key, settings[key]) != ["auto"] for key in BANDWIDTH if key in settings)


def _means_data_as_given(method: dict[str, list[Any]]) -> bool:
    """Say whether a method leaves no bandwidth to choose, so that scaling would distort it."""
    kernels = [KERNELS[name] for name in method.get("kernel", ())]
    return _gives_bandwidth(method) or not all(kernel.has_bandwidth for kernel in kernels)


def _numbers_of_clusters(k: Any) -> tuple[int, ...] | Literal["auto"] | None:
    ks = list(dict.fromkeys(SETTINGS["k"].check("k", value) for value in values_of("k", k)))
    if ks == [None]:
        return None
    if ks == ["auto"]:
        return "auto"
    if ks == [1]:
        raise InputError("k=1 leaves nothing to choose. Give k=2 or more, or leave k out.")
    if "auto" in ks or None in ks:
        raise InputError("`cluster` takes k=auto alone, or numbers, such as k=2,3,4.")
    return tuple(ks)


def _single_value(key: str, value: Any) -> Any:
    if is_sweep(key, value):
        raise InputError(f"`cluster` sweeps only k and the method. Give one {key}=.")
    return (SETTINGS | OPTIONS)[key].check(key, value)


def _one_or_list(values: list[Any] | tuple[Any, ...]) -> Any:
    return values[0] if len(values) == 1 else list(values)
