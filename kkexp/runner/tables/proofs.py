"""What the proofs of a table's cells mean, in words."""

from collections.abc import Iterator, Sequence

from kkexp.render.language import N_, _, listed
from kkexp.runner.results import CellResult
from kkexp.runner.tables.names import DisplayNames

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


def optimum(cells: Sequence[CellResult], keys: Sequence[str], names: DisplayNames) -> Iterator[str]:
    """Say for which settings the true classes are provably the optimum, and for which not."""
    optimal, not_optimal = [], []
    for cell_result in cells:
        if (
            not cell_result.proof.get("proved")
            or cell_result.cell.settings["k"] != cell_result.n_classes
        ):
            continue
        if cell_result.proof["ari_best"] == 1:
            optimal.append(names.of_cell(cell_result.cell, keys))
        elif cell_result.proof["ari_best"] < 1:
            not_optimal.append(names.of_cell(cell_result.cell, keys))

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


def proof_notes(cells: Sequence[CellResult]) -> Iterator[str]:
    """Explain the columns of prove=true, and each bound that is weaker or missing."""
    proofs = [cell_result.proof for cell_result in cells]
    if any("proved" in proof for proof in proofs):
        yield _("proved: the best partition known is the only optimum.")
    if any("proved" in cell_result.proof and cell_result.n_classes for cell_result in cells):
        yield _(
            "cause: none if the best run succeeded; objective if the proved optimum is no success, "
            "so that no search can help; search if it is one, and the runs missed it."
        )
    if any(proof["bound"] == "full" and not proof["proved"] for proof in proofs):
        yield _("Where nothing is proved, optima may tie, or a larger prove_steps= may be needed.")
    bounds = {proof["bound"] for proof in proofs}
    for bound, note in BOUNDS.items():
        if bound in bounds:
            yield _(note)
