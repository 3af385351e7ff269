"""What `cluster` found, in words. Every sentence is made from stored facts."""

from functools import cached_property
from itertools import chain

from kkexp.clustering import evidence
from kkexp.clustering.heatmap import heat_columns
from kkexp.clustering.profile import MEAN
from kkexp.clustering.result import Clustering
from kkexp.clustering.runs import CHOICE, JUDGED
from kkexp.clustering.tables import tables_of
from kkexp.clustering.traits import Trait
from kkexp.clustering.units import digits_for, in_file_units
from kkexp.errors import one_line
from kkexp.render.formats import fixed
from kkexp.render.grid import Grid
from kkexp.render.language import N_, _, listed
from kkexp.runner.tables.build import Table

TRAITS = {
    "high": N_("high {column} ({value})"),
    "low": N_("low {column} ({value})"),
    "middle": N_("middling {column} ({value})"),
    "category": N_("{column} {value} ({share:.0%})"),
    "rarely_high": N_("{column} is rarely high"),
    "rarely_low": N_("{column} is rarely low"),
    "rarely": N_("{column} is rarely {value} ({share:.0%})"),
    "zero": N_("no {column}"),
    "blank": N_("{column} is blank ({share:.0%})"),
}
"""By the levels that traits.py defines."""

SCALES = {
    "none": N_("The features are used as given."),
    "standard": N_("Each feature is scaled by its mean and standard deviation."),
    "robust": N_("Each feature is scaled by its median and quartiles."),
    "auto": N_("The features are put on one scale."),
    "shared": N_("The features seem to share a unit, so their geometry is kept."),
}

TREATMENTS = {
    "bend": N_("Long tails are compressed in {columns}."),
    "coarse": N_("With few distinct values, less weight goes to {columns}."),
    "wild": N_("Wild values are pulled in, in {columns}."),
}

EXTENSIONS = {
    "mixture": N_("Each of the {rows:,} rows then went to its likeliest cluster."),
    "neighbour": N_("Each of the {rows:,} rows then went to its nearest sampled row's cluster."),
    "solver": N_("All {rows:,} rows were then fitted with the exact kernel."),
    "landmarks": N_("All {rows:,} rows were then fitted."),
    "centres": N_(
        "The fit of all {rows:,} rows is an approximation, the Nyström extension of that sample: "
        "each row joins the nearest of its cluster centres in feature space."
    ),
}
"""How the rows outside the searched sample got their clusters."""

VERDICTS = {
    "solved": N_("Verdict: solved. Its clusters match the true labels."),
    "objective": N_(
        "Verdict: the objective does not single out the true labels. With this kernel a wrong "
        "partition scores as low as they do, or lower."
    ),
    "search": N_(
        "Verdict: the search is at fault. The true labels score lower than the best run, so more "
        "seeds= may help, though the objective may be at fault too."
    ),
}
NO_VERDICT = N_("No verdict: that needs as many clusters as classes, and a label on every row.")

LEAST_ARI_GAIN = 0.05
"""A candidate is named as better in hindsight from this gain on. Less is a few rows."""


class Answer:
    """The sentences and small tables that the terminal and the page share."""

    def __init__(self, result: Clustering) -> None:
        self.result = result
        self.findings = result.findings
        self.reading = result.findings["reading"]
        self.n_rows: int = self.reading["n_rows"]

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The clustering's tables, in the language that is current at their first use."""
        return tables_of(self.result)

    def headline(self) -> str:
        """Give the number of clusters."""
        if evidence.has_too_few_rows(self.findings):
            return _("1 cluster in {rows:,} rows.", rows=self.n_rows)
        if self.findings["k"] == 1:
            return _("1 cluster: the {rows:,} rows look like one group.", rows=self.n_rows)
        return _("{k} clusters in {rows:,} rows.", k=self.findings["k"], rows=self.n_rows)

    def descriptions(self) -> list[str]:
        """Say what sets each cluster apart."""
        descriptions = []
        for cluster in self.findings["clusters"]:
            phrases = [self._trait(trait) for trait in cluster["traits"]]
            descriptions.append(listed(phrases) if phrases else _("nothing stands out"))
        return descriptions

    def _trait(self, trait: Trait) -> str:
        column = trait["column"]
        digits = digits_for(self._cited_values(column))
        value = in_file_units(trait["value"], column, self.reading, digits)
        if trait.get("statistic") == MEAN:
            value = _("mean {value}", value=value)
        return _(TRAITS[trait["level"]], **trait | {"value": value})

    def _cited_values(self, column: str) -> list[object]:
        """Return the values that any cluster's traits give for a column."""
        traits = chain.from_iterable(cluster["traits"] for cluster in self.findings["clusters"])
        return [trait["value"] for trait in traits if trait["column"] == column]

    def clusters(self) -> Grid:
        """Lay out each cluster's size and description."""
        rows = []
        for cluster, description in enumerate(self.descriptions()):
            size = self.findings["clusters"][cluster]["size"]
            percentage = 100 * size / self.n_rows
            rounded = f"{percentage:.0f}" if percentage >= 1 else f"{percentage:.1g}"  # never 0
            rows.append([str(cluster), str(size), rounded, description])
        notes = [_("In brackets: the cluster's median or mean, or the share of its rows.")]
        if n_unusual := self.findings["unusual"]:
            notes.append(_("Rows far from every cluster, marked unusual: {n:,}.", n=n_unusual))
        return Grid([_("cluster"), _("rows"), "%", _("what sets it apart")], rows, notes)

    def named_in_describe(self) -> list[str]:
        """Name the describing columns that the user asked for."""
        left_out = self.reading["columns_left_out"]
        names = []
        for name in self.reading.get("described", ()):
            is_label = name not in left_out  # the label describes only if describe= names it
            if is_label or left_out[name]["code"] == "described":
                names.append(name)
        return names

    def _described(self) -> Grid:
        """Lay out the profile of the columns in describe=."""
        columns = heat_columns(self.result)
        rows = []
        for name in self.named_in_describe():
            if name in columns:
                rows += [
                    [name, row.statistic, *row.texts, row.overall] for row in columns[name].rows
                ]
        return Grid([_("cluster"), "", *map(str, range(self.findings["k"])), _("all rows")], rows)

    def preparation(self) -> list[str]:
        """Say what was done to the features' values."""
        scale = self.findings["scale"]
        if scale == "auto" and self.findings["shared_unit"]:
            scale = "shared"
        sentences = [_(SCALES[scale])]
        for treatment, names in self.findings["treated"].items():
            if names:
                sentences.append(_(TREATMENTS[treatment], columns=listed(names)))
        return sentences

    def approximations(self) -> list[str]:
        """Say what was not computed exactly, on all the rows."""
        extension, n_landmarks = self.findings["extension"], self.findings["landmarks"]
        sentences = []
        if extension == "solver" and n_landmarks:
            extension = "landmarks"
        if extension != "all":
            n_searched = self.findings["searched"]
            sentences.append(_("The choice was made on a sample of {n:,} rows.", n=n_searched))
            sentences.append(_(EXTENSIONS[extension], rows=self.n_rows))
        if n_landmarks:
            sentences.append(
                _("The fit uses Nyström's approximation, with {n} landmarks.", n=n_landmarks)
            )
        return sentences

    def chosen(self) -> str:
        """Name the chosen candidate."""
        return _("Chosen: k={k} {method}", k=self.findings["k"], method=self.findings["method"])

    def against_truth(self) -> list[str]:
        """Say how the clusters fare against the true labels, and how kernel k-means does."""
        ari = self.findings["ari"]
        if ari is None:
            return []
        score = _(
            "Against the true labels, which played no part in the choice: ARI {ari:z.3f}.", ari=ari
        )
        return [score, *self._better_candidate(ari), *self._verdict()]

    def _better_candidate(self, chosen_ari: float) -> list[str]:
        candidates = self.tables["choice"].frame
        if "ari_selected" not in candidates:
            return []
        scores = candidates["ari_selected"].dropna()
        if scores.empty or scores.max() <= chosen_ari + LEAST_ARI_GAIN:
            return []
        row = candidates.loc[scores.idxmax()]
        keys = [key for key in ("k", "method", "kernel", "cut", "h") if fixed(row[key], None)]
        best = " ".join(f"{key}={row[key]}" for key in keys)
        return [_("In hindsight, {best} does better: ARI {ari:z.3f}.", best=best, ari=scores.max())]

    def _verdict(self) -> list[str]:
        """Say whether kernel k-means finds the true labels, and if not, what is known of why."""
        objective = self.tables["objective"]
        position = [JUDGED in cell.cases for cell in objective.cells].index(True)
        cell, row = objective.cells[position], objective.frame.iloc[position]
        verdict = _(VERDICTS.get(row["verdict"], NO_VERDICT))
        if CHOICE in cell.cases:
            return [verdict]
        comparison = _(
            "For comparison, kernel k-means with {name} has ARI {ari:z.3f}.",
            name=cell.label(("kernel", "cut", "h")),
            ari=row["ari_selected"],
        )
        return [comparison, verdict]

    def text(self, *, with_features: bool = True) -> str:
        """Return it all as plain text, the answer first.

        The command line names the features in its account of the reading, and so not here.
        """
        grounds = evidence.for_everyone(self.findings) + evidence.for_specialists(self.findings)
        paragraphs = [_lines([self.headline(), *grounds])]
        if self.findings["k"] > 1:
            paragraphs.append(self.clusters().text())
        if self.named_in_describe():
            paragraphs.append(self._described().text())
        if against_truth := self.against_truth():
            paragraphs.append(_lines(against_truth))

        method = [*self.preparation(), *self.approximations(), self.chosen()]
        if with_features:
            method.insert(0, self.features())
        paragraphs.append(_lines([*method, f"Repeat it with: {self.findings['repeat']}"]))
        return "\n\n".join(paragraphs)

    def features(self) -> str:
        """Name the features."""
        return _("Clustered by {columns}.", columns=listed(self.reading["features"]))


def _lines(sentences: list[str]) -> str:
    return "\n".join(map(one_line, sentences))
