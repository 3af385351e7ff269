"""Load an experiment: read its YAML file, check it, apply the overrides and look up its names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kkexp.config import registered
from kkexp.config.configs import ENDINGS, ROOT, Configs, shipped_files
from kkexp.config.experiment import (
    CONFIG_FORMAT,
    STORED_OPTIONS,
    Experiment,
    FigureSpec,
    TableSpec,
    defaults_of,
    display_key,
    with_paths,
)
from kkexp.config.kinds import FLAG, NAMES, TEXT
from kkexp.config.settings import (
    FIGURE,
    LISTS,
    OPTIONS,
    SETTINGS,
    Settings,
    checked,
    is_sweep,
    kind_of,
    overlaid,
    replaced_by,
    spellings,
    values_of,
    without,
)
from kkexp.errors import InputError, unknown
from kkexp.files import resolved, user_path

SECTIONS = (
    *("format", "name", "description", "cases", "tables", "figures", "display_names"),
    *("datasets", "algorithms", "imports", "registered_scores", "cluster"),
    *STORED_OPTIONS,
    "cells",  # which --cfg job prints for the reader, and nothing reads back
)
"""The keys of a file that are not settings."""


def load(configs: Configs, name: str, overrides: Settings) -> Experiment:
    """Read the experiment of this name, or this YAML file, and apply the overrides."""
    is_path = name.endswith(ENDINGS)
    path = user_path(name) if is_path else configs.files("experiment").get(name)
    if path is None:
        raise unknown("experiment", name, configs.files("experiment"))
    config = configs.read(path, "experiment")
    if config.get("format") == CONFIG_FORMAT:
        config = with_paths(config, lambda stored_path: resolved(stored_path, path.parent))
    if is_path:
        name = str(config.get("name") or path.stem)

    with _errors_in(path):
        experiment = _experiment(name, path, config)
    experiment.settings = configs.read(ROOT / "conf" / "config.yaml") | experiment.settings
    for key, value in overrides.items():
        _apply_override(experiment, key, value)
    for group in ("dataset", "algorithm"):
        inline = _mapping(f"{group}s", config.get(f"{group}s"))
        experiment.definitions[group] = _definitions(configs, group, experiment, inline)
    if "dataset.path" in overrides:
        _refuse_one_path_for_several(experiment.definitions["dataset"])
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
    elif name in registered.names(group):
        values = {}
    else:
        error = unknown(group, name, {*files, *registered.names(group)})
        raise InputError(f"{error} For your own, pass its file with --import FILE.py.")
    function = TEXT.check("function", values.get("function", name))
    if function in shipped_files(group):  # a variant inherits what it does not say
        values = overlaid(configs.read(shipped_files(group)[function]), values)
    return {"function": function} | without(values, ["function"])


@contextmanager
def _errors_in(place: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in {place}: {error}") from error


def _experiment(name: str, path: Path, config: Settings) -> Experiment:
    """Check a file's settings and sections. Its definitions are left empty."""
    if config.get("format") not in (None, *range(1, CONFIG_FORMAT + 1)):
        raise InputError(f"format {config['format']} is not known here. Upgrade kkexp.")
    settings = _settings(config)
    cases = _cases(config.get("cases"))
    return Experiment(
        name=name,
        description=str(config.get("description") or ""),
        settings=settings,
        cases=cases,
        tables=_tables(config.get("tables"), name, cases),
        figures=_figures(config.get("figures")),
        definitions={},
        **{key: _stored_option(key, config.get(key)) for key in STORED_OPTIONS},
        cluster=FLAG.check("cluster", config.get("cluster") or False),
        format=config.get("format"),
        file=path,
        imports=_names("imports", config.get("imports")),
        registered_scores=tuple(_names("registered_scores", config.get("registered_scores"))),
        display_names=_display_names(config.get("display_names")),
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
