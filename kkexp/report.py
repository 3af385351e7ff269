"""`kkexp report`: the published numbers, the claims and every experiment, on one page."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kkexp import job
from kkexp.reporting import published
from kkexp.reporting.claims import judge_all
from kkexp.reporting.figures import CAPTIONS, draw_all
from kkexp.reporting.formats import Grid
from kkexp.reporting.pages import Picture, render, side_by_side
from kkexp.runner.cells import Plan
from kkexp.runner.configs import PUBLISHED, Configs
from kkexp.runner.overrides import Overrides


@dataclass
class Report:
    """The page, its verdicts as text, and whether all went as it should."""

    page: bytes
    summary: str
    passed: bool


def _command(configs: Configs, plan: Plan, overrides: Overrides) -> str:
    """Return the command that repeats one experiment of the report."""
    folders = [word for path in configs.user_folders for word in ("--config-dir", str(path))]
    name = plan.experiment.name
    name = name if name in configs.files("experiment") else overrides.options["experiment"]
    used = overrides.words(plan.used | {"columns", "memory"})
    return shlex.join(["kkexp", *folders, f"experiment={name}", *used, "figures=true"])


def make_report(configs: Configs, plans: Sequence[Plan], overrides: Overrides) -> Report:
    """Run the plans, by default without the cache, and judge what they show."""
    options = overrides.options
    numbers = published.read_published(Path(options.get("published", PUBLISHED)).expanduser())
    order = list(dict.fromkeys([*(n.table for n in numbers), *(p.experiment.name for p in plans)]))
    plans = sorted(plans, key=lambda plan: order.index(plan.experiment.name))
    done = [job.complete(plan, options) for plan in plans]
    tables = {one.name: one.tables for one in done}
    if "experiment" in options:
        numbers = [number for number in numbers if number.table in tables]
    comparisons = published.compare(numbers, {name: t.values() for name, t in tables.items()})
    claims = judge_all(tables)
    sections = [
        {
            "experiment": one.results.plan.experiment,
            "command": _command(configs, one.results.plan, overrides),
            "tables": {name: Grid.of(table) for name, table in one.tables.items()},
            "failures": one.results.failures,
            "pictures": [
                Picture.of(figure, CAPTIONS[name.partition("-")[0]])
                for name, figure in draw_all(one.results, one.runs)
            ],
        }
        for one in done
    ]
    page = render(
        "chapter.html",
        changed=overrides.words(overrides.settings),
        matches=[one.matches for one in comparisons],
        published=side_by_side(comparisons),
        claims=claims,
        sections=sections,
    )
    rows = [[str(one.number), one.verdict, one.claim.claim] for one in claims]
    summary = [Grid(["#", "verdict", "claim"], rows).text()] if rows else []
    summary += [published.differences(comparisons)] if comparisons else []
    as_published = bool(overrides.settings) or all(one.matches for one in comparisons)
    failed = any(one.results.failures for one in done)
    return Report(page, "\n\n".join(summary), as_published and not failed)
