"""`kkexp report`: the published numbers, the claims and every experiment, on one page."""

import shlex
from collections.abc import Sequence

from kkexp.config.configs import PUBLISHED, Configs
from kkexp.config.experiment import STORED_OPTIONS
from kkexp.config.overrides import Overrides
from kkexp.flows import job, present
from kkexp.reporting import published
from kkexp.reporting.claims import Judged, judge_all
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import language
from kkexp.reporting.pages import render, section, side_by_side
from kkexp.reporting.proofs import optimum
from kkexp.runner.cells import Plan
from kkexp.runner.results import ExperimentResult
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


def _judged(
    results: Sequence[ExperimentResult], numbers: list[published.Published]
) -> tuple[list[published.Comparison], list[Judged]]:
    tables = {result.experiment.name: tables_of(result) for result in results}
    return published.compare(numbers, tables), judge_all(tables)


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
    if "experiment" in options:
        numbers = [n for n in numbers if n.table in [plan.experiment.name for plan in plans]]
    with language(options.get("lang", "en")):
        comparisons, claims = _judged(results, numbers)
        proved = [one.finished for one in results if one.experiment.name == "optimum"]
        page = render(
            "chapter.html",
            environment(),
            changed=overrides.words([*overrides.settings, *overrides.globs]),
            matches=[one.matches for one in comparisons],
            published=side_by_side(comparisons),
            claims=claims,
            optimum=[sentence for cells in proved for sentence in optimum(cells, ["h"])],
            sections=[
                section(result, _command(configs, plan, overrides), present.drawings(plan, result))
                for plan, result in zip(plans, results, strict=True)
            ],
        )
    comparisons, claims = _judged(results, numbers)
    rows = [[str(one.number), one.verdict, one.claim.claim] for one in claims]
    summary = [Grid(["#", "verdict", "claim"], rows).text()] if rows else []
    summary += [published.differences(comparisons)] if comparisons else []
    as_published = bool(overrides.settings or overrides.globs) or all(
        one.matches for one in comparisons
    )
    return page, "\n\n".join(summary), as_published and not any(one.failures for one in results)
