"""The notes under a table of cells, which explain its columns and their limits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from kkexp.config.settings import RUNS, Settings
from kkexp.core.kinds import show
from kkexp.core.scores import DEFAULT_NMI_NORM, SILHOUETTE_SAMPLE
from kkexp.render.language import N_, _, listed
from kkexp.runner.results import CellResult
from kkexp.runner.tables.columns import TableColumn
from kkexp.runner.tables.names import DisplayNames

SAME_OBJECTIVE = {*RUNS, "init", "solver", "max_iter", "batch_size"}
"""The settings that change only the search. Any other makes the objective another function."""

SUCCESS_COLUMNS = {
    "successes",
    "success_rate",
    "verdict",
    "cause",
    "block_success_rate",
    "restarts_99",
}
INCOMPARABLE = N_("Objectives of different kernels, bandwidths, data or k cannot be compared.")
WALL_TIME = N_("Times are the wall time of one run.")
CACHED_TIME = N_("cached: an earlier command measured this time. cache=false measures it again.")
VERDICTS = (
    N_("solved: the best run succeeded."),
    N_(
        "objective: a wrong partition scores as low as the truth or lower, so the truth is not the "
        "only optimum. A better search may still succeed; prove=true can tell."
    ),
    N_("search: the best run scores above the truth; the objective may still be at fault too."),
)
NMI_NORMS = {
    "arithmetic": N_("NMI: over the arithmetic mean of the entropies."),
    "geometric": N_("NMI: over the geometric mean of the entropies."),
    "max": N_("NMI: over the max of the entropies."),
    "min": N_("NMI: over the min of the entropies."),
}


def legend(
    shown: Mapping[str, TableColumn],
    cells: Sequence[CellResult],
    keys: Sequence[str],
    names: DisplayNames,
) -> Iterator[str]:
    """Explain the columns that are `shown`. `keys` are the settings that name the rows."""
    if "ari_selected" in shown:
        yield _("{best}: the ARI of the run with the least objective.", best=best_run_title(cells))
    yield from _success_notes(shown, cells, keys, names)
    if "verdict" in shown:
        yield from map(_, VERDICTS)

    scores = {column.score.name for column in shown.values() if column.score}
    if "objective" in scores and _objectives_differ(cells, keys):
        yield _(INCOMPARABLE)
    yield from score_notes(scores, cells)
    if "time" in scores and any(cell_result.from_cache for cell_result in cells):
        yield _(CACHED_TIME)
    yield from approximation_notes(cells)
    if any("h_chosen" in cell_result.runs[0] for cell_result in cells):
        yield _("h_chosen: the bandwidth that h=auto chose, without the true labels.")


def best_run_title(cells: Sequence[CellResult]) -> str:
    """Return the heading of ari_selected, such as "best of 10"."""
    counts = {len(cell_result.cell.seeds) for cell_result in cells}
    return _("best of {n}", n=counts.pop()) if len(counts) == 1 else _("best run")


def _success_notes(
    shown: Mapping[str, TableColumn],
    cells: Sequence[CellResult],
    keys: Sequence[str],
    names: DisplayNames,
) -> Iterator[str]:
    settings = [cell_result.cell.settings for cell_result in cells]
    if SUCCESS_COLUMNS & shown.keys():
        pairs = dict.fromkeys((cell["success_ari"], names.of_data(cell)) for cell in settings)
        bars = [_("{bar} on {data}", bar=bar, data=data) for bar, data in pairs]
        yield _("Success: ARI above {bars}.", bars=listed(bars, len(bars)))
    if "rate_low" in shown or "rate_high" in shown:
        yield _("95% from, to: Wilson's interval for the success rate.")
    if "restarts_99" in shown:
        yield from _restart_notes(cells, keys, names)
    if "block_success_rate" in shown:
        sizes = _alternatives(cell["best_of"] for cell in settings if cell.get("best_of"))
        yield _("block rate: the share of blocks of {n} seeds whose best run succeeds.", n=sizes)


def _restart_notes(
    cells: Sequence[CellResult], keys: Sequence[str], names: DisplayNames
) -> Iterator[str]:
    """Explain restarts_99, and name the rows in which only true labels would find the success."""
    yield _("restarts: the runs needed for a 99% chance of at least one success.")
    misleading = [
        names.of_cell(cell_result.cell, keys)
        for cell_result in cells
        if _best_run_misses_a_success(cell_result)
    ]
    if misleading:
        yield _(
            "At {cells}, these runs suggest that restarts will not help a user without labels: "
            "some succeed, but the one with the least objective does not.",
            cells=listed(misleading),
        )


def _best_run_misses_a_success(cell_result: CellResult) -> bool:
    successes = [run["ari"] > cell_result.cell.settings["success_ari"] for run in cell_result.runs]
    return any(successes) and not successes[cell_result.best]


def _objectives_differ(cells: Sequence[CellResult], keys: Sequence[str]) -> bool:
    """Say whether the rows' objectives are different functions."""
    deciding = [key for key in keys if key not in SAME_OBJECTIVE and key != "algorithm"]
    functions = set()
    for cell_result in cells:
        settings: Settings = cell_result.cell.settings
        functions.add(tuple(show(settings.get(key)) for key in ("kernel", *deciding)))
    return len(functions) > 1


def score_notes(scores: Iterable[str], cells: Sequence[CellResult]) -> Iterator[str]:
    """Say how these scores were measured, where there is more than one way."""
    scores = set(scores)
    if "nmi" in scores:
        norms = nmi_norms(cells)
        if len(norms) == 1:
            yield _(NMI_NORMS[norms[0]])
        else:
            yield _("NMI: over the mean or the entropy that nmi_norm names.")
    if "time" in scores:
        yield _(WALL_TIME)
    may_be_large = any(not 0 < cell_result.n_points <= SILHOUETTE_SAMPLE for cell_result in cells)
    if "silhouette" in scores and may_be_large:
        yield _(
            "Silhouettes use a sample of {n:,} points where there are more.", n=SILHOUETTE_SAMPLE
        )


def nmi_norms(cells: Iterable[CellResult]) -> list[str]:
    """Return the values of nmi_norm that these cells use."""
    return sorted(
        {cell_result.cell.settings.get("nmi_norm", DEFAULT_NMI_NORM) for cell_result in cells}
    )


def approximation_notes(cells: Sequence[CellResult]) -> Iterator[str]:
    """Say if the runs use landmarks, or a sample of the data."""
    if any(cell_result.cell.settings.get("n_landmarks") for cell_result in cells):
        yield _("Results with n_landmarks use the Nyström approximation, not the exact kernel.")
    sampled = [cell_result for cell_result in cells if cell_result.cell.settings.get("sample")]
    sizes = [
        cell_result.n_points
        for cell_result in sampled
        if cell_result.n_points == cell_result.cell.settings["sample"]
    ]
    if sizes:
        yield _("The runs use a sample of {n} points.", n=_alternatives(sizes))
    elif sampled and not sampled[0].n_points:  # a folder of format 1 does not tell the data's size
        most = max(cell_result.cell.settings["sample"] for cell_result in sampled)
        yield _("The runs use a sample of at most {n:,} points.", n=most)


def failure_notes(finished: int, planned: int) -> Iterator[str]:
    """Count the cells that failed, if any did."""
    if finished < planned:
        yield _("{n} of {all} cells failed and are left out.", n=planned - finished, all=planned)


def _alternatives(numbers: Iterable[int]) -> str:
    return _(" or ").join(f"{number:,}" for number in sorted(set(numbers)))
