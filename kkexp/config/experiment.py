"""An experiment: its settings, cases, tables and figures, and the config that repeats it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from kkexp.config.configs import shipped_file
from kkexp.config.settings import (
    BRANCHES,
    DATA,
    METHOD,
    READING,
    RUNS,
    Settings,
    checked,
    is_sweep,
    show,
)
from kkexp.files import relative, user_path

CONFIG_FORMAT = 2
"""The version of stored configs. One says 1 unless it needs 2, for paths from its folder."""

STORED_OPTIONS = ("memory", "prove", "prove_steps", "score", "pivot", "pool", "best")
IMPLIED = {"scale": "none", "poly_features": 1, "success_ari": 0.95}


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
    """Everything needed to repeat a run. A case's settings outrank the experiment's."""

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
    score: str | tuple[str, ...] | None  # as score= gave it; see `scores`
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
    def scores(self) -> tuple[str, ...]:
        """The scores of the pivot table and the score figure."""
        if isinstance(self.score, tuple):
            return self.score
        return (self.score or "ari",)

    def display_name(self, key: str, value: Any) -> str | None:
        """Return what the config calls a value of a setting, or a score, if it gives a name."""
        return self.display_names.get(key, {}).get(display_key(key, value))

    def layers(self, dataset: str, algorithm: str, case: Settings) -> list[Settings]:
        """Return the settings that bear on a cell, the weakest first."""
        names = {"algorithm": algorithm, "dataset": dataset}
        defaults = [defaults_of(group, self.definitions[group][n]) for group, n in names.items()]
        return [IMPLIED, *defaults, self.settings, case]

    def keys(self, cells: Sequence[Settings]) -> list[str]:
        """Return the settings that were swept, or that tell these cells' cases apart."""
        layers = [self.settings, *self.cases.values()]
        for group, definitions in self.definitions.items():
            swept = (defaults_of(group, values).items() for values in definitions.values())
            layers += [{k: v for k, v in items if is_sweep(k, v)} for items in swept]
        keys = []
        for key in dict.fromkeys([*BRANCHES, *(key for layer in layers for key in layer)]):
            values = {show(cell[key]) for cell in cells if key in cell}
            listed = any(is_sweep(key, layer.get(key)) for layer in layers)
            in_case = any(key in case for case in self.cases.values())
            if values and (listed or (in_case and len(values) > 1)):
                keys.append(key)
        return keys

    @property
    def registered(self) -> list[tuple[str, str]]:
        """The group and the name of each function that it needs and that is not built in."""
        every = [
            (g, d["function"]) for g, named in self.definitions.items() for d in named.values()
        ]
        every = [(group, name) for group, name in every if not shipped_file(group, name)]
        return every + [("score", name) for name in self.registered_scores]

    @property
    def import_flags(self) -> list[str]:
        """The words of a command that load the user's code."""
        return [word for file in self.imports for word in ("--import", file)]

    def as_config(self, folder: Path | None = None) -> Settings:
        """Return the resolved config, with paths that start at `folder`, or else absolute."""
        tables = {n: {k: v for k, v in asdict(t).items() if v} for n, t in self.tables.items()}
        sections = {
            "cases": self.cases if any(self.cases) else None,
            "tables": tables,
            "figures": [asdict(f) if f.where else f.kind for f in self.figures],
            "datasets": self.definitions["dataset"],
            "algorithms": self.definitions["algorithm"],
            **{key: getattr(self, key) for key in STORED_OPTIONS},
            "cluster": self.cluster,
            "imports": self.imports,
            "registered_scores": self.registered_scores,
            "display_names": self.display_names,
        }
        head = {"format": 1, "name": self.name, "description": self.description}
        config = head | self.settings | {key: value for key, value in sections.items() if value}
        reads_files = any(d["function"] == "file" for d in self.definitions["dataset"].values())

        def anchored(path: str) -> str:
            if not (reads_files or os.path.exists(path) or path in self.imports):
                return path  # a registered dataset's own kind of address
            return relative(user_path(path), folder) if folder else str(user_path(path).absolute())

        moved = with_paths(config, anchored)
        return (
            moved | {"format": CONFIG_FORMAT}
            if folder and with_paths(config, len) != config
            else moved
        )


def display_key(key: str, value: Any) -> str:
    """Return the text that a value's display name is kept under. A file's folder may change."""
    return Path(str(value)).name if key == "dataset.path" else show(value)


def with_paths(config: Settings, change: Callable[[str], Any]) -> Settings:
    """Return a config with each path of a data file or an import changed."""
    result = {k: with_paths(v, change) if isinstance(v, dict) else v for k, v in config.items()}
    for key in ("path" if config.get("function") == "file" else "dataset.path", "imports"):
        if isinstance(paths := config.get(key), str):
            result[key] = change(paths)
        elif isinstance(paths, list):
            result[key] = [change(path) if isinstance(path, str) else path for path in paths]
    return result


def defaults_of(group: str, values: Settings) -> Settings:
    """Return a definition as a layer of settings: `r2` of a dataset becomes `dataset.r2`."""
    shared = (*DATA, *RUNS, "k", "h", "gamma") if group == "dataset" else (*METHOD, *RUNS)
    shared += tuple(READING) if values["function"] == "file" else ()
    layer = {
        key if key in shared else f"{group}.{key}": value
        for key, value in values.items()
        if key not in ("function", "description")
    }
    return checked(layer)
