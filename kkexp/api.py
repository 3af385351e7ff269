"""The command line's work, from Python.

An override is a word, as in `"k=2,3"`, or a keyword, as in `k=[2, 3]`. Bad input raises
`InputError`. Notes and warnings go to the logger "kkexp", whose warnings Python prints by default.
Each function imports the application that it needs, and not the other.
"""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from kkexp.config.configs import Config, Configs
from kkexp.config.overrides import Overrides, parse
from kkexp.config.settings import FILE_OPTIONS
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.render.records import as_typed
from kkexp.store.folder import Folder

if TYPE_CHECKING:
    from kkexp.clustering.model import Model
    from kkexp.data.read.source import Source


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
    parsed = parse(overrides, keywords)
    parsed.forbid("kkexp.run", "published")
    out = _out("kkexp.run", parsed)
    configs = Configs([config_dir] if config_dir else [])
    config = configs.experiment(parsed.options.experiment or "bandwidth")
    flags = ["--config-dir", str(config_dir)] if config_dir else []
    command = shlex.join(["kkexp", *flags, *parsed.words()])
    if config.is_clustering:
        return _run_clustering(config, configs, parsed, command)

    from kkexp.runner.run import folder_for, plan_experiments, run_experiment
    from kkexp.runner.tables.build import tables_of

    (plan,) = plan_experiments(configs, [config], parsed)
    result = run_experiment(plan, parsed.options, command, folder_for(plan, out) if out else None)
    return Frames(result.runs, {name: table.frame for name, table in tables_of(result).items()})


def _run_clustering(config: Config, configs: Configs, parsed: Overrides, command: str) -> Frames:
    from kkexp.cluster_command import cluster_file
    from kkexp.clustering.folder import present
    from kkexp.clustering.options import options_of_config
    from kkexp.store.upgrade import flat_config

    options = options_of_config(flat_config(config, configs), parsed)
    folder = Folder(parsed.options.out) if parsed.options.out else None
    model = cluster_file(options, parsed.options, command, folder, config)
    present(model, parsed.options, folder)
    tables = {name: as_typed(frame) for name, frame in model.tables.items()}
    return Frames(tables.pop("runs"), tables)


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
        `verdict`, which is "matches", "differs" or "undecided". `percent` is how far ours is above
        the published number. For a record, `record` is "beaten", "equalled" or "missed".

    Examples
    --------
    >>> import kkexp
    >>> bool(kkexp.check()["matches"].all())
    True
    """
    from kkexp.runner.paper.check import check_published

    configs = Configs([config_dir] if config_dir else [])
    comparisons, _ = check_published(configs, parse(overrides, keywords))
    rows = []
    for comparison in comparisons:
        number = comparison.published
        place = [number.table, number.row, number.column]
        verdict = comparison.verdict.name.lower()
        outcome = [comparison.matches, verdict, comparison.percent, comparison.standing]
        rows.append([*place, number.value, comparison.got, *outcome])
    columns = ["table", "row", "column", "published", "got"]
    return pd.DataFrame(rows, columns=[*columns, "matches", "verdict", "percent", "record"])


def cluster(table: "Source", *overrides: str, **keywords: Any) -> "Model":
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
    from kkexp.cluster_command import cluster_file, cluster_frame
    from kkexp.clustering.folder import KEPT_TABLE, present
    from kkexp.clustering.options import command_for, options_of_command
    from kkexp.data.read.frames import as_frame

    frame = as_frame(table)
    parsed = parse(overrides, keywords)
    out = _out("kkexp.cluster", parsed)
    folder = Folder(out) if out else None
    if frame is None:
        options = options_of_command(os.fspath(table), parsed)
        command = command_for(options.file, parsed.words())
        model = cluster_file(options, parsed.options, command, folder)
    else:
        options = options_of_command(str(out / KEPT_TABLE) if out else None, parsed)
        command = command_for(options.file, parsed.words(parsed.typed.keys() - {"out"}))
        model = cluster_frame(frame, options, parsed.options, command, folder)
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(frame))
        model = replace(model, index=index)
    present(model, parsed.options, folder)
    return model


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
    from kkexp.clustering.folder import read_model
    from kkexp.store.stored import StoredFolder

    return read_model(StoredFolder(user_path(folder)))


def _out(function: str, parsed: Overrides) -> Path | None:
    """Return the folder to write. Without one, refuse the options that only shape its files."""
    unused = [option for option in FILE_OPTIONS if option in parsed.typed]
    if parsed.options.out is None and unused:
        raise InputError(
            f"{unused[0]}= has no effect on `{function}` without out=. Give both, or neither."
        )
    return parsed.options.out
