"""The one flow: overrides, config, cells, runs, tables, files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from kkexp.errors import unknown
from kkexp.reporting import published
from kkexp.reporting.columns import DEFAULT
from kkexp.reporting.formats import Grid, table_files, to_csv
from kkexp.reporting.runs import runs_frame
from kkexp.reporting.tables import Table, build_tables, wanted_scores
from kkexp.runner.cells import Plan, refuse_unused
from kkexp.runner.configs import PUBLISHED, Configs, to_yaml
from kkexp.runner.execute import Results, execute
from kkexp.runner.experiment import load
from kkexp.runner.overrides import Overrides
from kkexp.runner.settings import Settings
from kkexp.store.folder import Folder

log = logging.getLogger("kkexp")


@dataclass
class Done:
    """An experiment that has run."""

    results: Results
    runs: pd.DataFrame
    tables: dict[str, Table]

    @property
    def name(self) -> str:
        """The experiment's name."""
        return self.results.plan.experiment.name

    def text(self) -> str:
        """Return the tables for a terminal, marking the rows that the chapter publishes."""
        numbers = [n for n in published.read_published(PUBLISHED) if n.table == self.name]
        cells = []
        if numbers:
            chapter = Plan(load(Configs(), self.name, {}))
            chapter.check_data()
            cells = chapter.cells
        grids = [
            Grid.of(t, published=published.marks(t, numbers, cells)) for t in self.tables.values()
        ]
        titles = [f"{name}\n" if len(grids) > 1 else "" for name in self.tables]
        return "\n\n".join(title + grid.text() for title, grid in zip(titles, grids, strict=True))

    def figures(self) -> dict[str, bytes]:
        """Return the experiment's figures as PNG and PDF files."""
        from kkexp.reporting.figures import draw_all, save

        drawn = draw_all(self.results, self.runs)
        return {
            f"{name}.{end}": save(figure, end) for name, figure in drawn for end in ("png", "pdf")
        }

    def write(self, folder: Folder, command: str, more: dict[str, bytes] | None = None) -> Path:
        """Write the output folder, and return where it is."""
        files = {
            "config.yaml": to_yaml(self.results.plan.experiment.as_config()).encode(),
            "runs.csv": to_csv(self.runs).encode(),
        }
        for table in self.tables.values():
            files |= table_files(table.without_times() if folder.committed else table)
        digests = {
            done.data_digest: done.cell.settings["dataset"] for done in self.results.finished
        }
        return folder.write(
            files | (more or {}),
            command=command,
            data_hashes=[{"dataset": name, "sha256": digest} for digest, name in digests.items()],
            failures=self.results.failures,
        )


def file_names(plan: Plan) -> list[str]:
    """Return the files that `Done.write` always writes."""
    tables = [f"{name}.{end}" for name in plan.experiment.tables for end in ("csv", "md", "tex")]
    return ["config.yaml", "runs.csv", *tables]


def plan(configs: Configs, names: Sequence[str], overrides: Overrides) -> list[Plan]:
    """Plan experiments, and refuse bad input before any cell runs or any file is written."""
    options, plans = overrides.options, []
    for name in names:
        experiment = load(configs, name, overrides.settings)
        experiment.memory = options.get("memory", experiment.memory)
        for spec in experiment.tables.values():
            spec.columns = list(
                dict.fromkeys([*(spec.columns or DEFAULT), *options.get("columns", ())])
            )
        plans.append(Plan(experiment))
        wanted_scores(plans[-1])
    refuse_unused(plans, overrides.settings)
    for one in plans:
        one.check_data()
    return plans


def complete(plan: Plan, options: Settings) -> Done:
    """Run a plan and make its tables."""
    results = execute(plan, wanted_scores(plan), options)
    runs = runs_frame(results)
    return Done(results, runs, build_tables(results, runs))


def check(configs: Configs, overrides: Overrides) -> tuple[list[published.Comparison], list[str]]:
    """Recompute, without the cache, what a published file names. Also returns failed cells."""
    overrides.forbid("check", "out", "figures")
    options = overrides.options
    numbers = published.read_published(Path(options.get("published", PUBLISHED)).expanduser())
    if only := options.get("experiment"):
        tables = {number.table for number in numbers}
        for name in set(only.split(",")) - tables:
            raise unknown("published table", name, tables)
        numbers = [number for number in numbers if number.table in only.split(",")]
        log.info("checking only the numbers of %s", only)
    known = configs.files("experiment")
    names = [name for name in dict.fromkeys(number.table for number in numbers) if name in known]
    for name in {number.table for number in numbers} - set(names):
        log.warning("%s Add its folder with --config-dir.", unknown("experiment", name, known))
    plans = plan(configs, names, overrides) if names else []
    done = [complete(one, options | {"cache": False}) for one in plans]
    comparisons = published.compare(numbers, {one.name: one.tables.values() for one in done})
    return comparisons, [failure for one in done for failure in one.results.failures]
