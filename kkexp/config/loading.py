"""An experiment from its YAML file: checked, with overrides applied and every name resolved."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from kkexp.config.configs import ENDINGS, ROOT, Configs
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
from kkexp.config.settings import (
    FIGURE,
    FLAG,
    LISTS,
    NAMES,
    OPTIONS,
    SETTINGS,
    TEXT,
    Settings,
    checked,
    is_sweep,
    kind_of,
    values_of,
)
from kkexp.core.kernels import KERNELS
from kkexp.errors import InputError, unknown
from kkexp.files import resolved, user_path
from kkexp.runner import registry

SECTIONS = (
    *(
        one.name
        for one in fields(Experiment)
        if one.name not in ("settings", "definitions", "file")
    ),
    *("datasets", "algorithms", "cells"),
)
"""The keys of a file that are not settings."""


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


def _display_names(section: Any) -> dict[str, dict[str, str]]:
    display_names: dict[str, dict[str, str]] = {}
    for key, names in _mapping("display_names", section).items():
        display_names[key] = {}
        _mapping(f"display_names of {key}", names)
        for value, name in (names or {}).items():
            kind = TEXT if key == "score" else kind_of(key, SETTINGS)
            value = kind.convert(value) if kind.accepts(value) else value  # so that h: 1 is 1.0
            display_names[key][display_key(key, value)] = TEXT.check("a display name", name)
    return display_names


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
    if values.get("format") == CONFIG_FORMAT:
        values = with_paths(values, lambda way: resolved(way, path.parent))
    sections = {key: values.pop(key, None) for key in SECTIONS}
    with _in_file(path):
        if sections["format"] not in (None, *range(1, CONFIG_FORMAT + 1)):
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
        registered_scores = tuple(sections["registered_scores"] or ())
        display_names = _display_names(sections["display_names"])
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
        registered_scores=registered_scores,
        display_names=display_names,
        file=path,
    )
