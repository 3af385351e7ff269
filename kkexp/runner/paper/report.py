"""`kkexp report`: the published numbers, the claims and every experiment, on one page."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from kkexp.config.configs import Configs
from kkexp.config.overrides import Overrides
from kkexp.data.scene import Scene
from kkexp.render.grid import Grid
from kkexp.render.language import _, language
from kkexp.render.pages import render
from kkexp.render.style import Drawing
from kkexp.render.table import Table, fixed
from kkexp.runner.cells import Plan
from kkexp.runner.experiment import STORED_OPTIONS
from kkexp.runner.figures.kinds import drawings
from kkexp.runner.figures.maps import thumbnail
from kkexp.runner.paper.claims import FAILS, Judgement, judge_all
from kkexp.runner.paper.comparison import (
    Comparison,
    Tables,
    compare_published,
    comparison_text,
    means_grid,
    records_count,
    records_grid,
)
from kkexp.runner.paper.published import Published, chapter_numbers, published_first, read_published
from kkexp.runner.results import ExperimentResult
from kkexp.runner.run import compute
from kkexp.runner.tables.build import cell_tables, tables_of
from kkexp.runner.tables.names import DisplayNames
from kkexp.runner.tables.notes import optimum
from kkexp.store.manifest import new_manifest

OPENING_BANDWIDTHS = (0.5, 1.0, 3.0)
"""The page opens with the best run at these: one too small, one right and one too large."""


@dataclass
class Report:
    """The page, its verdicts for a terminal, and whether all went as it should."""

    page: bytes
    summary: str
    passed: bool


@dataclass(frozen=True)
class _Section:
    """One experiment's part of the page."""

    result: ExperimentResult
    command: str  # which repeats it
    tables: dict[str, Table]
    pictures: Iterable[Drawing]


def make_report(configs: Configs, plans: Sequence[Plan], overrides: Overrides) -> Report:
    """Run the plans, by default without the cache, and judge what they show."""
    options = overrides.options
    numbers = read_published(options.published) if options.published else chapter_numbers()
    if options.experiment:
        names = [plan.experiment.name for plan in plans]
        numbers = [number for number in numbers if number.table in names]
    results = {plan: compute(plan, options) for plan in published_first(plans, numbers)}
    with language(options.language):
        page = _page(configs, results, numbers, overrides)

    tables = _tables(results.values())  # again, in English for the terminal
    comparisons, judgements = compare_published(numbers, tables), judge_all(tables)
    paragraphs = []
    if judgements:
        rows = [[str(item.number), item.verdict, item.claim.claim] for item in judgements]
        paragraphs.append(Grid(["#", "verdict", "claim"], rows).text())
    if comparisons:
        paragraphs.append(comparison_text(comparisons))

    is_varied = bool(overrides.settings or overrides.globs)
    is_as_published = all(comparison.matches for comparison in comparisons)
    has_failures = any(result.failures for result in results.values())
    passed = (is_varied or is_as_published) and not has_failures
    return Report(page, "\n\n".join(paragraphs), passed)


def _tables(results: Iterable[ExperimentResult]) -> Tables:
    return {result.experiment.name: cell_tables(result) for result in results}


def _page(
    configs: Configs,
    results: dict[Plan, ExperimentResult],
    numbers: list[Published],
    overrides: Overrides,
) -> bytes:
    """Return the page, in the current language."""
    tables = _tables(results.values())
    comparisons, judgements = compare_published(numbers, tables), judge_all(tables)
    changes = overrides.words([*overrides.settings, *overrides.globs])
    is_the_chapter = not changes and not overrides.options.published
    rings: list[Drawing] = []
    proved_optima: list[str] = []
    sections = []
    for plan, result in results.items():
        sections.append(_section(configs, plan, result, overrides))
        if result.experiment.name == "bandwidth":
            rings = _rings(plan, result)
        if result.experiment.name == "optimum":
            proved_optima += optimum(result.finished, ["h"], DisplayNames(result))
    return render(
        "chapter.html",
        new_manifest(""),
        "kkexp.runner",
        changed=changes,
        rings=rings,
        listing=_failed_listing(judgements, comparisons) if is_the_chapter else None,
        matches=[comparison.matches for comparison in comparisons],
        published=_side_by_side([item for item in comparisons if not (item.test or item.standing)]),
        means=means_grid(comparisons),
        records=records_grid(comparisons),
        records_count=records_count(comparisons),
        exercises=judge_all(tables, "exercises"),
        claims=judgements,
        optimum=proved_optima,
        sections=sections,
        commands={section.result.experiment.name: section.command for section in sections},
    )


def _side_by_side(comparisons: Iterable[Comparison]) -> dict[str, Grid]:
    """Lay out each published table, with cells like `0.175 = 0.175` or `0.175 ≠ 0.176`."""
    by_table = defaultdict(list)
    for comparison in comparisons:
        by_table[comparison.published.table].append(comparison)
    return {name: _comparison_grid(members) for name, members in by_table.items()}


def _comparison_grid(comparisons: list[Comparison]) -> Grid:
    row_names = dict.fromkeys(comparison.published.row for comparison in comparisons)
    column_names = dict.fromkeys(comparison.published.column for comparison in comparisons)
    row_of = {name: row for row, name in enumerate(row_names)}
    column_of = {name: column for column, name in enumerate(column_names, 1)}

    rows = [[name, *("" for _column in column_names)] for name in row_names]
    differing = set()
    for comparison in comparisons:
        number = comparison.published
        row, column = row_of[number.row], column_of[number.column]
        sign = "=" if comparison.matches else "≠"
        rows[row][column] = f"{number.value} {sign} {comparison.got}"
        if not comparison.matches:
            differing.add((row, column))
    return Grid([_("row"), *column_names], rows, bold=differing)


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
        caption = f"h = {h:g}, ARI {fixed(cell_result.runs[cell_result.best].scores['ari'], 3)}"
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
) -> _Section:
    words = ["kkexp"]
    for folder in configs.user_folders:
        words += ["--config-dir", str(folder)]
    words += plan.experiment.import_flags
    if plan.experiment.name in configs.files("experiment"):
        words.append(f"experiment={plan.experiment.name}")
    else:
        words.append(f"experiment={overrides.options.experiment}")
    words += overrides.words(plan.used | {"columns", *STORED_OPTIONS})
    words.append("figures=true")
    return _Section(result, shlex.join(words), tables_of(result), drawings(result, lambda: plan))
