"""The command line's work, from Python.

An override is a word, as in `"k=2,3"`, or a keyword, as in `k=[2, 3]`. Bad input raises
`InputError`. Notes and warnings go to the logger "kkexp", whose warnings Python prints by default.
"""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from kkexp.config.configs import Configs
from kkexp.config.keywords import override_words
from kkexp.config.overrides import Overrides, parse
from kkexp.data.read.frames import as_frame
from kkexp.data.read.source import Source
from kkexp.files import user_path
from kkexp.flows import products
from kkexp.flows.published import check_published
from kkexp.reporting.results import FILE_OPTIONS
from kkexp.store.stored import StoredFolder

if TYPE_CHECKING:
    from kkexp.clustering.model import Model


class Frames(NamedTuple):
    """A row for each run, and each table by name, at full precision."""

    runs: pd.DataFrame
    tables: dict[str, pd.DataFrame]


def run(*overrides: str, config_dir: str | Path | None = None, **keywords: Any) -> Frames:
    """Run one experiment, as `kkexp OVERRIDE ...` does. Writes nothing unless given `out=`.

    A cell that fails is left out of the result, and logged with its error.
    """
    words = override_words(overrides, keywords)
    parsed = parse(words)
    parsed.forbid("kkexp.run", "published")
    out = _out("kkexp.run", parsed)
    name = parsed.options.get("experiment", "bandwidth")
    (plan,) = products.plan(_configs(config_dir), [name], parsed)
    folder = products.folder_for(plan, out) if out else None
    flags = ["--config-dir", str(config_dir)] if config_dir else []
    result = products.run(plan, parsed.options, shlex.join(["kkexp", *flags, *words]), folder)
    product = products.product_of(plan.experiment)
    frames = {name: table.frame for name, table in product.tables_of(result).items()}
    return Frames(product.runs_of(result), frames)


def check(*overrides: str, config_dir: str | Path | None = None, **keywords: Any) -> pd.DataFrame:
    """Recompute and compare, as `kkexp check` does.

    Returns a row for each published number: table, row, column, published, got and matches.
    """
    parsed = parse(override_words(overrides, keywords))
    comparisons, _ = check_published(_configs(config_dir), parsed)
    rows = []
    for comparison in comparisons:
        number = comparison.published
        place = [number.table, number.row, number.column]
        rows.append([*place, number.value, comparison.got, comparison.matches])
    return pd.DataFrame(rows, columns=["table", "row", "column", "published", "got", "matches"])


def cluster(table: Source, *overrides: str, **keywords: Any) -> "Model":
    """Cluster a table, as `kkexp cluster FILE OVERRIDE ...` does.

    The table is a path, a pandas or polars DataFrame, an Arrow table or a NumPy array. Nothing is
    written without `out=`. That folder keeps a table from memory as table.csv.
    """
    from kkexp.clustering import product, recipe
    from kkexp.clustering.model import Model

    frame = as_frame(table)
    words = override_words(overrides, keywords)
    parsed = parse(words)
    out = _out("kkexp.cluster", parsed)
    file = os.fspath(table) if frame is None else recipe.file_of_frame(out)
    config, parsed = recipe.recipe(file, parsed)
    (plan,) = products.plan(Configs(), [config], parsed)
    if frame is not None:
        return Model(product.run_frame(plan, frame, parsed), frame.index)
    folder = products.folder_for(plan, out) if out else None
    return Model(products.run(plan, parsed.options, recipe.command(file, words), folder))


def load(folder: str | Path) -> "Model":
    """Reopen the model in a folder that `cluster` wrote."""
    from kkexp.clustering.model import Model

    return Model.of_folder(StoredFolder(user_path(folder)))


def _out(function: str, parsed: Overrides) -> Path | None:
    """Return the folder to write. Without one, refuse the options that only shape its files."""
    out = parsed.path("out")
    if out is None:
        parsed.forbid(function, *FILE_OPTIONS)
    return out


def _configs(config_dir: str | Path | None) -> Configs:
    return Configs([config_dir] if config_dir else [])
