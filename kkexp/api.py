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
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.flows import products
from kkexp.runner.paper.check import check_published
from kkexp.runner.tables.results import FILE_OPTIONS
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

    Parameters
    ----------
    *overrides : str
        Settings as they are typed, such as `"h=0.5,1.0"` or `"dataset.noise=0.1"`.
    config_dir : path, optional
        A folder of your own configs, as `--config-dir` gives.
    **keywords
        Settings as Python values, such as `h=[0.5, 1.0]`. They outrank the words.

    Returns
    -------
    runs : DataFrame
        A row for each run, with its settings.
    tables : dict of DataFrame
        Each of the experiment's tables, by name.

    Examples
    --------
    >>> import kkexp
    >>> runs, tables = kkexp.run(h=[0.5, 1.0], seeds=3)
    >>> len(runs), tables["bandwidth"]["h"].tolist()
    (6, [0.5, 1.0])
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
    """Recompute published numbers and compare them, as `kkexp check` does.

    Parameters
    ----------
    *overrides, config_dir, **keywords
        As in `run`. `published=` names a file of numbers, in place of the chapter's.

    Returns
    -------
    DataFrame
        A row for each number: `table`, `row`, `column`, `published`, `got`, `matches` and
        `verdict`, which is "matches", "differs" or "undecided".

    Examples
    --------
    >>> import kkexp
    >>> bool(kkexp.check()["matches"].all())
    True
    """
    parsed = parse(override_words(overrides, keywords))
    comparisons, _ = check_published(_configs(config_dir), parsed)
    rows = []
    for comparison in comparisons:
        number = comparison.published
        place = [number.table, number.row, number.column]
        verdict = comparison.verdict.name.lower()
        rows.append([*place, number.value, comparison.got, comparison.matches, verdict])
    columns = ["table", "row", "column", "published", "got", "matches", "verdict"]
    return pd.DataFrame(rows, columns=columns)


def cluster(table: Source, *overrides: str, **keywords: Any) -> "Model":
    """Cluster a table, as `kkexp cluster FILE OVERRIDE ...` does.

    Nothing is written without `out=`. That folder keeps a table from memory as table.csv.

    Parameters
    ----------
    table : path, pandas or polars DataFrame, Arrow table or NumPy array
        A row for each thing to cluster. An array's columns are called x1, x2 and so on.
    *overrides : str
        Settings as they are typed, such as `"k=3"`.
    **keywords
        Settings as Python values, such as `k=3` or `exclude=["id"]`. They outrank the words.

    Returns
    -------
    Model
        It has the rows' `labels` and the clusters' `profile`, and can `predict` for new rows.

    Examples
    --------
    >>> import pandas as pd, kkexp
    >>> plants = pd.DataFrame({"height": [1.0, 1.1, 1.3, 9.0, 9.4], "plot": [7, 2, 9, 4, 4]})
    >>> kkexp.cluster(plants, k=2, exclude=["plot"]).labels.tolist()
    [0, 0, 0, 1, 1]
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
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(frame))
        return Model(product.run_frame(plan, frame, parsed), index)
    folder = products.folder_for(plan, out) if out else None
    return Model(products.run(plan, parsed.options, recipe.command(file, words), folder))


def load(folder: str | Path) -> "Model":
    """Reopen the model in a folder that `cluster` wrote. The clustered file is not needed.

    Parameters
    ----------
    folder : path
        What `out=` named.

    Returns
    -------
    Model
        Its `labels` count the data rows from 0, since a folder keeps no DataFrame's index.

    Examples
    --------
    >>> import numpy as np, kkexp
    >>> model = kkexp.cluster(np.array([1.0, 1.1, 1.3, 9.0, 9.4]), k=2, out="heights")
    >>> kkexp.load("heights").predict(np.array([8.8, 1.2])).tolist()
    [1, 0]
    """
    from kkexp.clustering.model import Model

    return Model.of_folder(StoredFolder(user_path(folder)))


def _out(function: str, parsed: Overrides) -> Path | None:
    """Return the folder to write. Without one, refuse the options that only shape its files."""
    out = parsed.path("out")
    unused = [option for option in FILE_OPTIONS if option in parsed.options]
    if out is None and unused:
        raise InputError(
            f"{unused[0]}= has no effect on `{function}` without out=. Give both, or neither."
        )
    return out


def _configs(config_dir: str | Path | None) -> Configs:
    return Configs([config_dir] if config_dir else [])
