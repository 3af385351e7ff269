"""All that kkexp knows of earlier formats. It gives a stored folder today's form, in memory.

Format 3: a clustering was stored as an experiment, with an experiment's config and runs.
Format 2: also, the manifest had no hash of itself, and no record of how an experiment read its
    files. A DataFrame was kept as pandas wrote it.
Format 1: also, the manifest listed no cells and no data files, and a clustering had no model.

A clustering of any of these was chosen by a rule that is gone.
"""

import csv
import io
import json
import logging
import os
import re
from ast import literal_eval
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kkexp.config.configs import Config, Configs
from kkexp.config.settings import (
    BANDWIDTH,
    BRANCHES,
    LISTS,
    METHOD,
    SETTINGS,
    Settings,
    is_sweep,
    overlaid,
    values_of,
    without,
)
from kkexp.errors import InputError, unknown
from kkexp.files import npz
from kkexp.render.records import from_csv, to_csv
from kkexp.store.differences import Difference
from kkexp.store.manifest import FORMAT, OWN_HASH, Json

if TYPE_CHECKING:
    from kkexp.store.stored import StoredFolder

log = logging.getLogger("kkexp")


def _format_of(stored: "StoredFolder") -> int:
    return int(stored.written_manifest["format"])


def _written_records(stored: "StoredFolder", name: str) -> pd.DataFrame:
    return from_csv(stored.as_written(name))


def _written_findings(stored: "StoredFolder") -> Json:
    return dict(json.loads(stored.as_written("findings.json")))


# The manifest


def has_own_hash(facts: Json) -> bool:
    """Say whether a manifest must agree with a hash of itself."""
    return facts["format"] >= 3 or OWN_HASH in facts


def manifest(stored: "StoredFolder") -> Json:
    """Return a folder's manifest in today's form."""
    if _format_of(stored) == FORMAT:
        return stored.written_manifest
    facts: Json = stored.written_manifest | {"format": FORMAT}
    if stored.is_clustering:
        if not _hashed_its_whole_table(stored):
            facts["data_hashes"] = []
        if "table.csv" in stored:  # format 2 did not list it as the data
            facts["inputs"] = [{"path": "./table.csv", "sha256": facts["files"]["table.csv"]}]
        return facts | {"cells": [], "rule_is_withdrawn": True}
    if _format_of(stored) == 1:
        return facts | {"cells": _cells_from_runs(stored)}

    inputs = []
    for file in facts["inputs"]:
        readings = {key: _reading(old) for key, old in file.get("readings", {}).items()}
        inputs.append(file | {"readings": readings})
    return facts | {"inputs": inputs}


def _hashed_its_whole_table(stored: "StoredFolder") -> bool:
    """Format 1 hashed a clustering's sample, and format 2 its rows in the order of its search."""
    if _format_of(stored) == 1:
        sample = stored.config.values.get("sample")
        return not sample or sample >= len(_written_records(stored, "labels.csv"))
    return _format_of(stored) == 3


def _cells_from_runs(stored: "StoredFolder") -> list[Json]:
    """Return the cells of format 1. A failed one is known only by its message."""
    facts, config = stored.written_manifest, stored.config.values
    cases = config.get("cases") or {"": {}}
    digests = {entry["dataset"]: entry["sha256"] for entry in facts["data_hashes"]}
    cells = []
    for _, run in _written_records(stored, "runs.csv").drop_duplicates("cell").iterrows():
        settings = _settings_of_run(run)
        n_points = settings.get("dataset.n_samples") or 0
        cell = {
            "settings": settings,
            "cases": [name for name in cases if _is_of_case(settings, config, cases[name])],
            "n_points": min(n_points, settings.get("sample") or n_points),
            "n_classes": int(run["classes"] or 0),
            "data_digest": digests[settings["dataset"]],
        }
        cells.append(cell)
    unknown_cell = {"settings": {}, "n_points": 0, "n_classes": 0, "data_digest": ""}
    for message in facts["failures"]:
        cells.append(unknown_cell | {"cases": list(cases), "error": message})
    return cells


def _settings_of_run(run: pd.Series) -> Settings:
    """Return the settings in a row of runs.csv, which stand between `cell` and `classes`."""
    keys = run.index[1 : run.index.get_loc("classes")]
    return {key: _setting_from_text(key, run[key]) for key in keys if run[key]}


def _setting_from_text(key: str, text: str) -> Any:
    if key in LISTS:
        return tuple(text.split(","))
    kind = SETTINGS.get(key)
    if kind and kind.accepts(text):
        return kind.convert(text)
    value = text
    with suppress(ValueError, SyntaxError):
        value = literal_eval(text)
    if kind and kind.accepts(value):
        return kind.convert(value)
    return value


def _is_of_case(settings: Settings, config: Settings, case: Settings) -> bool:
    """Say whether a cell has, for each setting, one of the values that the case gives it."""
    wanted: Settings = {"scale": "none", "poly_features": 1}
    for group in ("algorithm", "dataset"):
        wanted = overlaid(wanted, _defaults(group, config[f"{group}s"][settings[group]]))
    wanted = overlaid(overlaid(wanted, config), case or {})
    for key, values in wanted.items():
        if key in settings and values is not None:
            allowed = [_basename_if_path(key, value) for value in values_of(key, values)]
            if _basename_if_path(key, settings[key]) not in allowed:
                return False
    return True


def _defaults(group: str, definition: Settings) -> Settings:
    """Return a dataset's or an algorithm's definition as settings: `path` is `dataset.path`."""
    values = without(definition, ["function", "description"])
    return {key if key in SETTINGS else f"{group}.{key}": value for key, value in values.items()}


def _basename_if_path(key: str, value: Any) -> Any:
    return os.path.basename(value) if key == "dataset.path" else value


def _reading(old: Json) -> Json:
    """Return the record of a reading, with no cell of a column that was not used."""
    described = old.get("described", dict.fromkeys(old["categories"], "text"))
    unused = old["columns_left_out"].keys() - described
    warnings = []
    for warning in old["doubts"]:
        if warning["code"] == "alike":
            continue
        if warning.get("column") not in unused:
            warnings.append(warning)
        elif "cell" not in warning:
            warnings.append(without(warning, ["example"]))

    form = dict(old["form"])
    orders = form.get("orders", {})
    form["orders"] = {name: levels for name, levels in orders.items() if name not in unused}
    if re.fullmatch("'.+'", form.get("sep") or ""):
        form["sep"] = literal_eval(form["sep"])
    reasons = {name: reason["code"] for name, reason in old["columns_left_out"].items()}
    changed = {"form": form, "described": described, "columns_left_out": reasons}
    return without(old, ["version", "categories", "doubts"]) | changed | {"warnings": warnings}


# A clustering's config

EXPERIMENT_DEFAULTS = {"seeds": 10, "scale": "none", "missing": "error"}
METHOD_DEFAULTS: dict[str, Settings] = {
    "kernel_kmeans": {"kernel": "gaussian", "cut": "none", "h": 1.0, "max_iter": 60},
    "kmeans": {"max_iter": 100},
}
SEARCH_DEFAULTS = {"init": "k-means++", "solver": "lloyd", "sample": None}
"""What a clustering got as an experiment, wherever its config was silent."""

EXPERIMENT_SECTIONS = (
    *("dataset", "datasets", "algorithm", "algorithms", "cases", "tables", "figures"),
    *("display_names", "best_of", "score"),
)

SCORE_COLUMN = re.compile(r"(?!time)\w+_(min|median|max|mean|std|selected)(:\d+)?")
"""The columns of an experiment's table that choice.csv can have."""


def flat_config(config: Config, configs: Configs) -> Config:
    """Return a clustering's config as plain settings, if it is written as an experiment's.

    That is so of every stored one up to format 3, and of users' own from that time.
    """
    values = config.values
    if not config.is_clustering or "dataset" not in values:
        return config
    own = overlaid(without(values, EXPERIMENT_SECTIONS), _merged_cases(config))
    for key in own.keys() & {"seeds", "first_seed"}:  # which could be swept
        own[key] = values_of(key, own[key])[0]
    if set(values_of("algorithm", values.get("algorithm"))) == {"kmeans", "kernel_kmeans"}:
        values = values | {"algorithm": "kernel_kmeans"}
        own["kernel"] = [*values_of("kernel", own.get("kernel", "gaussian")), "linear"]
    algorithm = _definition(configs, "algorithm", values)
    dataset = _definition(configs, "dataset", values)
    function = algorithm["function"]
    method = overlaid(METHOD_DEFAULTS.get(function, {}), _defaults("algorithm", algorithm))
    settings = overlaid(EXPERIMENT_DEFAULTS | _defaults("dataset", dataset), own)

    leaves_method_open = (
        function == "kernel_kmeans"
        and values_of("h", overlaid(method, settings).get("h")) == ["auto"]
        and own.keys().isdisjoint(METHOD.keys() - {"k", "h"})
    )
    if not leaves_method_open:
        settings = overlaid(SEARCH_DEFAULTS | method, settings)
        settings = overlaid(settings, _chosen_settings(config))
        if "polynomial" not in values_of("kernel", settings.get("kernel")):
            settings = without(settings, ["degree", "coef0"])
    if function != "kernel_kmeans":
        settings = without(settings, ["kernel", "cut", "h"]) | {"algorithm": function}

    tables = list((values.get("tables") or {}).values())
    columns = (tables[0] or {}).get("columns", []) if tables else []
    if score_columns := [name for name in columns if SCORE_COLUMN.fullmatch(name)]:
        settings["columns"] = score_columns
    return replace(config, values=settings)


def _definition(configs: Configs, group: str, config: Settings) -> Settings:
    """Return the definition of a config's one dataset or algorithm."""
    name, *others = values_of(group, config.get(group, "kernel_kmeans"))
    if others:
        raise InputError(f"`cluster: true` takes one {group}. Leave out {', '.join(others)}.")
    inline = config.get(f"{group}s") or {}
    files = configs.files(group)
    if name in inline:
        return {"function": name, **inline[name]}
    if name not in files:
        raise unknown(group, name, files)
    return {"function": name} | configs.read(files[name], group)


def _merged_cases(config: Config) -> Settings:
    """Return every value that a config's cases give to each setting."""
    merged: dict[str, list[Any]] = {}
    for case in (config.values.get("cases") or {}).values():
        for key, values in (case or {}).items():
            known = merged.setdefault(key, [])
            known += [value for value in values_of(key, values) if value not in known]
    if merged:
        log.warning("`cluster` has no cases, so all values of those in %s are tried", config.file)
    return {key: values if len(values) > 1 else values[0] for key, values in merged.items()}


def _chosen_settings(config: Config) -> Settings:
    """Return the settings that give the labels of a folder of format 1, for its own config."""
    folder = config.file.parent
    if config.values.get("format") != 1 or not (folder / "choice.csv").exists():
        return {}
    try:
        choice, runs, clusters = (
            from_csv((folder / name).read_bytes())
            for name in ("choice.csv", "runs.csv", "clusters.csv")
        )
        number = choice["chosen"].tolist().index("chosen")
        settings = _settings_of_run(runs[runs["cell"] == str(number)].iloc[0])
    except (OSError, ValueError, LookupError) as error:
        raise InputError(
            f"{folder} is damaged: choice.csv and runs.csv do not tell the chosen cell. "
            "Restore the folder from a copy."
        ) from error
    spelling = "gamma" if "gamma" in config.values else "h"  # runs.csv has both
    keys = METHOD.keys() - BANDWIDTH | {spelling}
    chosen = {key: value for key, value in settings.items() if key in keys}
    return chosen | {"features": list(clusters.columns.drop(["cluster", "size"]))}


# A clustering's files

CANDIDATE_RUN_COLUMNS = (
    *("cell", "k", "seed", "objective", "ari", "nmi", "acc", "purity", "calinski_harabasz"),
    *("silhouette", "iterations", "converged", "clusters", "selected"),
)

JSON_NUL = rb"\u0000"
"""Format 2 kept the NULs with which fixed-width exports pad a category. The reader drops them."""

ZEROS_OF_TIME = re.compile(r" 00:00:00$|(?<=:\d\d\.\d{3})000$")
"""pandas leaves these out of a column of whole days or of whole milliseconds."""


def content(stored: "StoredFolder", name: str) -> bytes:
    """Return one of a folder's files in today's form."""
    written = stored.as_written(name)
    if _format_of(stored) == FORMAT or not stored.is_clustering:
        return written
    if name == "findings.json":
        return json.dumps(_findings(stored)).encode().replace(JSON_NUL, b"")
    if name == "runs.csv":
        return to_csv(_runs_of_candidates(stored)).encode()
    if name == "k.csv" and _format_of(stored) > 1:  # only format 1 filled this column
        return to_csv(from_csv(written).drop(columns="contrast")).encode()
    if name == "table.csv" and _format_of(stored) == 2:
        return _table_of_dataframe(stored)
    if name == "clusters.csv":
        return written.replace(b"\0", b"")
    if name == "model.npz":
        arrays = dict(np.load(io.BytesIO(written)))
        arrays["preparation"] = np.array(arrays["preparation"].item().replace(JSON_NUL, b""))
        return npz(arrays, compressed=False)
    return written


def _runs_of_candidates(stored: "StoredFolder") -> pd.DataFrame:
    """Return runs.csv without the runs of the chapter's tables, and without invented values."""
    runs = _written_records(stored, "runs.csv")
    n_candidates = len(_written_records(stored, "choice.csv"))
    runs = runs[runs["cell"].astype(int) < n_candidates].filter(CANDIDATE_RUN_COLUMNS)
    if (runs["objective"] == "").all():  # the default rule's candidates have no seeds
        runs = runs.drop(columns="seed")
    filled = [name for name in runs if name == "ari" or (runs[name] != "").any()]
    return runs[filled].rename(columns={"cell": "candidate"})


def _findings(stored: "StoredFolder") -> Json:
    """Return findings.json, without the IDs that it quoted. An edited CSV file is done without."""
    findings = _written_findings(stored)
    reading, typical = _reading(findings["reading"]), findings["typical"]
    features = {name: typical["columns"][name] for name in reading["features"]}
    findings |= {"reading": reading, "typical": typical | {"columns": features}}
    findings["repeat"] = ""  # its command would now choose by today's rule
    if _format_of(stored) == 3:
        findings["too_few_rows"] = findings["k"] == 1 and not findings["runner_up"]

    if "row_names" not in reading:
        with suppress(InputError):
            not_names = ("line", "cluster", "unusual", reading["label"])
            columns = _written_records(stored, "labels.csv").columns
            names = [name.removesuffix(" (file)") for name in columns if name not in not_names]
            reading["row_names"] = [name for name in names if name != reading["label"]]
    if "objective.csv" in stored:
        with suppress(InputError):
            findings["comparison"] = _comparison(stored)
    if reading["form"]["kind"] == "frame" and _format_of(stored) == 2:
        _restate_for_table_file(findings)
    return findings


def _comparison(stored: "StoredFolder") -> Json:
    """Return the row of objective.csv that got the verdict. Its cell had the case "judged"."""
    cells = [cell for cell in stored.written_manifest["cells"] if not cell["error"]]
    cases_by_row = [cell["cases"] for cell in cells if "like" in cell["cases"]]
    position = ["judged" in cases for cases in cases_by_row].index(True)
    row = _written_records(stored, "objective.csv").iloc[position]
    is_chosen = "choice" in cases_by_row[position]
    method = " ".join(f"{key}={row[key]}" for key in ("kernel", "cut", "h") if row.get(key))
    return {
        "method": "" if is_chosen else method,
        "ari": float(row["ari_selected"] or "nan"),
        "verdict": row["verdict"] or None,
        "is_chosen": is_chosen,
    }


def _restate_for_table_file(findings: Json) -> None:
    """Make findings of format 2, which describe a DataFrame in memory, describe its table.csv."""
    reading = findings["reading"]
    findings["typical"]["lines"] = [row + 1 for row in findings["typical"]["lines"]]
    for cluster in findings["clusters"]:
        for trait in cluster["traits"]:
            if trait["level"] == "category" and trait["column"] in reading["described"]:
                trait["value"] = ZEROS_OF_TIME.sub("", trait["value"].strip())


def _table_of_dataframe(stored: "StoredFolder") -> bytes:
    """Return a table.csv that pandas wrote, with the DataFrame's own names and all its digits."""
    findings = _written_findings(stored)
    reading = findings["reading"]
    n_rows = reading["n_rows"] + sum(map(len, reading["rows_left_out"].values()))
    rows = list(csv.reader(io.StringIO(stored.as_written("table.csv").decode())))
    header_rows, data_rows = rows[:-n_rows], rows[-n_rows:]  # a header for each level of names
    headings = [" ".join(levels) for levels in zip(*header_rows, strict=True)]
    known_names = {*reading["features"], *reading["columns_left_out"], reading["label"]}
    names = [_name_of_heading(heading, known_names) for heading in headings]
    table = pd.DataFrame(data_rows, columns=names, dtype=object)

    for name, kind in reading["features"].items():
        if kind != "number" or name not in table:
            continue
        with suppress(ValueError):  # then the DataFrame had these numbers as text too
            numbers = np.array([float(cell or "nan") for cell in table[name]])
            quoted = [value for value in findings["typical"]["columns"][name] if value is not None]
            if not np.isin(quoted, numbers).all():  # a float32 was written with 7 digits
                table[name] = numbers.astype(np.float32).astype(float)
    return str(table.to_csv(index=False, lineterminator="\n")).encode()


def _name_of_heading(heading: str, known_names: Collection[str]) -> str:
    """Undo what pandas does to a name in a CSV file: it blanks None, and brackets a tuple."""
    if not heading:
        return next((name for name in ("None", "nan", "<NA>", "NaT") if name in known_names), "")
    if heading.startswith("(") and heading not in known_names:
        with suppress(ValueError, SyntaxError, TypeError):
            heading = " ".join(map(str, literal_eval(heading)))
    return heading


# Withdrawn numbers

SCORES_OF_TWO_CLUSTERS = ("silhouette", "calinski_harabasz")
"""A run that finds one cluster lacks these."""


@dataclass(frozen=True)
class Withdrawal:
    """Numbers that experiments stored, and that kkexp no longer gives because they misled."""

    last_format: int  # the last one that stored them
    file: str  # a name, or a pattern such as *.csv
    numbers: str  # which they are, for the user
    is_in: Callable[["StoredFolder"], bool]
    columns: tuple[str, ...] = ("*",)  # patterns too
    only_blanks: bool = False  # whether they are just the numbers that are now left blank

    def covers(self, difference: Difference) -> bool:
        """Say whether a difference is in these numbers."""
        if self.only_blanks and difference.second != "":
            return False
        is_in_columns = any(fnmatchcase(difference.column, column) for column in self.columns)
        return is_in_columns and fnmatchcase(difference.table, self.file)


def _listed(stored: "StoredFolder", option: str) -> list[str]:
    names = stored.config.values.get(option) or []
    return [names] if isinstance(names, str) else list(names)


def _some_cell_lacks(stored: "StoredFolder", key: str) -> bool:
    return any(cell.settings.get(key) is None for cell in stored.manifest.cells if not cell.error)


def _sums_up_methods_with_other_settings(stored: "StoredFolder") -> bool:
    summed_up = {*_listed(stored, "pool"), *_listed(stored, "best")}
    if summed_up.isdisjoint([*BRANCHES, "solver"]):
        return False
    swept = [key for key, value in stored.config.values.items() if is_sweep(key, value)]
    used = {key for cell in stored.manifest.cells for key in cell.settings}
    return any(_some_cell_lacks(stored, key) for key in used.intersection(swept) - summed_up)


def _has_a_method_without_the_pivots_setting(stored: "StoredFolder") -> bool:
    return any(_some_cell_lacks(stored, key) for key in _listed(stored, "pivot"))


def _has_a_score_of_only_some_runs(stored: "StoredFolder") -> bool:
    runs = _written_records(stored, "runs.csv")
    is_blank = runs.filter(SCORES_OF_TWO_CLUSTERS) == ""
    return bool((is_blank.groupby(runs["cell"]).nunique() > 1).any(axis=None))


def _pivots_such_a_score(stored: "StoredFolder") -> bool:
    is_pivoted = not set(SCORES_OF_TWO_CLUSTERS).isdisjoint(_listed(stored, "score"))
    return is_pivoted and _has_a_score_of_only_some_runs(stored)


def _clusters_by_several_algorithms_or_seeds(stored: "StoredFolder") -> bool:
    cells = [cell["settings"] for cell in stored.written_manifest.get("cells", ())]
    keys = ("algorithm", "seeds", "first_seed")
    is_swept = len({tuple(cell.get(key) for key in keys) for cell in cells}) > 1
    return stored.is_clustering and is_swept


WITHDRAWN = (
    Withdrawal(
        last_format=3,
        file="runs.csv",
        numbers="the runs of a clustering that swept algorithm=, seeds= or first_seed=",
        is_in=_clusters_by_several_algorithms_or_seeds,
    ),
    Withdrawal(
        last_format=3,
        file="pivot.csv",
        numbers="the means and ranks of objectives of different data or kernels",
        is_in=lambda stored: "objective" in _listed(stored, "score"),
        only_blanks=True,
    ),
    Withdrawal(
        last_format=2,
        file="pivot.csv",
        numbers="the rows in which pool= or best= left out a method for lacking a setting",
        is_in=_sums_up_methods_with_other_settings,
    ),
    Withdrawal(
        last_format=3,
        file="pivot.csv",
        numbers="the rows, means and ranks that gave one method's result to every column",
        is_in=_has_a_method_without_the_pivots_setting,
    ),
    Withdrawal(
        last_format=3,
        file="*.csv",
        numbers="the statistics of a score that only some of a cell's runs have",
        is_in=_has_a_score_of_only_some_runs,
        columns=("silhouette_*", "calinski_harabasz_*"),
        only_blanks=True,
    ),
    Withdrawal(
        last_format=3,
        file="pivot.csv",
        numbers="the means and ranks of a score that only some of a cell's runs have",
        is_in=_pivots_such_a_score,
    ),
)
"""A stored folder may differ from today's result in these, and in nothing else."""


def withdrawals(stored: "StoredFolder") -> list[Withdrawal]:
    """Return the withdrawals that bear on a folder."""
    of_its_time = [item for item in WITHDRAWN if _format_of(stored) <= item.last_format]
    return [item for item in of_its_time if item.is_in(stored)]
