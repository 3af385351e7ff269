"""What the proofs of a table's cells mean, in words."""

from collections.abc import Iterator, Sequence

from kkexp.reporting.language import N_, _, listed
from kkexp.runner.results import CellResult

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


def optimum(cells: Sequence[CellResult], keys: Sequence[str]) -> Iterator[str]:
    """Say for which settings the true classes are provably the optimum, and for which not."""
    proved = [one for one in cells if one.proof.get("proved") and one.n_classes]
    proved = [one for one in proved if one.cell.settings["k"] == one.n_classes]
    rings = all(one.cell.settings["dataset"] == "circles" for one in cells)
    truth = _("The rings") if rings else _("The true classes")
    if yes := [one.cell.label(keys) for one in proved if one.proof["ari_best"] == 1]:
        yield _("{truth} are provably the only optimum at {cells}.", truth=truth, cells=listed(yes))
    if no := [one.cell.label(keys) for one in proved if one.proof["ari_best"] < 1]:
        yield _("{truth} are provably not the optimum at {cells}.", truth=truth, cells=listed(no))


def proof_notes(cells: Sequence[CellResult]) -> Iterator[str]:
    """Explain the columns of prove=true, and each bound that is weaker or missing."""
    proofs = [one.proof for one in cells]
    if any("proved" in proof for proof in proofs):
        yield _("proved: the best partition known is the only optimum.")
    if any("proved" in one.proof and one.n_classes for one in cells):
        yield _(
            "cause: none if the best run succeeded; objective if the proved optimum is no success, "
            "so that no search can help; search if it is one, and the runs missed it."
        )
    if any(proof["bound"] == "full" and not proof["proved"] for proof in proofs):
        yield _("Where nothing is proved, optima may tie, or a larger prove_steps= may be needed.")
    yield from (
        _(words) for code, words in BOUNDS.items() if any(p["bound"] == code for p in proofs)
    )
