"""An experiment: its YAML file, checked, with the overrides applied and every name resolved."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from kkexp.core.kernels import KERNELS
from kkexp.errors import InputError, unknown
from kkexp.files import relative, resolved, user_path
from kkexp.runner import registry
from kkexp.runner.configs import ENDINGS, ROOT, Configs
from kkexp.runner.settings import (
    BRANCHES,
    DATA,
    FIGURE,
    FLAG,
    LISTS,
    METHOD,
    NAMES,
    OPTIONS,
    READING,
    RUNS,
    SETTINGS,
    TEXT,
    Settings,
    checked,
    is_sweep,
    show,
    values_of,
)

FORMAT = 2
"""The version of output folders. A config says 1 unless it needs 2, for paths from its folder."""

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
    score: str | None  # of the pivot table and the score figure, if not ARI
    pivot: str | None  # the setting that goes across the pivot table
    pool: tuple[str, ...] | None
    best: tuple[str, ...] | None
    cluster: bool  # whether one cell is chosen, and labels.csv written
    format: int | None  # of a stored config
    imports: list[str]  # the files that registered its methods: named in messages, never run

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
        return [(group, name) for group, name in every if name not in registry.BUILT_IN[group]]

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
        }
        head = {"format": 1, "name": self.name, "description": self.description}
        config = head | self.settings | {key: value for key, value in sections.items() if value}
        reads_files = any(d["function"] == "file" for d in self.definitions["dataset"].values())

        def anchored(path: str) -> str:
            if not (reads_files or os.path.exists(path) or path in self.imports):
                return path  # a registered dataset's own kind of address
            return relative(user_path(path), folder) if folder else str(user_path(path).absolute())

        moved = _with_paths(config, anchored)
        return (
            moved | {"format": FORMAT} if folder and _with_paths(config, len) != config else moved
        )


SECTIONS = (
    *(one.name for one in fields(Experiment) if one.name not in ("settings", "definitions")),
    *("datasets", "algorithms", "cells"),
)
"""The keys of a file that are not settings."""


def _with_paths(config: Settings, change: Callable[[str], Any]) -> Settings:
    """Return a config with each path of a data file or an import changed."""
    result = {k: _with_paths(v, change) if isinstance(v, dict) else v for k, v in config.items()}
    for key in ("path" if config.get("function") == "file" else "dataset.path", "imports"):
        if isinstance(paths := config.get(key), str):
            result[key] = change(paths)
        elif isinstance(paths, list):
            result[key] = [change(path) if isinstance(path, str) else path for path in paths]
    return result


@contextmanager
def _in_file(place: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in {place}: {error}") from error


def _mapping(what: str, value: Any, keys: tuple[str, ...] | None = None) -> Settings:
    if not isinstance(value, dict | None):
        raise InputError(f"{what} must be lines of `key: value`, not {value!r}.")
    for key in value or {}:
        if keys is not None and key not in keys:
            raise unknown(f"key of {what}", key, keys)
    return {str(key): item for key, item in (value or {}).items()}


def _listed(key: str, value: Any) -> Any:
    return [value] if key in LISTS and isinstance(value, str) else value


def _table(name: str, value: Any) -> TableSpec:
    if not re.fullmatch(r"\w[\w.-]*", name) or name.lower() in ("runs", "labels"):
        raise InputError(f"a table cannot be called '{name}'. Use a plain file name.")
    spec = _mapping(f"table '{name}'", value, ("columns", "by", "case"))
    columns, by = (list(NAMES.check(k, spec[k])) if spec.get(k) else [] for k in ("columns", "by"))
    return TableSpec(columns, by, None if spec.get("case") is None else str(spec["case"]))


def _figure(value: Any) -> FigureSpec:
    value = {"kind": value} if isinstance(value, str) else value
    spec = _mapping("a figure", value, ("kind", "where"))
    where = checked(_mapping("where", spec.get("where")))
    return FigureSpec(FIGURE.check("figure", spec.get("kind")), where)


def definition(configs: Configs, group: str, name: str, inline: Settings | None = None) -> Settings:
    """Return a dataset's or an algorithm's `function`, `description` and default settings."""
    path = configs.files(group).get(name)
    if inline is None and path is None and name not in registry.names(group):
        error = unknown(group, name, {*configs.files(group), *registry.names(group)})
        raise InputError(f"{error} For your own, pass its file with --import FILE.py.")
    values = inline if inline is not None else configs.read(path, group) if path else {}
    function = TEXT.check("function", values.get("function", name))
    if function in registry.BUILT_IN[group]:  # a variant inherits what it does not say
        base = configs.read(ROOT / "conf" / group / f"{function}.yaml")
        values = {k: v for k, v in base.items() if k != "h" or "gamma" not in values} | values
    return {"function": function} | {k: v for k, v in values.items() if k != "function"}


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


def _override(settings: Settings, cases: dict[str, Settings], overrides: Settings) -> None:
    """Apply overrides in place. A swept setting stays a list, and so keeps its table column."""
    for key, value in overrides.items():
        rivals = ("h", "gamma") if key in ("h", "gamma") else (key,)
        was_swept = any(is_sweep(rival, settings.get(rival)) for rival in rivals)
        for rival in rivals:
            if rival != key:
                settings.pop(rival, None)
            for case in cases.values():
                family = KERNELS.get(str(case.get("kernel")))
                if rival == key or not (family and "gamma" in family.parameters):
                    case.pop(rival, None)
        keep_column = was_swept and not is_sweep(key, value) and key not in LISTS
        settings[key] = [value] if keep_column else value


def load(configs: Configs, name: str, overrides: Settings) -> Experiment:
    """Read the experiment of this name, or this YAML file, and apply the overrides."""
    is_path = name.endswith(ENDINGS)
    path = user_path(name) if is_path else configs.files("experiment").get(name)
    if path is None:
        raise unknown("experiment", name, configs.files("experiment"))
    values = configs.read(path, "experiment")
    if values.get("format") == FORMAT:
        values = _with_paths(values, lambda way: resolved(way, path.parent))
    sections = {key: values.pop(key, None) for key in SECTIONS}
    with _in_file(path):
        if sections["format"] not in (None, *range(1, FORMAT + 1)):
            raise InputError(f"format {sections['format']} is not known here. Upgrade kkexp.")
        for key in values.keys() & OPTIONS.keys():
            raise InputError(f"'{key}' is an option of the command line. Pass it as {key}=.")
        base = configs.read(ROOT / "conf" / "config.yaml")
        settings = base | checked(values, SETTINGS | dict.fromkeys(SECTIONS, NAMES))
        cases = {
            label: checked(_mapping(f"case '{label}'", case))
            for label, case in _mapping("cases", sections["cases"]).items()
        } or {"": {}}
        name = str(sections["name"] or path.stem) if is_path else name
        specs = _mapping("tables", sections["tables"]) or {re.sub(r"\W", "_", name): None}
        tables = {label: _table(label, spec) for label, spec in specs.items()}
        for table in tables.values():
            if table.case is not None and table.case not in cases:
                raise unknown("case", table.case, cases)
        if not isinstance(sections["figures"], list | None):
            raise InputError("figures must be a list, such as [partitions].")
        figures = [_figure(value) for value in sections["figures"] or []]
        options = {
            k: sections[k] and OPTIONS[k].check(k, _listed(k, sections[k])) for k in STORED_OPTIONS
        }
        cluster = FLAG.check("cluster", sections["cluster"] or False)
        imports = list(NAMES.check("imports", sections["imports"])) if sections["imports"] else []
    _override(settings, cases, overrides)
    swept = {*overrides, *(("h", "gamma") if {"h", "gamma"} & overrides.keys() else ())}
    for figure in figures:  # what the user sweeps is drawn
        figure.where = {key: value for key, value in figure.where.items() if key not in swept}

    definitions: dict[str, dict[str, Settings]] = {"dataset": {}, "algorithm": {}}
    for group, found in definitions.items():
        inline = _mapping(f"{group}s", sections[f"{group}s"])
        for case in cases.values():
            for one in values_of(group, (settings | case)[group]):
                own = _mapping(f"{group} '{one}'", inline[one]) if one in inline else None
                found[one] = definition(configs, group, one, own)
                with _in_file(f"{group} '{one}'"):
                    defaults_of(group, found[one])
    return Experiment(
        name=name,
        description=str(sections["description"] or ""),
        settings=settings,
        cases=cases,
        tables=tables,
        figures=figures,
        definitions=definitions,
        **options,
        cluster=cluster,
        format=sections["format"],
        imports=imports,
    )
