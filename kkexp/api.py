"""The command line's work, from Python."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from kkexp.config.configs import Configs
from kkexp.config.overrides import parse
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.flows import products
from kkexp.flows.published import check_published
from kkexp.reporting.results import FILE_OPTIONS
from kkexp.store.folder import Folder
from kkexp.store.stored import StoredFolder

if TYPE_CHECKING:
    from kkexp.clustering.model import Model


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
    parsed.forbid("kkexp.run", "published")
    out = parsed.path("out")
    if out is None:
        parsed.forbid("kkexp.run", *FILE_OPTIONS)
    name = parsed.options.get("experiment", "bandwidth")
    (plan,) = products.plan(_configs(config_dir), [name], parsed)
    folder = products.folder_for(plan, out) if out else None
    result = products.run(plan, parsed.options, shlex.join(["kkexp", *overrides]), folder)
    product = products.product_of(plan.experiment)
    frames = {name: table.frame for name, table in product.tables_of(result).items()}
    return Frames(product.runs_of(result), frames)


def check(*overrides: str, config_dir: str | Path | None = None) -> pd.DataFrame:
    """Recompute and compare, as `kkexp check` does.

    Returns a row for each published number: table, row, column, published, got and matches.
    """
    comparisons, _ = check_published(_configs(config_dir), parse(overrides))
    rows = []
    for comparison in comparisons:
        number = comparison.published
        place = [number.table, number.row, number.column]
        rows.append([*place, number.value, comparison.got, comparison.matches])
    return pd.DataFrame(rows, columns=["table", "row", "column", "published", "got", "matches"])


def cluster(table: pd.DataFrame | str | Path, *overrides: str) -> "Model":
    """Cluster a DataFrame or a file, as `kkexp cluster FILE OVERRIDE ...` does.

    It writes nothing unless given `out=`. That folder then also keeps a DataFrame, as table.csv.
    """
    from kkexp.clustering import product
    from kkexp.clustering.model import Model
    from kkexp.clustering.recipe import recipe

    if not isinstance(table, pd.DataFrame | str | os.PathLike):
        raise InputError(f"cannot cluster a {type(table).__name__}. Give a DataFrame or a path.")
    parsed = parse(overrides)
    out = parsed.path("out")
    if out is None:
        parsed.forbid("kkexp.cluster", *FILE_OPTIONS)
    file = str(Path(out or "", "table.csv") if isinstance(table, pd.DataFrame) else table)
    config, parsed = recipe(file, parsed)
    (plan,) = products.plan(Configs(), [config], parsed)
    command = shlex.join(["kkexp", "cluster", file, *overrides])
    if not isinstance(table, pd.DataFrame):
        folder = products.folder_for(plan, out) if out else None
        return Model(products.run(plan, parsed.options, command, folder), table)

    result = product.compute_frame(plan, table, parsed.options, command)
    model = Model(result, table)
    if out:
        result.records["labels"]["line"] += 1  # under table.csv's header
        result.findings["typical"]["lines"] = [n + 1 for n in result.findings["typical"]["lines"]]
        result.attached["table.csv"] = table.to_csv(index=False, lineterminator="\n").encode()
    product.present(result, lambda: plan, parsed.options, Folder(out) if out else None)
    return model


def load(folder: str | Path) -> "Model":
    """Reopen the model in a folder that `cluster` wrote."""
    from kkexp.clustering.folder import read, read_model
    from kkexp.clustering.model import Model

    stored = StoredFolder(user_path(folder))
    read_model(stored)  # refuses a folder that has none
    return Model(read(stored))


def _configs(config_dir: str | Path | None) -> Configs:
    return Configs([config_dir] if config_dir else [])
