"""An experiment: its settings, cases, tables and figures, and the config that repeats it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from kkexp.config.configs import shipped_files
from kkexp.config.kinds import show
from kkexp.config.settings import (
    BANDWIDTH,
    BRANCHES,
    BUILT_IN_VALUES,
    DATA,
    METHOD,
    READING,
    RUNS,
    Settings,
    checked,
    is_sweep,
    referenced_setting,
    values_of,
)
from kkexp.files import relative, user_path

CONFIG_FORMAT = 2
"""The version of stored configs. In 2, paths start at the folder. One without paths says 1."""

STORED_OPTIONS = ("memory", "prove", "prove_steps", "score", "pivot", "pool", "best")
"""The options that a config may hold. The others are for the command line alone."""

IMPLIED = {"scale": "none", "poly_features": 1, "success_ari": 0.95}
"""The weakest layer of settings, for a dataset that has no file of defaults."""


@dataclass
class TableSpec:
    """A table: its score `columns`, settings always shown (`by`), and the `case` it is about."""

    columns: list[str] = field(default_factory=list)
    by: list[str] = field(default_factory=list)
    case: str | None = None


@dataclass
class FigureSpec:
    """A figure of some `kind`, of the cells whose settings match `where`."""

    kind: str
    where: Settings = field(default_factory=dict)


@dataclass
class Experiment:
    """Everything needed to repeat a run.

    A case is a named layer of settings over the experiment's. One without cases has one, named "".
    A definition is the `function` behind a dataset's or an algorithm's name, and its defaults.
    """

    name: str
    description: str
    settings: Settings
    cases: dict[str, Settings]
    tables: dict[str, TableSpec]
    figures: list[FigureSpec]
    definitions: dict[str, dict[str, Settings]]  # "dataset" or "algorithm", then a name
    memory: float | None
    prove: bool | None
    prove_steps: int | None
    score: str | tuple[str, ...] | None  # as score= gave it; see `pivot_scores`
    pivot: str | None  # the setting that goes across the pivot table
    pool: tuple[str, ...] | None
    best: tuple[str, ...] | None
    cluster: bool  # whether one cell is chosen, and labels.csv written
    format: int | None  # of a stored config
    file: Path  # the YAML file that it was read from
    imports: list[str]  # the files that registered its methods: named in messages, never run
    registered_scores: tuple[str, ...]  # those of the runs' scores that are not built in
    display_names: dict[str, dict[str, str]]  # a setting or "score", then a value as it is typed

    @property
    def pivot_scores(self) -> tuple[str, ...]:
        """The scores of the pivot table and the score figure."""
        if isinstance(self.score, tuple):
            return self.score
        return (self.score or "ari",)

    def display_name(self, key: str, value: Any) -> str | None:
        """Return what the config calls a value of a setting, or a score, if it gives a name."""
        return self.display_names.get(key, {}).get(display_key(key, value))

    def default_layers(self, dataset: str, algorithm: str) -> list[Settings]:
        """Return the settings that lie under the experiment's own, the weakest first."""
        return [
            IMPLIED,
            defaults_of("algorithm", self.definitions["algorithm"][algorithm]),
            defaults_of("dataset", self.definitions["dataset"][dataset]),
        ]

    def layers(self, dataset: str, algorithm: str, case: Settings) -> list[Settings]:
        """Return all the settings that bear on a cell, the weakest first."""
        return [*self.default_layers(dataset, algorithm), self.settings, case]

    def _all_defaults(self) -> list[Settings]:
        return [
            defaults_of(group, definition)
            for group, definitions in self.definitions.items()
            for definition in definitions.values()
        ]

    def keys(self, cells: Sequence[Settings]) -> list[str]:
        """Return the settings that were swept, or that tell these cells' cases apart."""
        layers = [self.settings, *self.cases.values()]
        for defaults in self._all_defaults():
            layers.append({key: value for key, value in defaults.items() if is_sweep(key, value)})
        keys = []
        for key in dict.fromkeys([*BRANCHES, *(key for layer in layers for key in layer)]):
            values = {show(cell[key]) for cell in cells if key in cell}
            is_swept = any(is_sweep(key, layer.get(key)) for layer in layers)
            is_in_a_case = any(key in case for case in self.cases.values())
            if values and (is_swept or (is_in_a_case and len(values) > 1)):
                keys.append(key)
        return keys

    @property
    def registered(self) -> list[tuple[str, str]]:
        """The group and the name of each function that it names and that is not built in."""
        needed = []
        for group, definitions in self.definitions.items():
            functions = [definition["function"] for definition in definitions.values()]
            needed += [(group, name) for name in functions if name not in shipped_files(group)]
        for layer in (*self._all_defaults(), self.settings, *self.cases.values()):
            for key in sorted(BUILT_IN_VALUES.keys() & layer.keys()):
                for name in values_of(key, layer[key]):
                    if name not in BUILT_IN_VALUES[key] and not referenced_setting(key, name):
                        needed.append((key, name))
        needed += [("score", name) for name in self.registered_scores]
        return list(dict.fromkeys(needed))

    @property
    def import_flags(self) -> list[str]:
        """The words of a command that load the user's code."""
        return [word for file in self.imports for word in ("--import", file)]

    def as_config(self, folder: Path | None = None) -> Settings:
        """Return the resolved config, with paths that start at `folder`, or else absolute."""
        config = {"format": 1, "name": self.name, "description": self.description}
        config |= self.settings | self._sections()
        datasets = self.definitions["dataset"].values()
        reads_files = any(definition["function"] == "file" for definition in datasets)
        paths = []

        def anchored(path: str) -> str:
            paths.append(path)
            if not (reads_files or os.path.exists(path) or path in self.imports):
                return path  # a registered dataset's own kind of address
            if folder:
                return relative(user_path(path), folder)
            return str(user_path(path).absolute())

        config = with_paths(config, anchored)
        if folder and paths:
            config["format"] = CONFIG_FORMAT
        return config

    def _sections(self) -> Settings:
        """Return the keys of the config that are not settings, less the empty ones."""
        tables = {}
        for name, table in self.tables.items():
            tables[name] = {key: value for key, value in asdict(table).items() if value}
        sections = {
            "cases": self.cases if any(self.cases) else None,
            "tables": tables,
            "figures": [asdict(figure) if figure.where else figure.kind for figure in self.figures],
            "datasets": self.definitions["dataset"],
            "algorithms": self.definitions["algorithm"],
            **{key: getattr(self, key) for key in STORED_OPTIONS},
            "cluster": self.cluster,
            "imports": self.imports,
            "registered_scores": self.registered_scores,
            "display_names": self.display_names,
        }
        return {key: value for key, value in sections.items() if value}


def display_key(key: str, value: Any) -> str:
    """Return the text that a value's display name is kept under. A file's folder may change."""
    return Path(str(value)).name if key == "dataset.path" else show(value)


def with_paths(config: Settings, change: Callable[[str], str]) -> Settings:
    """Return a config with each path of a data file or an import changed."""
    path_key = "path" if config.get("function") == "file" else "dataset.path"
    result = {}
    for key, value in config.items():
        holds_paths = key in (path_key, "imports")
        if isinstance(value, dict):
            value = with_paths(value, change)
        elif holds_paths and isinstance(value, str):
            value = change(value)
        elif holds_paths and isinstance(value, list):
            value = [change(path) if isinstance(path, str) else path for path in value]
        result[key] = value
    return result


def defaults_of(group: str, definition: Settings) -> Settings:
    """Return a definition as a layer of settings: `r2` of a dataset becomes `dataset.r2`."""
    unprefixed = {*METHOD, *RUNS} if group == "algorithm" else {*DATA, *RUNS, "k", *BANDWIDTH}
    if definition["function"] == "file":
        unprefixed |= READING.keys()
    layer = {}
    for key, value in definition.items():
        if key in unprefixed or str(key).startswith("kernel."):
            layer[key] = value
        elif key not in ("function", "description"):
            layer[f"{group}.{key}"] = value
    return checked(layer)
