"""The flow of `cluster`: a table, its preparation, candidates, the selection, and a model."""

import logging
import shlex
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from kkexp.clustering import records
from kkexp.clustering.candidates import as_result, run_cells, with_chapter
from kkexp.clustering.rule.result import Selection
from kkexp.clustering.rule.search import select, select_among
from kkexp.config.configs import ROOT, Configs
from kkexp.config.loading import load
from kkexp.config.overrides import Overrides
from kkexp.config.settings import METHOD, READING, Settings, show, values_of
from kkexp.core.arrays import Ints
from kkexp.core.kernels import KERNELS, Radial
from kkexp.core.neighbours import SAMPLE, sample
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation
from kkexp.data.preprocess import dominant_feature
from kkexp.data.read.file import read_table
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError
from kkexp.runner.algorithms import KMeans, method_of
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.datasets import data_settings
from kkexp.runner.results import CellResult, ExperimentResult, frame_of
from kkexp.runner.scenes import Scene
from kkexp.runner.scores import score

log = logging.getLogger("kkexp")
BY_RULE, BY_KERNEL = (str(ROOT / "conf" / f"{name}.yaml") for name in ("cluster", "cluster_kernel"))
MOST_IN_MAP = 2000


def recipe(file: str, overrides: Overrides) -> tuple[list[str], Overrides]:
    """Return the experiment behind `kkexp cluster FILE`, and its overrides."""
    overrides.forbid("cluster", "experiment", "published", "score", "pivot", "pool", "best")
    for key in overrides.globs:
        raise InputError(f"`cluster` takes no glob. Leave out {key}=.")
    for key in overrides.settings.keys() & {"dataset", "dataset.path"}:
        raise InputError(f"`cluster` reads {file}. Leave out {key}=.")
    given = overrides.settings | {"dataset.path": file}
    if "gamma" in given or given.get("h", "auto") != "auto":
        given = {"kernel": "gaussian"} | given  # the local kernel's h is not in the data's unit
    if "seeds" in given and not _names_method(given):
        log.info("seeds= counts the runs of kernel k-means, and the default rule has its own")
    if _is_literal(given):
        given = {"scale": "none"} | given
    return [BY_KERNEL if _names_method(given) else BY_RULE], replace(overrides, settings=given)


def _is_literal(settings: Settings) -> bool:
    """Say whether the settings leave no bandwidth to choose, and so mean the data as given."""
    kernels = [KERNELS[name] for name in values_of("kernel", settings.get("kernel", "gaussian"))]
    return (
        values_of("h", settings.get("h", "auto")) != ["auto"]
        or "gamma" in settings
        or not all(issubclass(kernel, Radial) for kernel in kernels)
        or "kmeans" in values_of("algorithm", settings.get("algorithm"))
    )


def _names_method(settings: Settings) -> bool:
    return _is_literal(settings) or bool(settings.keys() & METHOD.keys() - {"k", "h"})


def _check(plan: Plan) -> None:
    first = data_settings(plan.cells[0].settings)
    if plan.source(plan.cells[0]) != "file" or "dataset.path" not in first:
        raise InputError("`cluster: true` needs dataset=file, and dataset.path=FILE.")
    for cell in plan.cells:
        own = data_settings(cell.settings)
        for key in (key for key in first | own if own.get(key) != first.get(key)):
            raise InputError(f"`cluster` compares partitions of the same data. Give one {key}=.")
        if not isinstance(plan.algorithm(cell), KMeans):
            raise InputError(
                f"`cluster` cannot use algorithm={cell.settings['algorithm']}. Compare algorithms "
                "with `kkexp dataset=file dataset.path=FILE`."
            )
    ks = {cell.settings["k"] for cell in plan.cells}
    if ks == {1}:
        raise InputError("k=1 leaves nothing to choose. Give k=2 or more, or leave k out.")
    if len(ks) > 1 and ks & {"auto", None}:
        raise InputError("`cluster` takes k=auto alone, or numbers, such as k=2,3,4.")


def read(plan: Plan, table: pd.DataFrame | None = None) -> Reading:
    """Read the plan's file, or else `table`, with the doubts that its preparation leaves."""
    _check(plan)
    settings = plan.cells[0].settings
    options = {key: settings[key] for key in (*READING, "features") if key in settings}
    source = settings["dataset.path"] if table is None else table
    reading = read_table(source, any_order=not _is_literal(settings), **options)
    numbers = reading.values.select_dtypes(float)
    if settings["scale"] == "auto":
        reading.doubts = [doubt for doubt in reading.doubts if doubt["code"] != "few_values"]
    elif settings["scale"] == "none" and (
        name := dominant_feature(numbers.std().to_numpy(), numbers.columns)
    ):
        reading.doubts.append({"code": "spread", "column": name})
    return reading


def _prepared(reading: Reading, preparation: Preparation, rows: slice | Ints) -> Dataset:
    X = preparation.transform(reading.values.iloc[rows])
    y = None if reading.y is None else reading.y[rows]
    return Dataset(X, y, tuple(f"x{place + 1}" for place in range(X.shape[1])), reading.classes)


def _select(plan: Plan, reading: Reading, ks: list[int] | None) -> Selection:
    settings = plan.cells[0].settings
    if min(settings.get("sample") or 0, len(reading.values)) > SAMPLE:
        log.info("the default rule searches at most %d rows, whatever sample= says", SAMPLE)
    how: Settings = {key: settings.get(key) for key in ("scale", "poly_features", "sample")}
    return select(reading.values, ks, seed=settings["first_seed"], **how)


def _by_rule(
    plan: Plan, reading: Reading, ks: list[int] | None, options: Settings
) -> tuple[Selection, list[CellResult]]:
    """Let the default rule choose. With true labels, kernel k-means then runs for comparison."""
    selection, settings = _select(plan, reading, ks), plan.cells[0].settings
    seen = _prepared(reading, selection.model.preparation, selection.searched)
    sampled = settings | {"sample": len(seen.X) if len(seen.X) < len(reading.values) else None}
    cells = [as_result(one, sampled, seen, plan.scores) for one in selection.candidates]
    if reading.y is None:
        return selection, cells
    plan.datasets.prepared = _prepared(reading, selection.model.preparation, slice(None))
    like = {"k": selection.k, "solver": "refined", "max_iter": 300}
    like |= {key: own for key in ("kernel", "cut") if (own := getattr(selection.chosen, key))}
    sweep = run_cells(plan, [Cell({"sample": SAMPLE} | settings | like)], options)
    return selection, cells + with_chapter(plan, sweep, None)


def _by_kernel(
    plan: Plan, reading: Reading, ks: list[int] | None, options: Settings
) -> tuple[Selection, list[CellResult]]:
    """Run the cells that the user names, and choose one. Without k, the default rule gives it."""
    settings, advice = plan.cells[0].settings, None if ks else _select(plan, reading, None)
    preparation = Preparation.fit(reading.values, settings["scale"], settings["poly_features"])
    plan.datasets.prepared = _prepared(reading, preparation, slice(None))
    todo = [
        Cell(one.settings | ({"k": advice.k} if advice else {}), {"choice"}) for one in plan.cells
    ]
    cells = run_cells(plan, todo, options)
    finished = [one for one in cells if not one.error]
    fitted = [(method_of(one.cell.settings), one.labels) for one in finished]
    selection = select_among(reading.values, preparation, fitted, plan.experiment.memory)
    if advice:
        selection = replace(selection, runner_up=advice.runner_up)
    chosen = finished[[one.chosen for one in selection.candidates].index(True)].cell
    return selection, cells if reading.y is None else with_chapter(plan, cells, chosen)


def _repeat(plan: Plan, recipe: str, settings: Settings) -> str:
    """Return the command that gives these labels again: for a named method, its chosen cell's."""
    given, path = plan.experiment.settings, settings["dataset.path"]
    usual = load(Configs(), recipe, {"dataset.path": path}).settings
    keys = [key for key in given if given[key] != usual.get(key)]
    if recipe == BY_KERNEL:
        keys = ["k", "kernel", "cut", "gamma" if "gamma" in given else "h", "solver", *keys]
        keys = [key for key in keys if key != "scale"] + ["scale"] * (settings["scale"] != "none")
    values = settings if recipe == BY_KERNEL else given
    words = [
        f"{k}={show(tuple(values_of(k, values[k])))}" for k in dict.fromkeys(keys) if k in values
    ]
    return shlex.join(["kkexp", "cluster", path, *words])


def _scene(selection: Selection, reading: Reading) -> Scene:
    """Return the map: of one or two numbers in their own units, or else of the prepared points."""
    rows, values = sample(len(reading.values), MOST_IN_MAP), reading.values
    data = _prepared(reading, selection.model.preparation, rows)
    if values.shape[1] <= 2 and all(kind == "number" for kind in reading.columns.values()):
        data = replace(
            data, X=values.fillna(values.median()).to_numpy()[rows], features=tuple(values)
        )
    return Scene.of(data, selection.labels[rows])


def search(plan: Plan, reading: Reading, options: Settings) -> ExperimentResult:
    """Cluster a table, and return every fact that its folder and its page need."""
    experiment, first = plan.experiment, plan.cells[0].settings
    is_auto = first["k"] == "auto" or not (first["k"] or len(reading.classes) > 1)
    ks = sorted({cell.settings["k"] or len(reading.classes) for cell in plan.cells})
    layers = [experiment.settings, *experiment.cases.values()]
    is_named = _is_literal(first) or any(map(_names_method, layers))
    route = _by_kernel if is_named else _by_rule
    selection, cells = route(plan, reading, None if is_auto else ks, options)

    tried = [one.cell.settings for one in cells if "choice" in one.cell.cases and not one.error]
    keys = [*experiment.keys(tried), "kernel", "cut", "k", "h"]
    keys += ["n_landmarks"] * bool(first.get("n_landmarks"))
    choice = frame_of([{key: settings.get(key) for key in keys} for settings in tried])
    tables = {
        "summary": records.summary(selection, reading),
        "clusters": records.clusters(selection, reading),
        "choice": choice.join(records.candidates(selection)),
        "labels": records.labels(reading, selection.labels, selection.unusual),
    }
    if len(best := records.ks(selection)) > 1:
        tables["k"] = best
    chosen = tried[[one.chosen for one in selection.candidates].index(True)]
    findings = records.findings(selection, reading) | {
        "ari": None
        if reading.y is None
        else score(np.zeros(0), reading.y, selection.labels, ())["ari"],
        "landmarks": chosen.get("n_landmarks"),
        "repeat": _repeat(plan, BY_KERNEL if is_named else BY_RULE, chosen),
        "scene": asdict(_scene(selection, reading)),
    }
    return ExperimentResult(experiment, cells, {}, tables, findings, selection.model.to_arrays())
