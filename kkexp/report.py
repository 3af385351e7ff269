"""`kkexp report`: the published numbers, the claims and every experiment, on one page."""

import shlex
from collections.abc import Sequence

from kkexp import job
from kkexp.reporting import published
from kkexp.reporting.claims import judge_all
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.formats import Grid
from kkexp.reporting.pages import render, side_by_side
from kkexp.runner.cells import Plan
from kkexp.runner.configs import PUBLISHED, Configs
from kkexp.runner.experiment import STORED_OPTIONS
from kkexp.runner.overrides import Overrides
from kkexp.store.provenance import environment


def _command(configs: Configs, plan: Plan, overrides: Overrides) -> str:
    """Return the command that repeats one experiment of the report."""
    folders = [word for path in configs.user_folders for word in ("--config-dir", str(path))]
    name = plan.experiment.name
    name = name if name in configs.files("experiment") else overrides.options["experiment"]
    used = overrides.words(plan.used | {"columns", *STORED_OPTIONS})
    return shlex.join(
        [
            "kkexp",
            *folders,
            *plan.experiment.import_flags,
            f"experiment={name}",
            *used,
            "figures=true",
        ]
    )


def make_report(
    configs: Configs, plans: Sequence[Plan], overrides: Overrides
) -> tuple[bytes, str, bool]:
    """Run the plans, by default without the cache, and judge what they show.

    Returns the page, its verdicts as text, and whether all went as it should.
    """
    options = overrides.options
    numbers = published.read_published(overrides.path("published") or PUBLISHED)
    order = list(dict.fromkeys([*(n.table for n in numbers), *(p.experiment.name for p in plans)]))
    plans = sorted(plans, key=lambda plan: order.index(plan.experiment.name))
    results = [job.compute(plan, options) for plan in plans]
    tables = {result.experiment.name: tables_of(result) for result in results}
    if "experiment" in options:
        numbers = [number for number in numbers if number.table in tables]
    comparisons = published.compare(numbers, tables)
    claims = judge_all(tables)
    sections = [
        {
            "experiment": plan.experiment,
            "command": _command(configs, plan, overrides),
            "tables": {
                name: Grid.of(table) for name, table in tables[plan.experiment.name].items()
            },
            "failures": result.failures,
            "pictures": job.drawings(plan, result),
        }
        for plan, result in zip(plans, results, strict=True)
    ]
    page = render(
        "chapter.html",
        environment(),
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
    failed = any(result.failures for result in results)
    return page, "\n\n".join(summary), as_published and not failed
