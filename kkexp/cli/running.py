"""The commands that run experiments: `kkexp` itself, `tables`, `report` and `list`."""

import logging
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from kkexp.cli.call import Call
from kkexp.config import registered
from kkexp.config.configs import PUBLISHED, to_yaml
from kkexp.errors import InputError
from kkexp.flows import products
from kkexp.runner import registry
from kkexp.runner import run as experiments
from kkexp.runner.cells import Plan
from kkexp.runner.experiment import definition
from kkexp.runner.paper.published import read_published
from kkexp.runner.tables.results import OUTPUT_OPTIONS, PIVOT_OPTIONS
from kkexp.store.folder import OUTPUTS, Folder
from kkexp.store.provenance import environment

log = logging.getLogger("kkexp")


def run(call: Call) -> int:
    """Run an experiment, or several into a folder each."""
    call.overrides.forbid("kkexp", "published")
    return run_plans(call, call.plans(["bandwidth"]))


def run_plans(call: Call, plans: list[Plan]) -> int:
    """Run plans, print and write their results, and return the exit code."""
    if call.config_only:
        return _print_configs(plans)
    out = call.overrides.path("out")
    if len(plans) == 1:
        folder = products.folder_for(plans[0], out)
        result = products.run(plans[0], call.overrides.options, call.line, folder, _print)
        return 1 if result.failures else 0

    folders = [products.folder_for(plan, out and out / plan.experiment.name) for plan in plans]
    exit_code = 0
    for plan, folder in zip(plans, folders, strict=True):
        _print(f"## {plan.experiment.name}\n")
        if products.run(plan, call.overrides.options, call.line, folder, _print_paragraph).failures:
            exit_code = 1
    return exit_code


def tables(call: Call) -> int:
    """Rewrite the committed tables: print the chapter's first, and then count off the others."""
    call.overrides.forbid("tables", "published", "prove", "prove_steps", *OUTPUT_OPTIONS)
    if settings := [*call.overrides.settings, *call.overrides.globs]:
        keys = ", ".join(f"{key}=" for key in settings)
        raise InputError(
            f"`tables` writes the experiments unchanged. For {keys}, leave out `tables`."
        )
    plans = call.plans(list(call.configs.files("experiment")))
    if call.config_only:
        return _print_configs(plans)

    chapter = list(dict.fromkeys(number.table for number in read_published(PUBLISHED)))
    order = chapter + [plan.experiment.name for plan in plans]
    plans.sort(key=lambda plan: order.index(plan.experiment.name))
    out = call.overrides.path("out") or Path("results")
    folders = {
        plan: products.folder_for(plan, out / plan.experiment.name, committed=True)
        for plan in plans
    }
    exit_code = 0
    for count, (plan, failures) in enumerate(_write_tables(call, folders, chapter), 1):
        log.info("wrote %s (%d of %d)", folders[plan].out, count, len(plans))
        if failures:
            exit_code = 1
    return exit_code


def _write_tables(
    call: Call, folders: dict[Plan, Folder], chapter: list[str]
) -> Iterator[tuple[Plan, list[str]]]:
    """Yield each plan and its failures, once its folder is written.

    The chapter's tables, or those that were named, are printed one by one. The others then share
    every core.
    """
    options = call.overrides.options
    unprinted = []
    for plan, folder in folders.items():
        if plan.experiment.name in chapter or "experiment" in options or plan.experiment.cluster:
            _print(f"## {plan.experiment.name}\n")
            yield plan, products.run(plan, options, call.line, folder, _print_paragraph).failures
        else:
            unprinted.append(plan)
    if not unprinted:
        return
    options = {"jobs": -1} | options
    for plan, result in experiments.compute_together(unprinted, options, call.line):
        experiments.write_tables(result, folders[plan])
        yield plan, result.failures


def report(call: Call) -> int:
    """Run every experiment, judge the claims, and write report.html."""
    from kkexp.runner.paper.report import make_report

    call.overrides.forbid("report", "figures", "report", *PIVOT_OPTIONS)
    plans = call.plans(list(call.configs.files("experiment")))
    if call.config_only:
        return _print_configs(plans)
    folder = Folder(call.overrides.path("out") or OUTPUTS / "report")
    folder.check(["report.html"], [file for plan in plans for file in plan.inputs()])
    report = make_report(call.configs, plans, call.overrides)
    path = folder.write({"report.html": report.page}, environment() | {"command": call.line})
    print(report.summary)
    log.info("wrote %s", path / "report.html")
    return 0 if report.passed else 1


def list_all(call: Call) -> int:
    """Print the experiments, datasets and algorithms, and the other functions of the user."""
    call.overrides.allow("list")
    configs = call.configs
    rows = []
    for name, path in configs.files("experiment").items():
        rows.append([f"experiment={name}", configs.read(path, "experiment").get("description", "")])
    for group in ("dataset", "algorithm"):
        for name in sorted({*configs.files(group), *registry.names(group)}):
            rows.append(
                [f"{group}={name}", definition(configs, group, name).get("description", "")]
            )
    for group in ("kernel", "solver", "score"):
        rows += [[f"{group}={name}", "registered"] for name in registered.names(group)]
    print(tabulate(rows, tablefmt="plain", disable_numparse=True))
    return 0


def _print(text: str) -> None:
    print(text, flush=True)


def _print_paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def _print_configs(plans: list[Plan]) -> int:
    """Print each resolved config, with the settings that tell its cells apart."""
    documents = []
    for plan in plans:
        all_settings = [cell.settings for cell in plan.cells]
        keys = plan.experiment.keys(all_settings) or ["algorithm"]
        cells = [{key: cell[key] for key in keys if key in cell} for cell in all_settings]
        documents.append(to_yaml(plan.experiment.as_config() | {"cells": cells}))
    print("---\n".join(documents), end="")
    return 0
