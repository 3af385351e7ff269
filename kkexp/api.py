"""The command line's work, from Python."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from kkexp.clustering import flow as clustering
from kkexp.clustering.public import Model, with_model
from kkexp.config.configs import Configs
from kkexp.config.overrides import parse
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.flows import job, present
from kkexp.reporting.clusters import tables_of
from kkexp.store.folder import Folder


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
    parsed.forbid("kkexp.run", "published", *([] if "out" in options else present.FILES))
    configs = Configs([config_dir] if config_dir else [])
    (plan,) = job.plan(configs, [options.get("experiment", "bandwidth")], parsed)
    folder = job.folders([plan], parsed.path("out"))[0] if "out" in options else None
    command = shlex.join(["kkexp", *overrides])
    result = job.compute(plan, {"cache": folder and "default"} | options, command)
    present.present(result, options, folder, plan)
    return Frames(result.runs, {name: table.frame for name, table in tables_of(result).items()})


def check(*overrides: str, config_dir: str | Path | None = None) -> pd.DataFrame:
    """Recompute and compare, as `kkexp check` does.

    Returns a row for each published number: table, row, column, published, got and matches.
    """
    comparisons, _ = job.check(Configs([config_dir] if config_dir else []), parse(overrides))
    rows = [[*vars(one.published).values(), one.got, one.matches] for one in comparisons]
    return pd.DataFrame(rows, columns=["table", "row", "column", "published", "got", "matches"])


def cluster(table: pd.DataFrame | str | Path, *overrides: str) -> Model:
    """Cluster a DataFrame or a file, as `kkexp cluster FILE OVERRIDE ...` does.

    It writes nothing unless given `out=`. That folder then also keeps a DataFrame, as table.csv.
    """
    parsed, frame = parse(overrides), table if isinstance(table, pd.DataFrame) else None
    if frame is None and not isinstance(table, str | os.PathLike):
        raise InputError(f"cannot cluster a {type(table).__name__}. Give a DataFrame or a path.")
    parsed.forbid("kkexp.cluster", *([] if (out := parsed.path("out")) else present.FILES))
    file = str(table if frame is None else Path(out or "", "table.csv"))
    (plan,) = job.plan(Configs(), *clustering.recipe(file, parsed))
    folder = None if out is None else job.folders([plan], out)[0] if frame is None else Folder(out)
    command = shlex.join(["kkexp", "cluster", file, *overrides])
    result = job.compute(plan, {"cache": folder and "default"} | parsed.options, command, frame)
    model = Model(result, table)
    if frame is not None and folder:
        result.records["labels"]["line"] += 1  # under table.csv's header
        result.attached["table.csv"] = frame.to_csv(index=False, lineterminator="\n").encode()
    present.present(result, parsed.options, folder, plan)
    return model


def load(folder: str | Path) -> Model:
    """Reopen the model in a folder that `cluster` wrote."""
    return Model(with_model(user_path(folder)))
