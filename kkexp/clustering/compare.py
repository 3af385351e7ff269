"""`kkexp compare A B` for two clusterings. Match their rows, and compare the labels."""

import re
from dataclasses import dataclass
from typing import Self

import pandas as pd

from kkexp.clustering.folder import LABELS, read_options
from kkexp.core.ari import adjusted_rand_index
from kkexp.data.read.columns import canonical
from kkexp.data.read.numbers import counts_rows
from kkexp.data.read.roles import ID_NAME, ROW_NAME
from kkexp.data.reading import folded
from kkexp.render.grid import Grid
from kkexp.store.differences import diff_manifests, diff_settings, listing
from kkexp.store.stored import StoredFolder

OUR_COLUMNS = ("line", "cluster", "unusual")
"""The columns of labels.csv that are not the user's."""

LEAST_IDENTIFIED_SHARE = 0.5
"""A column is an ID if it tells more than this share of the rows apart, in both folders."""


@dataclass
class Side:
    """The rows that have a cluster in one of the two folders."""

    lines: pd.Series
    clusters: pd.Series
    names: dict[str, pd.Series]  # the columns that may identify them, by their folded names

    @classmethod
    def of(cls, stored: StoredFolder) -> Self:
        """Read a folder's labels.csv."""
        rows = stored.records(LABELS)
        rows = rows[rows["cluster"] != ""]
        users_columns = [name for name in rows if name not in OUR_COLUMNS]
        if read_options(stored).reading.label is not None:
            users_columns.pop()  # the true classes come last
        names = {folded(name): rows[name] for name in users_columns}
        return cls(rows["line"], rows["cluster"].astype(int), names)


def compare_clusterings(first: StoredFolder, second: StoredFolder) -> tuple[bool, list[str]]:
    """Return whether two folders part their rows alike, and paragraphs on how they differ."""
    is_equal, paragraphs = _compare_labels(
        Side.of(first), Side.of(second), is_same_file=_have_same_file(first, second)
    )
    first_settings, second_settings = (
        read_options(first).settings(),
        read_options(second).settings(),
    )
    context = list(diff_settings([], [first_settings], [second_settings]))
    context += diff_manifests(first.manifest, second.manifest)
    if context:
        paragraphs.append(listing(context, "A", "B"))
    return is_equal, paragraphs


def _compare_labels(a: Side, b: Side, *, is_same_file: bool) -> tuple[bool, list[str]]:
    id_column = _shared_id(a, b, is_same_file=is_same_file)
    if id_column:
        a_keys, b_keys = _unique_ids(a.names[id_column]), _unique_ids(b.names[id_column])
        matched_by = f"matched by '{a_keys.name}'"
    else:
        a_keys, b_keys = a.lines, b.lines
        matched_by = "matched by line"
    a_clusters = a.clusters[a_keys.index].set_axis(a_keys)
    b_clusters = b.clusters[b_keys.index].set_axis(b_keys)
    shared = a_clusters.index.intersection(b_clusters.index)

    notes = []
    only_a, only_b = len(a_keys) - len(shared), len(b_keys) - len(shared)
    if only_a or only_b:
        notes.append(f"Rows with a cluster in only one: {only_a:,} in A, and {only_b:,} in B.")
    unnamed_a, unnamed_b = len(a.lines) - len(a_keys), len(b.lines) - len(b_keys)
    if unnamed_a or unnamed_b:
        notes.append(
            f"Rows that cannot be matched, since their '{a_keys.name}' is blank or repeated: "
            f"{unnamed_a:,} in A, and {unnamed_b:,} in B."
        )
    is_row_number = not id_column or (_is_row_number(a_keys) and _is_row_number(b_keys))
    if is_row_number and not is_same_file:
        notes.append(
            "The files are not known to be the same, and only the rows' numbers match them. If "
            "rows were added, removed or sorted, this compares different rows. To be sure, give "
            "both files a column of IDs."
        )
    if shared.empty:
        return False, ["\n".join([f"They have no row in common, {matched_by}.", *notes])]

    a_labels, b_labels = a_clusters[shared].to_numpy(), b_clusters[shared].to_numpy()
    ari = adjusted_rand_index(a_labels, b_labels)
    heading = f"ARI of their labels: {ari:z.3f}, on {len(shared):,} rows, {matched_by}."
    counts = pd.crosstab(a_labels, b_labels)
    rows = [[f"A {cluster}", *map(str, row)] for cluster, row in counts.iterrows()]
    grid = Grid(["cluster", *(f"B {cluster}" for cluster in counts)], rows)
    is_equal = ari == 1 and len(shared) == len(a.lines) == len(b.lines)
    return is_equal, ["\n".join([heading, *notes]), grid.text()]


def _shared_id(a: Side, b: Side, *, is_same_file: bool) -> str | None:
    """Return the column of both folders that identifies their rows best, if any does."""
    ranks = {}
    for column in a.names:
        if column not in b.names:
            continue
        a_ids, b_ids = _unique_ids(a.names[column]), _unique_ids(b.names[column])
        share = min(len(a_ids) / len(a.lines), len(b_ids) / len(b.lines))
        if share <= LEAST_IDENTIFIED_SHARE or (is_same_file and share < 1):
            continue  # in one and the same file, the lines match every row
        is_row_number = _is_row_number(a_ids) and _is_row_number(b_ids)
        n_matched = int(a_ids.isin(b_ids).sum())
        is_called_id = bool(ID_NAME.fullmatch(a_ids.name))
        if n_matched or is_called_id or ROW_NAME.fullmatch(a_ids.name):
            ranks[column] = (not is_row_number, is_called_id, n_matched)
    return max(ranks, key=ranks.__getitem__, default=None)


def _unique_ids(column: pd.Series) -> pd.Series:
    """Return the values that are in just one row. 7.0 and 007 are 7, as programs respell it."""
    ids = column.map(canonical).str.replace(r"^0+(?=\d+$)", "", regex=True)
    return ids[(ids != "") & ~ids.duplicated(keep=False)]


def _is_row_number(ids: pd.Series) -> bool:
    """Say whether a column only counts the rows, so that each export may number them anew."""
    if re.search(r"(?i:(?<![a-z])u?id(?![a-z]))|I[Dd]$|编号|学号", ids.name):
        return False
    return counts_rows(pd.to_numeric(ids, errors="coerce").to_numpy(float))


def _have_same_file(first: StoredFolder, second: StoredFolder) -> bool:
    """Say whether two folders were made from one table, be it under two names."""
    if read_options(first).reading.sheet != read_options(second).reading.sheet:
        return False
    first_files, second_files = first.manifest.inputs, second.manifest.inputs
    return any(a.has_same_content(b) for a in first_files for b in second_files)
