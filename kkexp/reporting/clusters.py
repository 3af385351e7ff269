"""What `kkexp cluster` found, as tables and in plain words."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kkexp.core.arrays import Ints
from kkexp.core.method import Method
from kkexp.data.read.reading import Reading
from kkexp.errors import one_line
from kkexp.reporting.columns import COLUMNS, DEFAULT
from kkexp.reporting.formats import Grid, fixed
from kkexp.reporting.tables import INCOMPARABLE, Table, build_tables
from kkexp.runner.experiment import TableSpec
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.selection.choice import CLOSE
from kkexp.selection.contrast import WEAK
from kkexp.selection.decision import Decision

LEGEND = [
    "smallest: the rows in the smallest cluster.",
    "leak: how much of its clusters' links to near neighbours a partition cuts. Less is better.",
    "gaps: each cluster is an island, with a gap around it that is wider than any inside it.",
    f"The finalists are the rows with gaps, or else those within {CLOSE} times the least leak.",
    "agreement: a finalist's mean ARI with all finalists. The highest is chosen.",
    "For kernel=local, h is a multiple of each point's distance to its 7th neighbour.",
]
NOTES = {
    "choice": LEGEND,
    "k": [
        "contrast: how many times less the worst border leaks than a cut through one blob.",
        f"The largest k with a contrast of {WEAK:g} or more is chosen, if there is one.",
    ],
    "clusters": ["Each feature's median, in the file's units."],
}
CHAPTER = {
    "bandwidth": TableSpec(list(DEFAULT), ["h"], "like"),
    "objective": TableSpec(
        ["objective_found", "objective_true", "ari_selected", "verdict"], ["h"], "like"
    ),
    "init": TableSpec(["ari_min", "ari_median", "ari_max"], ["init"], "init"),
}
VERDICTS = {
    "solved": "solved. The chosen clusters match the true labels.",
    "objective": "the objective is at fault. With this kernel a wrong partition scores as low as "
    "the true labels or lower, so more restarts cannot help.",
    "search": "the search is at fault. The true labels score lower than the best run, so more "
    "seeds= may help, though the objective may be at fault too.",
}


def tables_of(result: ExperimentResult) -> dict[str, Table]:
    """Return an experiment's tables, or those of `cluster`: its records, with the runs' scores."""
    if not result.records:
        return build_tables(result, result.experiment.tables)
    spec = replace(next(iter(result.experiment.tables.values())), case="choice")
    sweep = build_tables(result, {"choice": spec})["choice"]
    scores = {name: n for name, n in sweep.decimals.items() if name != "objective_found"}
    tables = {n: Table(n, result.records[n], NOTES[n]) for n in NOTES if n in result.records}
    choice = tables["choice"].frame.drop(columns=list(COLUMNS), errors="ignore")
    frame = pd.concat([choice, sweep.frame[list(scores)]], axis=1)
    notes = [*NOTES["choice"], *(note for note in sweep.notes if note != INCOMPARABLE)]
    tables["choice"] = replace(sweep, frame=frame, decimals=scores, notes=notes)
    return tables | (build_tables(result, CHAPTER) if result.finished[0].n_classes else {})


def _apart_from(taken: tuple[str, ...], frame: pd.DataFrame) -> pd.DataFrame:
    """Rename the file's columns that would clash with ours."""
    return frame.rename(columns={name: f"{name} (file)" for name in taken})


@dataclass
class Selection:
    """The sweep's cells, the decision among them, and a cluster for each row of the data."""

    cells: list[CellResult]
    methods: list[Method]
    decision: Decision
    reading: Reading
    found: Ints  # of all rows, as the solver numbers them
    refitted: bool  # whether the solver has seen all rows

    @property
    def method(self) -> Method:
        """The chosen method."""
        return self.methods[self.decision.chosen]

    @property
    def chosen(self) -> CellResult:
        """The chosen cell."""
        return self.cells[self.decision.chosen]

    @cached_property
    def _numbers(self) -> Ints:
        """Each cluster's number for the user: 0 is the largest, and the earlier wins a tie."""
        every = np.append(self.found, np.arange(self.method.k))
        _, first, sizes = np.unique(every, return_index=True, return_counts=True)
        return np.argsort(np.lexsort((first, -sizes)))

    @cached_property
    def labels(self) -> Ints:
        """Each clustered row's cluster."""
        return self._numbers[self.found]

    def labels_frame(self) -> pd.DataFrame:
        """Return a row for each data row of the file. One that was dropped has no cluster."""
        frame = _apart_from(("line", "cluster"), self.reading.rows)
        clusters = pd.Series(self.labels, self.reading.values.index, dtype="Int64")
        return frame.assign(cluster=clusters).rename_axis("line").reset_index()

    def choice_records(self, sweep: Table) -> pd.DataFrame:
        """Return the candidates' settings and evidence."""
        decision, places = self.decision, range(len(self.cells))
        frame = sweep.frame.drop(columns=list(sweep.decimals))
        if "h" not in frame:
            frame["h"] = [done.cell.settings.get("h") for done in self.cells]
        frame = frame.assign(
            smallest=[np.unique(d.labels, return_counts=True)[1].min() for d in self.cells],
            leak=[fixed(leak, 5) for leak in decision.leaks],
            gaps=["yes" if gaps else "" for gaps in decision.gaps],
            agreement=[fixed(agreement, 3) for agreement in decision.agreements],
            chosen=["chosen" if place == decision.chosen else "" for place in places],
        )
        return frame

    def k_records(self) -> pd.DataFrame:
        """Compare each k's winner."""
        rows = [
            (k, self.cells[at], self.decision.contrasts[k])
            for k, at in self.decision.winners.items()
        ]
        columns = {
            "k": [k for k, _, _ in rows],
            "best": [done.cell.label(("kernel", "cut", "h")) for _, done, _ in rows],
            "contrast": [fixed(found.ratio, 1) for _, _, found in rows],
            "gaps": ["yes" if found.gaps else "" for _, _, found in rows],
            "chosen": ["chosen" if done is self.chosen else "" for _, done, _ in rows],
        }
        return pd.DataFrame(columns)

    def clusters_records(self) -> pd.DataFrame:
        """Return each cluster's size and medians."""
        groups = _apart_from(("cluster", "size"), self.reading.values).groupby(self.labels)
        medians = {name: [f"{v:z.8g}" for v in values] for name, values in groups.median().items()}
        columns = {"cluster": list(groups.groups), "size": groups.size().tolist(), **medians}
        return pd.DataFrame(columns)

    def name(self) -> str:
        """Name the chosen cell."""
        return self.chosen.cell.label(("k", "kernel", "cut", "h"))

    @property
    def weak(self) -> bool:
        """Whether some border may be no valley at all."""
        return self.decision.contrasts[self.method.k].weak

    def strength(self) -> str:
        """Say how strong the evidence is."""
        found = self.decision.contrasts[self.method.k]
        pair = "clusters {} and {}".format(*sorted(self._numbers[list(found.pair)]))
        ratio = f"a contrast of {found.ratio:.1f}, where a cut through one blob has about 1"
        if found.gaps:
            return "The evidence is strong: a clear gap surrounds each cluster."
        if not found.weak:
            return f"The evidence is good: even the border between {pair} has {ratio}."
        doubt = f"the border between {pair} has {ratio}. They may overlap, or be one group."
        if self.decision.apart is None:
            return f"The evidence is weak: {doubt}"
        apart = self._numbers[self.decision.apart]
        return f"The evidence is mixed: cluster {apart} stands apart, but {doubt}"

    def approximation(self) -> str | None:
        """Say what was not computed on all rows with the exact kernel."""
        used, n, landmarks = self.chosen.n_points, len(self.found), self.method.n_landmarks
        how = (
            f"Nyström's approximation, with {landmarks} landmarks"
            if landmarks
            else "the exact kernel"
        )
        if used == n:
            return f"The fit uses {how}." if landmarks else None
        chosen = f"The choice was made on a sample of {used:,} rows."
        if self.refitted:
            return f"{chosen} All {n:,} rows were then fitted with {how}."
        return (
            f"{chosen} The fit of all {n:,} rows is an approximation, the Nyström extension of "
            "that sample: each row joins the nearest of its cluster centres in feature space."
        )

    def verdict(self, ari: float, sweep: Table, objective: Table) -> list[str]:
        """Say how the choice fares against the true labels, and what is at fault."""
        said = [
            f"Against the true labels, which played no part in the choice: ARI {fixed(ari, 3)}."
        ]
        row = objective.frame.iloc[objective.cells.index(self.chosen.cell)]
        if row["verdict"] in VERDICTS:
            said.append(f"Verdict: {VERDICTS[row['verdict']]}")
        elif self.method.k != self.chosen.n_classes:
            said.append(
                f"No verdict: k is not the number of true classes, {self.chosen.n_classes}."
            )
        else:
            said.append("No verdict: some rows have no label, so the labels have no objective.")
        scores = sweep.frame["ari_selected"]
        if scores.max() > row["ari_selected"] + 0.05:
            best = self.cells[int(scores.idxmax())].cell.label(("k", "kernel", "cut", "h"))
            said.append(f"In hindsight, {best} does better: ARI {fixed(scores.max(), 3)}.")
        return said

    def text(self, tables: dict[str, Table], verdict: list[str], repeat: str) -> str:
        """Return it all for a terminal, ending with what matters most."""
        grids = {name: Grid.of(table) for name, table in tables.items()}
        clusters = grids.pop("clusters")
        if len(clusters.headings) > max(8, len(clusters.rows) + 1):
            head, *rows = map(list, zip(clusters.headings, *clusters.rows, strict=True))
            clusters = Grid(head, rows, clusters.notes)
        read = f"Clustered {len(self.found):,} rows by {', '.join(self.reading.values.columns)}."
        read += " See the warnings at the top." if self.reading.doubts else ""
        said = [read, f"Chosen: {self.name()}", self.strength(), self.approximation(), *verdict]
        parts = [
            f"## {name}\n\n{grid.text()}" for name, grid in (grids | {"clusters": clusters}).items()
        ]
        lines = [one_line(line) for line in (*said, f"Repeat it with: {repeat}") if line]
        return "\n\n".join([*parts, "\n".join(lines)])
