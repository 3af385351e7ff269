"""The notes under a table, which explain its columns, its proofs and their limits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from kkexp.core.scores import DEFAULT_NMI_NORM, SILHOUETTE_SAMPLE
from kkexp.render.language import N_, _, listed
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import CellResult
from kkexp.runner.tables.columns import TableColumn
from kkexp.runner.tables.names import DisplayNames
from kkexp.runner.tables.samples import identity, objective_of, score_values

SUCCESS_COLUMNS = {
    "successes",
    "success_rate",
    "verdict",
    "cause",
    "block_success_rate",
    "restarts_99",
}
INCOMPARABLE = N_("Objectives of different kernels, bandwidths, data or k cannot be compared.")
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
BOUNDS = {
    "blocks": N_(
        "blocks: too large for the full relaxation, so the bound is a sum over random blocks. It "
        "has no certificate, and proves no optimum."
    ),
    "landmarks": N_("landmarks: no bound, since the kernel is approximate."),
    "other_method": N_("other_method: no bound, since only k-means and kernel k-means have one."),
    "too_large_indefinite": N_(
        "too_large_indefinite: no bound, since so many points need a definite kernel."
    ),
    "too_large_blocks": N_(
        "too_large_blocks: no bound, since no block for this k fits in memory=."
    ),
    "stopped": N_("stopped: no bound, since its search failed, as for lack of memory."),
}
"""The note for each value of the `bound` column but "full"."""


def legend(
    experiment: Experiment,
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
    objectives = (identity(objective_of(experiment, cell_result)) for cell_result in cells)
    if "objective" in scores and len(set(objectives)) > 1:
        yield _(INCOMPARABLE)
    yield from score_notes(scores, cells)
    if "time" in scores and any(cell_result.from_cache for cell_result in cells):
        yield _("cached: an earlier command measured this time. cache=false measures it again.")
    yield from approximation_notes(cells)
    if any(cell_result.runs[0].chosen for cell_result in cells):
        yield _("chosen: the number that the rule gave, without the true labels.")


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
    successes = score_values(cell_result, "ari") > cell_result.cell.settings["success_ari"]
    return any(successes) and not successes[cell_result.best]


def score_notes(scores: Iterable[str], cells: Sequence[CellResult]) -> Iterator[str]:
    """Say how these scores were measured, where there is more than one way."""
    scores = set(scores)
    if "nmi" in scores:
        norms = {
            cell_result.cell.settings.get("nmi_norm", DEFAULT_NMI_NORM) for cell_result in cells
        }
        if len(norms) == 1:
            yield _(NMI_NORMS[norms.pop()])
        else:
            yield _("NMI: over the mean or the entropy that nmi_norm names.")
    if "time" in scores:
        yield _("Times are the wall time of one run.")
    is_large = any(cell_result.n_points > SILHOUETTE_SAMPLE for cell_result in cells)
    if "silhouette" in scores and is_large:
        yield _(
            "Silhouettes use a sample of {n:,} points where there are more.", n=SILHOUETTE_SAMPLE
        )


def approximation_notes(cells: Sequence[CellResult]) -> Iterator[str]:
    """Say if the runs use landmarks, or a sample of the data."""
    if any(cell_result.cell.settings.get("n_landmarks") for cell_result in cells):
        yield _("Results with n_landmarks use the Nyström approximation, not the exact kernel.")
    sizes = [
        cell_result.n_points
        for cell_result in cells
        if cell_result.n_points == cell_result.cell.settings.get("sample")
    ]
    if sizes:
        yield _("The runs use a sample of {n} points.", n=_alternatives(sizes))


def failure_notes(finished: int, planned: int) -> Iterator[str]:
    """Count the cells that failed, if any did."""
    if finished < planned:
        yield _("{n} of {all} cells failed and are left out.", n=planned - finished, all=planned)


def _alternatives(numbers: Iterable[int]) -> str:
    return _(" or ").join(f"{number:,}" for number in sorted(set(numbers)))


def optimum(cells: Sequence[CellResult], keys: Sequence[str], names: DisplayNames) -> Iterator[str]:
    """Say for which settings the true classes are provably the optimum, and for which not."""
    optimal, not_optimal = [], []
    for cell_result in cells:
        cell, proof = cell_result.cell, cell_result.proof
        if not proof or not proof.proved or cell.settings["k"] != cell_result.n_classes:
            continue
        if proof.ari_best == 1:
            optimal.append(names.of_cell(cell, keys))
        else:
            not_optimal.append(names.of_cell(cell, keys))

    are_rings = all(cell_result.cell.settings["dataset"] == "circles" for cell_result in cells)
    truth = _("The rings") if are_rings else _("The true classes")
    if optimal:
        yield _(
            "{truth} are provably the only optimum at {cells}.", truth=truth, cells=listed(optimal)
        )
    if not_optimal:
        yield _(
            "{truth} are provably not the optimum at {cells}.",
            truth=truth,
            cells=listed(not_optimal),
        )


def proof_notes(cells: Sequence[CellResult], prove_gap: float | None) -> Iterator[str]:
    """Explain the columns of prove=true, and each bound that is weaker or missing."""
    proofs = [cell_result.proof for cell_result in cells if cell_result.proof]
    attempts = [cell for cell in cells if cell.proof and cell.proof.proved is not None]
    if attempts:
        yield _("proved: the best partition known is the only optimum.")
    if attempts and prove_gap:
        yield _(
            "solved to gap: the bound is within {gap:g} of the best objective, as a share of it. "
            "The proof stops there, so the only optimum may be left unproved.",
            gap=prove_gap,
        )
    if any(cell_result.n_classes for cell_result in attempts):
        yield _(
            "cause: none if the best run succeeded; objective if the proved optimum is no success, "
            "so that no search can help; search if it is one, and the runs missed it."
        )
    certified = [proof for proof in proofs if proof.bound == "full"]
    if any(proof.solved is False for proof in certified):
        yield _("Where the gap is not reached, a larger prove_steps= may be needed.")
    if not prove_gap and not all(proof.proved for proof in certified):
        yield _("Where nothing is proved, optima may tie, or a larger prove_steps= may be needed.")
    bounds = {proof.bound for proof in proofs}
    for bound, note in BOUNDS.items():
        if bound in bounds:
            yield _(note)
