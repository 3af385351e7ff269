"""The command line's work, from Python."""

import shlex
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from kkexp import job
from kkexp.reporting.clusters import tables_of
from kkexp.runner.configs import Configs
from kkexp.runner.overrides import parse


class Frames(NamedTuple):
    """A row for each run, and each table by name, at full precision."""

    runs: pd.DataFrame
    tables: dict[str, pd.DataFrame]


def run(*overrides: str, config_dir: str | Path | None = None) -> Frames:
    """Run one experiment, as `kkexp OVERRIDE ...` does. Writes nothing unless given `out=`.

    Bad input raises `InputError`. A cell that fails is left out of the result and logged, with
    its error, to the logger "kkexp".
    """
    parsed = parse(overrides)
    options = parsed.options
    parsed.forbid("kkexp.run", "published", *([] if "out" in options else ["figures"]))
    configs = Configs([config_dir] if config_dir else [])
    (plan,) = job.plan(configs, [options.get("experiment", "bandwidth")], parsed)
    folder = job.folders([plan], parsed.path("out"))[0] if "out" in options else None
    command = shlex.join(["kkexp", *overrides])
    result, _ = job.run(plan, {"cache": folder and "default"} | options, folder, command)
    return Frames(result.runs, {name: table.frame for name, table in tables_of(result).items()})


def check(*overrides: str, config_dir: str | Path | None = None) -> pd.DataFrame:
    """Recompute and compare, as `kkexp check` does.

    Returns a row for each published number: table, row, column, published, got and matches.
    """
    comparisons, _ = job.check(Configs([config_dir] if config_dir else []), parse(overrides))
    rows = [[*vars(one.published).values(), one.got, one.matches] for one in comparisons]
    return pd.DataFrame(rows, columns=["table", "row", "column", "published", "got", "matches"])
