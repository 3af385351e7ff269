"""`kkexp cluster`: sweep the bandwidths, choose one cell without labels, and label every row."""

import shlex
from dataclasses import replace

from kkexp.errors import InputError
from kkexp.reporting.account import account, doubts
from kkexp.reporting.clusters import Selection
from kkexp.reporting.figures import chosen as figures
from kkexp.reporting.formats import Grid
from kkexp.reporting.pages import render
from kkexp.reporting.tables import Table, build_tables
from kkexp.runner.algorithms import KMeans, method_of, with_bandwidth
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.configs import RECIPE, Configs
from kkexp.runner.datasets import data_settings
from kkexp.runner.execute import execute
from kkexp.runner.experiment import load
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scenes import Scene
from kkexp.runner.scores import score
from kkexp.runner.settings import Settings, show
from kkexp.selection.choice import bandwidths
from kkexp.selection.decision import decide
from kkexp.selection.evidence import Evidence
from kkexp.selection.extension import extend


def _check(plan: Plan) -> None:
    first = data_settings(plan.cells[0].settings)
    for cell in plan.cells:
        for key, value in data_settings(cell.settings).items():
            if value != first.get(key):
                raise InputError(
                    f"`cluster` compares partitions of the same data. Give one {key}=."
                )
        if not isinstance(plan.algorithm(cell), KMeans):
            raise InputError(
                f"`cluster` cannot use algorithm={cell.settings['algorithm']}. Compare algorithms "
                "with `kkexp dataset=file dataset.path=FILE`."
            )
        if cell.settings["k"] < 2:
            raise InputError("k=1 leaves nothing to choose. Give k=2 or more.")


def _spread(cell: Cell, evidence: Evidence) -> list[Cell]:
    """Turn h=auto into a cell for each bandwidth that is worth trying."""
    if cell.settings.get("h") != "auto":
        return [cell]
    return [
        replace(cell, settings=with_bandwidth(cell.settings | {"h": h}))
        for h in bandwidths(evidence, method_of(cell.settings))
    ]


def _with_starts(plan: Plan, sweep: ExperimentResult, chosen: Cell) -> ExperimentResult:
    """Return the sweep with the cells of the chapter's tables. Comparing starts takes more runs."""
    alike = {key: value for key, value in chosen.settings.items() if key not in ("h", "gamma")}
    inits = dict.fromkeys(["random_labels", "k-means++", chosen.settings["init"]])
    starts = [Cell(chosen.settings | {"init": init}, {"init"}) for init in inits]
    cells = [
        replace(one, cell=Cell(one.cell.settings, {"choice", "like"}))
        if one.cell.matches(alike)
        else one
        for one in sweep.cells
    ]
    return ExperimentResult(plan.experiment, cells + execute(plan, starts, {}).cells)


def _repeat(plan: Plan, finding: Selection) -> str:
    """Return the command that fits the chosen cell alone."""
    settings, given = finding.chosen.cell.settings, plan.experiment.settings
    usual = load(Configs(), RECIPE, {}).settings | {"dataset.path": settings["dataset.path"]}
    keys = ["k", "kernel", "cut", "gamma" if "gamma" in given else "h", "solver"]
    keys += [key for key in given if given[key] != usual.get(key)]
    words = [f"{key}={show(settings[key])}" for key in dict.fromkeys(keys) if key in settings]
    return shlex.join(["kkexp", "cluster", settings["dataset.path"], *words])


def search(plan: Plan, options: Settings) -> ExperimentResult:
    """Sweep a file's bandwidths, choose a cell, and give each row its cluster."""
    first = plan.cells[0]
    data = plan.data(Cell(first.settings | {"sample": None}))
    if data.reading is None:
        raise InputError("`cluster: true` needs dataset=file.")
    _check(plan)
    evidence = Evidence(plan.data(first).X)
    result = execute(
        plan,
        [Cell(one.settings, {"choice"}) for c in plan.cells for one in _spread(c, evidence)],
        options,
    )
    if not (cells := result.finished):
        raise InputError(result.failures[0])
    methods = [method_of(one.cell.settings) for one in cells]
    decision = decide(evidence, [one.labels for one in cells], [method.k for method in methods])
    labels, refitted = cells[decision.chosen].labels, True
    if len(labels) < len(data.X):
        labels, refitted = extend(data.X, labels, methods[decision.chosen], plan.experiment.memory)
    found = Selection(cells, methods, decision, data.reading, labels, refitted)

    sweep = next(iter(build_tables(result, plan.experiment.tables).values()))
    records = {"choice": found.choice_records(sweep), "clusters": found.clusters_records()}
    records |= {"k": found.k_records()} if len(decision.winners) > 1 else {}
    records["labels"] = found.labels_frame()
    if data.y is not None:
        result = _with_starts(plan, result, found.chosen.cell)
    return replace(result, records=records, findings=(found, data, _repeat(plan, found)))


def pages(
    result: ExperimentResult, tables: dict[str, Table], options: Settings
) -> tuple[dict[str, bytes], str]:
    """Return the page and the figures' files, and the text to print."""
    (found, data, repeat), files, verdict = result.findings, {}, []
    if data.y is not None:
        ari = score(data.X, data.y, found.labels, ())["ari"]
        verdict = found.verdict(ari, tables["choice"], tables["objective"])
    drawings = figures.draw(found, Scene.of(data, found.labels))
    files["report.html"] = render(
        "cluster.html",
        finding=found,
        account=account(data.reading),
        doubts=doubts(data.reading),
        grids={name: Grid.of(table) for name, table in tables.items()},
        marked={n: t.frame["chosen"].argmax() for n, t in tables.items() if n in ("choice", "k")},
        pictures={one.name: one for one in drawings},
        verdict=verdict,
        repeat=repeat,
    )
    for drawing in drawings if options.get("figures") else ():
        files |= drawing.files()
    return files, found.text(tables, verdict, repeat)
