"""The commands on all the experiments: `tables`, `check`, `report` and `list`."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from tabulate import tabulate

from kkexp.config import registry
from kkexp.config.configs import Configs
from kkexp.config.overrides import Options, Overrides
from kkexp.config.settings import OUTPUT_OPTIONS, PIVOT_OPTIONS
from kkexp.errors import InputError
from kkexp.runner.cells import Plan
from kkexp.runner.experiment import definition
from kkexp.runner.folder import write_result
from kkexp.runner.paper.check import check_published
from kkexp.runner.paper.comparison import compare_published, comparison_text
from kkexp.runner.paper.index import index_page, write_index
from kkexp.runner.paper.published import chapter_numbers, published_first
from kkexp.runner.results import ExperimentResult
from kkexp.runner.run import (
    compute_together,
    folder_for,
    plan_experiments,
    run_experiment,
    table_files,
)
from kkexp.runner.tables.build import cell_tables, tables_of
from kkexp.store.folder import OUTPUTS, Folder
from kkexp.store.manifest import new_manifest

log = logging.getLogger("kkexp")


def tables(configs: Configs, overrides: Overrides, command: str, *, config_only: bool) -> int:
    """Rewrite the committed tables, the chapter's first, and say how many of its numbers match."""
    overrides.forbid("tables", "published", "prove", "prove_steps", "prove_gap", *OUTPUT_OPTIONS)
    if settings := [*overrides.settings, *overrides.globs]:
        keys = ", ".join(f"{key}=" for key in settings)
        raise InputError(
            f"`tables` writes the experiments unchanged. For {keys}, leave out `tables`."
        )
    plans = _plans(configs, overrides)
    if config_only:
        print("---\n".join(plan.as_yaml() for plan in plans), end="")
        return 0

    out = overrides.options.out or Path("results")
    folders = {
        plan: folder_for(plan, out / plan.experiment.name, committed=True)
        for plan in published_first(plans, chapter_numbers())
    }
    results = {}
    for count, (plan, result) in enumerate(_write_tables(folders, overrides.options, command), 1):
        log.info("wrote %s (%d of %d)", folders[plan].out, count, len(plans))
        results[plan.experiment.name] = result

    numbers = [number for number in chapter_numbers() if number.table in results]
    names = {number.table for number in numbers}
    comparisons = compare_published(numbers, {name: cell_tables(results[name]) for name in names})
    if comparisons:
        print(comparison_text(comparisons))
    index = out / "README.md"
    has_every_experiment = not overrides.options.experiment
    if has_every_experiment and write_index(index, index_page(results, comparisons)):
        print(f"The tables are in {out}. Start with {index}.")
    else:
        print(f"The tables are in {out}.")
    return 1 if any(result.failures for result in results.values()) else 0


def _write_tables(
    folders: dict[Plan, Folder], options: Options, command: str
) -> Iterator[tuple[Plan, ExperimentResult]]:
    """Yield each plan and its result, once its folder is written.

    The chapter's tables, or those that were named, are printed one by one. The others then share
    every core.
    """
    chapter = {number.table for number in chapter_numbers()}
    print_paragraph = partial(print, end="\n\n", flush=True)
    unprinted = []
    for plan, folder in folders.items():
        if plan.experiment.name in chapter or options.experiment:
            print_paragraph(f"## {plan.experiment.name}")
            yield plan, run_experiment(plan, options, command, folder, print_paragraph)
        else:
            unprinted.append(plan)
    if not unprinted:
        return
    options = replace(options, jobs=options.jobs or -1)
    for plan, result in compute_together(unprinted, options, command):
        write_result(result, folders[plan], table_files(tables_of(result, repeatable=True)))
        yield plan, result


def check(configs: Configs, overrides: Overrides) -> int:
    """Recompute the published numbers, and list those that differ."""
    comparisons, failures = check_published(configs, overrides)
    print(comparison_text(comparisons))
    all_match = all(comparison.matches for comparison in comparisons)
    return 0 if all_match and not failures else 1


def report(configs: Configs, overrides: Overrides, command: str, *, config_only: bool) -> int:
    """Run every experiment, judge the claims, and write report.html."""
    from kkexp.runner.paper.report import make_report

    overrides.forbid("report", "figures", "report", *PIVOT_OPTIONS)
    plans = _plans(configs, overrides)
    if config_only:
        print("---\n".join(plan.as_yaml() for plan in plans), end="")
        return 0
    folder = Folder(overrides.options.out or OUTPUTS / "report")
    folder.check(["report.html"], [file for plan in plans for file in plan.inputs()])
    report = make_report(configs, plans, overrides)
    path = folder.write({"report.html": report.page}, new_manifest(command))
    print(report.summary)
    log.info("wrote %s", path / "report.html")
    return 0 if report.passed else 1


def _plans(configs: Configs, overrides: Overrides) -> list[Plan]:
    """Plan what experiment= names, or else every config but those of clusterings."""
    chosen = configs.experiments(overrides.options.experiment, default=configs.files("experiment"))
    if not overrides.options.experiment:
        chosen = [config for config in chosen if not config.is_clustering]
    return plan_experiments(configs, chosen, overrides)


def list_all(configs: Configs, overrides: Overrides) -> int:
    """Print the experiments, datasets and algorithms, and the other functions of the user."""
    overrides.allow("list")
    rows = []
    for name, path in configs.files("experiment").items():
        rows.append([f"experiment={name}", configs.read(path, "experiment").get("description", "")])
    for group in ("dataset", "algorithm"):
        for name in sorted({*configs.files(group), *registry.names(group)}):
            rows.append(
                [f"{group}={name}", definition(configs, group, name).get("description", "")]
            )
    for group in ("kernel", "solver", "score"):
        rows += [[f"{group}={name}", "registered"] for name in registry.registered(group)]
    print(tabulate(rows, tablefmt="plain", disable_numparse=True))
    return 0
