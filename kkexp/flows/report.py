"""`kkexp report`: the published numbers, the claims and every experiment, on one page."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from kkexp.config.configs import PUBLISHED, Configs
from kkexp.config.experiment import STORED_OPTIONS
from kkexp.config.overrides import Overrides
from kkexp.errors import InputError
from kkexp.flows import experiments
from kkexp.flows.published import with_published_scores
from kkexp.reporting import published
from kkexp.reporting.claims import judge_all
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import language
from kkexp.reporting.pages import render, section, side_by_side
from kkexp.reporting.proofs import optimum
from kkexp.reporting.published import Published
from kkexp.reporting.results import tables_of
from kkexp.runner.cells import Plan
from kkexp.runner.results import ExperimentResult
from kkexp.store.provenance import environment


@dataclass
class Report:
    """The page, its verdicts for a terminal, and whether all went as it should."""

    page: bytes
    summary: str
    passed: bool


def make_report(configs: Configs, plans: Sequence[Plan], overrides: Overrides) -> Report:
    """Run the plans, by default without the cache, and judge what they show."""
    if any(plan.experiment.cluster for plan in plans):
        raise InputError("`cluster` writes a page of its own. Name experiments with experiment=.")
    numbers = published.read_published(overrides.path("published") or PUBLISHED)
    if "experiment" in overrides.options:
        names = [plan.experiment.name for plan in plans]
        numbers = [number for number in numbers if number.table in names]
    plans = [with_published_scores(plan, numbers) for plan in published_first(plans, numbers)]
    results = [experiments.compute(plan, overrides.options) for plan in plans]
    with language(overrides.options.get("lang", "en")):
        page = _page(configs, plans, results, numbers, overrides)

    tables = {result.experiment.name: tables_of(result) for result in results}
    comparisons = published.compare(numbers, tables)
    rows = [[str(claim.number), claim.verdict, claim.claim.claim] for claim in judge_all(tables)]
    paragraphs = []
    if rows:
        paragraphs.append(Grid(["#", "verdict", "claim"], rows).text())
    if comparisons:
        paragraphs.append(published.differences(comparisons))

    is_varied = bool(overrides.settings or overrides.globs)
    is_as_published = all(comparison.matches for comparison in comparisons)
    has_failures = any(result.failures for result in results)
    return Report(
        page, "\n\n".join(paragraphs), (is_varied or is_as_published) and not has_failures
    )


def published_first(plans: Sequence[Plan], numbers: Sequence[Published]) -> list[Plan]:
    """Order plans as the published numbers name them, and then the others."""
    names = [number.table for number in numbers] + [plan.experiment.name for plan in plans]
    return sorted(plans, key=lambda plan: names.index(plan.experiment.name))


def _page(
    configs: Configs,
    plans: Sequence[Plan],
    results: Sequence[ExperimentResult],
    numbers: list[Published],
    overrides: Overrides,
) -> bytes:
    """Return the page, in the current language."""
    tables = {result.experiment.name: tables_of(result) for result in results}
    comparisons = published.compare(numbers, tables)
    proved_optima: list[str] = []
    sections = []
    for plan, result in zip(plans, results, strict=True):
        sections.append(_section(configs, plan, result, overrides))
        if result.experiment.name == "optimum":
            proved_optima += optimum(result.finished, ["h"])
    return render(
        "chapter.html",
        environment(),
        changed=overrides.words([*overrides.settings, *overrides.globs]),
        matches=[comparison.matches for comparison in comparisons],
        published=side_by_side([item for item in comparisons if not item.test]),
        means=published.means_grid(comparisons),
        claims=judge_all(tables),
        optimum=proved_optima,
        sections=sections,
    )


def _section(
    configs: Configs, plan: Plan, result: ExperimentResult, overrides: Overrides
) -> dict[str, object]:
    """Return one experiment's part of the page, with the command that repeats it."""
    words = ["kkexp"]
    for folder in configs.user_folders:
        words += ["--config-dir", str(folder)]
    words += plan.experiment.import_flags
    if plan.experiment.name in configs.files("experiment"):
        words.append(f"experiment={plan.experiment.name}")
    else:
        words.append(f"experiment={overrides.options['experiment']}")
    words += overrides.words(plan.used | {"columns", *STORED_OPTIONS})
    words.append("figures=true")
    return section(result, shlex.join(words), experiments.drawings(result, lambda: plan))
