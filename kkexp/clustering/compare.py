"""`kkexp compare A B` for two clusterings. Their result is their labels."""

import pandas as pd

from kkexp.clustering import folder
from kkexp.core.ari import adjusted_rand_index
from kkexp.reporting import differences
from kkexp.reporting.grid import Grid
from kkexp.store.stored import StoredFolder


def compare(first: StoredFolder, second: StoredFolder) -> tuple[bool, list[str]]:
    """Return whether two folders part their rows alike, and paragraphs on how they differ."""
    is_equal, cross_table = _cross_table(
        first.records(folder.LABELS), second.records(folder.LABELS)
    )
    first_settings, second_settings = [first.experiment.settings], [second.experiment.settings]
    context = list(differences.of_settings([], first_settings, second_settings))
    context += differences.of_provenance(first.provenance, second.provenance)
    paragraphs = [cross_table]
    if context:
        paragraphs.append(differences.listing(context, "A", "B"))
    return is_equal, paragraphs


def _cross_table(first: pd.DataFrame, second: pd.DataFrame) -> tuple[bool, str]:
    """Return whether two labels.csv part their rows alike, and their ARI and cross-table."""
    first, second = (
        side.loc[side["cluster"] != "", ["line", "cluster"]] for side in (first, second)
    )
    both = first.merge(second, on="line").astype(int)
    if both.empty:
        return False, "The folders have no labelled line in common."
    first_labels, second_labels = both["cluster_x"].to_numpy(), both["cluster_y"].to_numpy()
    ari = adjusted_rand_index(first_labels, second_labels)
    heading = f"ARI of their labels: {ari:z.3f}, on {len(both):,} lines."
    unmatched = len(first) + len(second) - 2 * len(both)
    if unmatched:
        heading += f" {unmatched:,} more have a cluster in only one."
    counts = pd.crosstab(first_labels, second_labels)
    rows = [[f"A {cluster}", *map(str, row)] for cluster, row in counts.iterrows()]
    grid = Grid(["cluster", *(f"B {cluster}" for cluster in counts)], rows)
    return ari == 1 and not unmatched, f"{heading}\n\n{grid.text()}"
