"""`kkexp report`: the published numbers, the claims and every experiment, on one page."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from kkexp.config.configs import PUBLISHED, Configs
from kkexp.config.overrides import Overrides
from kkexp.data.scene import Scene
from kkexp.errors import InputError
from kkexp.render.formats import fixed
from kkexp.render.grid import Grid
from kkexp.render.language import _, language
from kkexp.render.pages import render
from kkexp.render.style import Drawing
from kkexp.runner import run as experiments
from kkexp.runner.cells import Plan
from kkexp.runner.experiment import STORED_OPTIONS
from kkexp.runner.figures.maps import thumbnail
from kkexp.runner.paper import published
from kkexp.runner.paper.claims import FAILS, Judgement, judge_all
from kkexp.runner.paper.pages import section, side_by_side
from kkexp.runner.paper.published import Comparison, Published
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.names import DisplayNames
from kkexp.runner.tables.proofs import optimum
from kkexp.runner.tables.results import tables_of
from kkexp.store.provenance import environment

OPENING_BANDWIDTHS = (0.5, 1.0, 3.0)
"""The page opens with the best run at these: one too small, one right and one too large."""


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
    plans = published_first(plans, numbers)
    results = [experiments.compute(plan, overrides.options) for plan in plans]
    with language(overrides.options.get("lang", "en")):
        page = _page(configs, plans, results, numbers, overrides)

    tables = {result.experiment.name: tables_of(result) for result in results}
    comparisons = published.compare(numbers, tables)
    rows = [[str(item.number), item.verdict, item.claim.claim] for item in judge_all(tables)]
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
    judgements = judge_all(tables)
    changes = overrides.words([*overrides.settings, *overrides.globs])
    is_the_chapter = not changes and "published" not in overrides.options
    rings: list[Drawing] = []
    proved_optima: list[str] = []
    sections = []
    for plan, result in zip(plans, results, strict=True):
        sections.append(_section(configs, plan, result, overrides))
        if result.experiment.name == "bandwidth":
            rings = _rings(plan, result)
        if result.experiment.name == "optimum":
            proved_optima += optimum(result.finished, ["h"], DisplayNames(result))
    return render(
        "chapter.html",
        environment(),
        changed=changes,
        rings=rings,
        listing=_failed_listing(judgements, comparisons) if is_the_chapter else None,
        matches=[comparison.matches for comparison in comparisons],
        published=side_by_side([item for item in comparisons if not item.test]),
        means=published.means_grid(comparisons),
        claims=judgements,
        optimum=proved_optima,
        sections=sections,
    )


def _rings(plan: Plan, result: ExperimentResult) -> list[Drawing]:
    """Return the true rings and some best runs; none if overrides have replaced those cells."""
    chapter = {"dataset": "circles", "algorithm": "kernel_kmeans", "kernel": "gaussian"}
    pictures: list[Drawing] = []
    for h in OPENING_BANDWIDTHS:
        cells = [
            cell_result
            for cell_result in result.finished
            if cell_result.cell.matches(chapter | {"h": h})
        ]
        if len(cells) != 1:
            continue
        (cell_result,) = cells
        scene = Scene.of(plan.data(cell_result.cell), cell_result.labels)
        if not pictures:
            draw_truth = partial(thumbnail, scene, of_truth=True)
            pictures.append(Drawing("rings", draw_truth, _("The true rings")))
        caption = f"h = {h:g}, ARI {fixed(cell_result.runs[cell_result.best]['ari'], 3)}"
        pictures.append(Drawing(f"h={h}", partial(thumbnail, scene), caption))
    return pictures


def _failed_listing(
    judgements: Sequence[Judgement], comparisons: Sequence[Comparison]
) -> Judgement | None:
    """Return the claim about the chapter's code, if it fails though every number matches."""
    if not comparisons or not all(comparison.matches for comparison in comparisons):
        return None
    for judgement in judgements:
        if judgement.claim.experiment == "listing" and judgement.verdict == FAILS:
            return judgement
    return None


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
