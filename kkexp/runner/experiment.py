"""An experiment: its settings, cases, tables and figures, and the config that repeats it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from kkexp.config import registry
from kkexp.config.configs import CONFIG_FORMAT, ROOT, Config, Configs, shipped_files, with_paths
from kkexp.config.settings import (
    BANDWIDTH,
    BRANCHES,
    DATA,
    FIGURE,
    KERNEL_KMEANS_DEFAULTS,
    LISTS,
    METHOD,
    OPTIONS,
    READING,
    RUNS,
    SETTINGS,
    Settings,
    checked,
    is_sweep,
    kind_of,
    overlaid,
    referenced_setting,
    replaced_by,
    spellings,
    values_of,
    without,
)
from kkexp.core.kinds import NAMES, TEXT, show
from kkexp.core.scores import SCORES, Score
from kkexp.errors import InputError, unknown
from kkexp.files import relative, user_path

STORED_OPTIONS = ("memory", "prove", "prove_steps", "prove_gap", "score", "pivot", "pool", "best")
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
    prove_gap: float | None
    score: str | tuple[str, ...] | None  # as score= gave it; see `pivot_scores`
    pivot: str | None  # the setting that goes across the pivot table
    pool: tuple[str, ...] | None
    best: tuple[str, ...] | None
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

    def _all_defaults(self) -> list[Settings]:
        return [
            defaults_of(group, definition)
            for group, definitions in self.definitions.items()
            for definition in definitions.values()
        ]

    def swept_settings(self, cells: Sequence[Settings]) -> list[str]:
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
            needed += [(group, definition["function"]) for definition in definitions.values()]
        for layer in (*self._all_defaults(), self.settings, *self.cases.values()):
            for key in ("kernel", "solver"):
                names = values_of(key, layer[key]) if key in layer else []
                needed += [(key, name) for name in names if not referenced_setting(key, name)]
        needed += [("score", name) for name in self.registered_scores]
        return [
            (group, name)
            for group, name in dict.fromkeys(needed)
            if name not in registry.built_in(group)
        ]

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
            "imports": self.imports,
            "registered_scores": self.registered_scores,
            "display_names": self.display_names,
        }
        return {key: value for key, value in sections.items() if value}


def display_key(key: str, value: Any) -> str:
    """Return the text that a value's display name is kept under. A file's folder may change."""
    return Path(str(value)).name if key == "dataset.path" else show(value)


def scores_of(experiment: Experiment) -> dict[str, Score]:
    """Return each score that an experiment's tables can name.

    A stored one names the registered scores that its runs recorded, so their code is not needed.
    """
    user_names = [*experiment.registered_scores, *registry.names("score")]
    return SCORES | {name: Score(name, name) for name in user_names if name not in SCORES}


def score_named(name: str, experiment: Experiment) -> Score:
    """Return one of `scores_of`, or refuse the name."""
    scores = scores_of(experiment)
    if name not in scores:
        raise registry.unregistered("score", name, scores)
    return scores[name]


def defaults_of(group: str, definition: Settings) -> Settings:
    """Return a definition as a layer of settings: `r2` of a dataset becomes `dataset.r2`."""
    unprefixed = {*METHOD, *RUNS} if group == "algorithm" else {*DATA, *RUNS, "k", *BANDWIDTH}
    if definition["function"] == "file":
        unprefixed |= READING.keys()
    layer = {}
    for key, value in definition.items():
        if key in unprefixed or str(key).startswith(("kernel.", "solver.")):
            layer[key] = value
        elif key not in ("function", "description"):
            layer[f"{group}.{key}"] = value
    return checked(layer)


SECTIONS = (
    *("format", "name", "description", "cases", "tables", "figures", "display_names"),
    *("datasets", "algorithms", "imports", "registered_scores", "cluster"),
    *STORED_OPTIONS,
    "cells",  # which --cfg job prints for the reader, and nothing reads back
)
"""The keys of a file that are not settings."""


def load(configs: Configs, config: Config, overrides: Settings) -> Experiment:
    """Check a config, lay it over conf/config.yaml, and lay the overrides over both."""
    if config.is_clustering:
        raise InputError(
            f"{config.file} is the config of a clustering. Run it alone, as: "
            f"kkexp experiment={config.file}"
        )
    with _errors_in(config.file):
        experiment = _experiment(config)
        experiment = with_proving(experiment, experiment.prove, experiment.prove_gap)
    experiment.settings = configs.read(ROOT / "conf" / "config.yaml") | experiment.settings
    for key, value in overrides.items():
        _apply_override(experiment, key, value)
    for group in ("dataset", "algorithm"):
        inline = _mapping(f"{group}s", config.values.get(f"{group}s"))
        experiment.definitions[group] = _definitions(configs, group, experiment, inline)
    if "dataset.path" in overrides:
        _refuse_one_path_for_several(experiment.definitions["dataset"])
    return experiment


def with_proving(experiment: Experiment, prove: bool | None, gap: float | None) -> Experiment:
    """Apply what a config or a command says of prove and prove_gap, where the second implies it."""
    if gap and prove is False:
        raise InputError("prove_gap= has no effect with prove=false. Leave out one of them.")
    if gap:
        return replace(experiment, prove=True, prove_gap=gap)
    if prove is False:
        return replace(experiment, prove=False, prove_gap=None)
    return experiment


def _refuse_one_path_for_several(datasets: dict[str, Settings]) -> None:
    """Refuse a dataset.path= that would show one file under several datasets' names."""
    paths = {name: str(values["path"]) for name, values in datasets.items() if "path" in values}
    if len(set(paths.values())) > 1:
        raise InputError(
            f"dataset.path= would replace the file of each of {', '.join(paths)}. Choose one of "
            "them with dataset=NAME, or give dataset=file."
        )


def definition(configs: Configs, group: str, name: str, inline: Settings | None = None) -> Settings:
    """Return a dataset's or an algorithm's `function`, `description` and default settings.

    It is the one `inline` in the experiment's file, or else a file's, or else a registered name.
    """
    files = configs.files(group)
    if inline is not None:
        values = inline
    elif name in files:
        values = configs.read(files[name], group)
    elif name in registry.registered(group):
        values = {}
    else:
        raise registry.unregistered(group, name, {*files, *registry.registered(group)})
    function = TEXT.check("function", values.get("function", name))
    if function in shipped_files(group):  # a variant inherits what it does not say
        inherited = configs.read(shipped_files(group)[function])
        if function == "kernel_kmeans":
            inherited |= KERNEL_KMEANS_DEFAULTS
        values = overlaid(inherited, values)
    return {"function": function} | without(values, ["function"])


@contextmanager
def _errors_in(place: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in {place}: {error}") from error


def _experiment(config: Config) -> Experiment:
    """Check a file's settings and sections. Its definitions are left empty."""
    values = config.values
    settings = _settings(values)
    cases = _cases(values.get("cases"))
    return Experiment(
        name=config.name,
        description=str(values.get("description") or ""),
        settings=settings,
        cases=cases,
        tables=_tables(values.get("tables"), config.name, cases),
        figures=_figures(values.get("figures")),
        definitions={},
        **{key: _stored_option(key, values.get(key)) for key in STORED_OPTIONS},
        imports=_names("imports", values.get("imports")),
        registered_scores=tuple(_names("registered_scores", values.get("registered_scores"))),
        display_names=_display_names(values.get("display_names")),
    )


def _mapping(what: str, value: Any, allowed_keys: tuple[str, ...] | None = None) -> Settings:
    """Check that a section is a mapping or empty, and return it with its keys as text."""
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise InputError(f"{what} must be lines of `key: value`, not {value!r}.")
    for key in value:
        if allowed_keys is not None and key not in allowed_keys:
            raise unknown(f"key of {what}", key, allowed_keys)
    return {str(key): item for key, item in value.items()}


def _names(what: str, value: Any) -> list[str]:
    return list(NAMES.check(what, value)) if value else []


def _settings(config: Settings) -> Settings:
    settings = without(config, SECTIONS)
    misplaced = [key for key in settings if key in OPTIONS]
    if misplaced:
        key = misplaced[0]
        raise InputError(f"'{key}' is an option of the command line. Pass it as {key}=.")
    return checked(settings, SETTINGS | dict.fromkeys(SECTIONS, NAMES))  # to suggest a section too


def _stored_option(key: str, value: Any) -> Any:
    if not value:
        return value
    if key in LISTS and isinstance(value, str):
        value = [value]
    return OPTIONS[key].check(key, value)


def _cases(section: Any) -> dict[str, Settings]:
    cases = {}
    for name, case in _mapping("cases", section).items():
        cases[name] = checked(_mapping(f"case '{name}'", case))
    return cases or {"": {}}  # without `cases`, there is one, with no name and no settings


def _tables(section: Any, experiment_name: str, cases: dict[str, Settings]) -> dict[str, TableSpec]:
    specs = _mapping("tables", section) or {re.sub(r"\W", "_", experiment_name): None}
    tables = {}
    for name, spec in specs.items():
        if not re.fullmatch(r"\w[\w.-]*", name) or name.lower() in ("runs", "labels"):
            raise InputError(f"a table cannot be called '{name}'. Use a plain file name.")
        spec = _mapping(f"table '{name}'", spec, ("columns", "by", "case"))
        case = None if spec.get("case") is None else str(spec["case"])
        if case is not None and case not in cases:
            raise unknown("case", case, cases)
        columns = _names("columns", spec.get("columns"))
        tables[name] = TableSpec(columns, _names("by", spec.get("by")), case)
    return tables


def _figures(section: Any) -> list[FigureSpec]:
    if not isinstance(section, list | None):
        raise InputError("figures must be a list, such as [partitions].")
    figures = []
    for spec in section or []:
        if isinstance(spec, str):
            spec = {"kind": spec}
        spec = _mapping("a figure", spec, ("kind", "where"))
        where = checked(_mapping("where", spec.get("where")))
        figures.append(FigureSpec(FIGURE.check("figure", spec.get("kind")), where))
    return figures


def _display_names(section: Any) -> dict[str, dict[str, str]]:
    display_names: dict[str, dict[str, str]] = {}
    for key, names in _mapping("display_names", section).items():
        _mapping(f"display_names of {key}", names)  # only to check it: the values keep their types
        kind = TEXT if key == "score" else kind_of(key, SETTINGS)
        display_names[key] = {}
        for value, name in (names or {}).items():
            if kind.accepts(value):
                value = kind.convert(value)  # so that h: 1 is 1.0
            display_names[key][display_key(key, value)] = TEXT.check("a display name", name)
    return display_names


def _apply_override(experiment: Experiment, key: str, value: Any) -> None:
    """Put an override in place of what the experiment, its cases and its figures say."""
    settings = experiment.settings
    was_swept = any(is_sweep(spelling, settings.get(spelling)) for spelling in spellings(key))
    if was_swept and not is_sweep(key, value) and key not in LISTS:
        value = [value]  # a sweep of one value keeps its column in the tables
    experiment.settings = overlaid(settings, {key: value})
    for case in experiment.cases.values():
        for replaced in replaced_by(key, case.get("kernel")):
            case.pop(replaced, None)
    for figure in experiment.figures:  # what the user sweeps is drawn
        figure.where = without(figure.where, [key])


def _definitions(
    configs: Configs, group: str, experiment: Experiment, inline: Settings
) -> dict[str, Settings]:
    """Return the definition of each dataset, or each algorithm, that the experiment names."""
    definitions = {}
    for case in experiment.cases.values():
        for name in values_of(group, (experiment.settings | case)[group]):
            place = f"{group} '{name}'"
            written_inline = _mapping(place, inline[name]) if name in inline else None
            definitions[name] = definition(configs, group, name, written_inline)
            with _errors_in(place):
                defaults_of(group, definitions[name])  # which checks them
    return definitions
