"""`kkexp compare A B`: how two stored folders differ."""

import logging
from pathlib import Path

import pandas as pd

from kkexp.core.ari import adjusted_rand_index
from kkexp.reporting import differences
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.differences import Difference, listing
from kkexp.reporting.grid import Grid
from kkexp.store import stored as store

log = logging.getLogger("kkexp")


def _cross_table(first: pd.DataFrame, second: pd.DataFrame) -> tuple[bool, str]:
    """Return whether two labels.csv part their rows alike, and their ARI and cross-table."""
    both = first[["line", "cluster"]].merge(second[["line", "cluster"]], on="line")
    both = both[(both != "").all(axis=1)].astype(int)
    if both.empty:
        return False, "The folders have no labelled line in common."
    ones, others = both["cluster_x"].to_numpy(), both["cluster_y"].to_numpy()
    ari, counts = adjusted_rand_index(ones, others), pd.crosstab(ones, others)
    alone = sum((side["cluster"] != "").sum() for side in (first, second)) - 2 * len(both)
    rows = [[f"A {cluster}", *map(str, row)] for cluster, row in counts.iterrows()]
    head = f"ARI of their labels: {ari:z.3f}, on {len(both):,} lines."
    head += f" {alone:,} more have a cluster in only one." * bool(alone)
    grid = Grid(["cluster", *(f"B {cluster}" for cluster in counts)], rows)
    return ari == 1 and not alone, f"{head}\n\n{grid.text()}"


def compare(first: Path, second: Path) -> tuple[bool, str]:
    """Return whether two folders' results are equal, and how they differ. Computes nothing."""
    folders = [store.read(first), store.read(second)]
    sides = [one.result for one in folders]
    keys, ones, others = differences.matched(*sides)
    tables = [tables_of(side) for side in sides]
    numbers = list(differences.of_tables(keys, *tables))
    for label in (label for label in ones if label in others):
        numbers += differences.of_cells(label, ones[label], others[label])
    for folder, own in zip(folders, tables, strict=True):
        for name in (edited := folder.edited()):
            log.warning("%s was edited by hand", folder.path / name)
        for table in own.values():
            if any(differences.of_files(folder.path, table, edited)):
                numbers.append(Difference(str(folder.path), table.name, "its files", "", "edited"))
    alone = {"A": ones.keys() - others.keys(), "B": others.keys() - ones.keys()}
    parts, equal = [], not (numbers or any(alone.values()))
    if all("labels" in side.records for side in sides):  # their result is the labels
        same, cross = _cross_table(*(side.records["labels"] for side in sides))
        parts, equal = [cross], same and not numbers
    context = [*differences.of_settings(keys, *sides)]
    context += differences.of_provenance(*(side.provenance for side in sides))
    parts += [listing(found, "A", "B") for found in (context, numbers) if found]
    for side, cells in (("A", ones), ("B", others)):
        labels = [label or "its one cell" for label in cells if label in alone[side]]
        more = f", and {len(labels) - 12:,} more" * (len(labels) > 12)
        parts += [f"Cells only in {side}: {'; '.join(labels[:12])}{more}."] * bool(labels)
    verdict = "have equal results" if equal else "differ"
    return equal, "\n\n".join([f"A ({first}) and B ({second}) {verdict}.", *parts])
