"""What `cluster` found, in words. Every sentence is made from stored facts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from kkexp.clustering.findings import Findings
from kkexp.clustering.profile import MEAN, ProfileRow, rows_to_show
from kkexp.clustering.traits import Trait
from kkexp.clustering.units import digits_for, in_file_units
from kkexp.errors import one_line
from kkexp.render.grid import Grid
from kkexp.render.language import N_, _, listed
from kkexp.render.table import Table

EVIDENCE = {
    "strong": N_("The evidence is strong: every cluster stands well apart from the others."),
    "good": N_("The evidence is good: even clusters {a} and {b}, the closest, are clearly apart."),
    "mixed": N_("The evidence is mixed: some clusters stand apart, but {a} and {b} run together."),
    "weak": N_("The evidence is weak: no cluster stands clearly apart from the rest."),
    "none": N_("No division beats what chance gives in a single group."),
}

UNSTABLE = N_("The evidence is mixed: the clusters stand apart, but change with the rows used.")
"""Takes the place of the sentence for "mixed" if every border is clear."""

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
    "minmax": N_("Each feature is scaled to the range from 0 to 1."),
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

HEADINGS = {
    "method": N_("method"),
    "best": N_("best candidate"),
    "smallest": N_("smallest"),
    "leak": N_("leak"),
    "gaps": N_("gaps"),
    "agreement": N_("agreement"),
    "border": N_("border"),
    "needed": N_("needed"),
    "score": N_("total score"),
    "chosen": N_("chosen"),
}
"""Of the columns of choice.csv and k.csv. Any other keeps its name in the file."""

LEGENDS = {
    "smallest": N_("smallest: the rows in the smallest cluster."),
    "leak": N_("leak: how much of its clusters' links to near neighbours a partition cuts."),
    "gaps": N_("gaps: the gap around each cluster is wider than any inside it."),
    "agreement": N_("agreement: the mean ARI with the rivals for the same k."),
    "border": N_(
        "border: the weakest between two clusters. It is clear if it reaches what is needed."
    ),
    "score": N_("total score: a weighted sum of the measures. The highest wins, unless k is 1."),
}


@dataclass(frozen=True)
class Answer:
    """The sentences and small tables that the terminal and the page share."""

    findings: Findings
    tables: Mapping[str, pd.DataFrame]  # the rows of each CSV file by its stem, as numbers or text

    def text(self, *, with_features: bool = True) -> str:
        """Return it all as plain text, the answer first.

        The command line names the features in its account of the reading, and so not here.
        """
        paragraphs = [_lines([self.headline(), *self.evidence(), *self.diagnostics()])]
        if self.findings.k > 1:
            paragraphs.append(self.clusters().text())
        if self.named_in_describe():
            paragraphs.append(self._described().text())
        if against_truth := self.against_truth():
            paragraphs.append(_lines(against_truth))

        method = [*self.preparation(), *self.approximations(), self.chosen()]
        if with_features:
            method.insert(0, f"Clustered by {listed(self.findings.reading.features)}.")
        paragraphs.append(_lines([*method, f"Repeat it with: {self.findings.repeat}"]))
        return "\n\n".join(paragraphs)

    def headline(self) -> str:
        """Give the number of clusters."""
        k, n_rows = self.findings.k, self.findings.reading.n_rows
        if self.findings.too_few_rows:
            return _("1 cluster in {rows:,} rows.", rows=n_rows)
        if k == 1:
            return _("1 cluster: the {rows:,} rows look like one group.", rows=n_rows)
        return _("{k} clusters in {rows:,} rows.", k=k, rows=n_rows)

    def evidence(self) -> list[str]:
        """Say how far the clusters can be trusted, in everyday words."""
        findings = self.findings
        sentences = [self._evidence_grade()]
        if findings.evidence in ("mixed", "weak"):
            sentences.append(_("Take them as a useful division, not as natural groups."))
        if findings.division:
            sentence = _("The best division has {k} clusters: {command}")
            sentences.append(sentence.format(k=findings.runner_up, command=findings.division))
        elif findings.k == 1:
            sentences.append(_("To divide it anyway, give k=."))
        if findings.k_limit:
            sentence = _(
                "The search stops at {k} clusters, and there may be more. For more, give k=."
            )
            sentences.append(sentence.format(k=findings.k_limit))
        return sentences

    def _evidence_grade(self) -> str:
        grade, weakest = self.findings.evidence, self.findings.weakest
        if self.findings.too_few_rows:
            return _("There are too few distinct rows to judge any division.")
        if weakest is None:
            return _(EVIDENCE[grade])
        if grade == "mixed" and weakest.figure >= weakest.needed:
            return _(UNSTABLE)
        return _(EVIDENCE[grade], a=min(weakest.pair), b=max(weakest.pair))

    def diagnostics(self) -> list[str]:
        """Give the figures behind the evidence."""
        findings = self.findings
        sentences = []
        if findings.stability is not None and (findings.k > 1 or findings.division):
            sentence = _(
                "Their stability under resampling is {ari:z.2f}, as a mean ARI; 1 is perfect."
            )
            sentences.append(sentence.format(ari=findings.stability))
        if findings.k > 1 and findings.runner_up:
            sentences.append(_("The runner-up is k={k}.", k=findings.runner_up))
        return sentences

    def clusters(self) -> Grid:
        """Lay out each cluster's size and description."""
        rows = []
        for cluster, description in enumerate(self.descriptions()):
            size = self.findings.clusters[cluster].size
            percentage = 100 * size / self.findings.reading.n_rows
            rounded = f"{percentage:.0f}" if percentage >= 1 else f"{percentage:.1g}"  # never 0
            rows.append([str(cluster), str(size), rounded, description])
        notes = [_("In brackets: the cluster's median or mean, or the share of its rows.")]
        if n_unusual := self.findings.unusual:
            notes.append(_("Rows far from every cluster, marked unusual: {n:,}.", n=n_unusual))
        return Grid([_("cluster"), _("rows"), "%", _("what sets it apart")], rows, notes)

    def descriptions(self) -> list[str]:
        """Say what sets each cluster apart."""
        descriptions = []
        for cluster in self.findings.clusters:
            phrases = [self._phrase(trait) for trait in cluster.traits]
            descriptions.append(listed(phrases) if phrases else _("nothing stands out"))
        return descriptions

    def _phrase(self, trait: Trait) -> str:
        """Word a trait, with enough digits to tell it from the others in its column."""
        traits = [other for cluster in self.findings.clusters for other in cluster.traits]
        digits = digits_for(other.value for other in traits if other.column == trait.column)
        value = in_file_units(trait.value, trait.column, self.findings.reading, digits)
        if trait.statistic == MEAN:
            value = _("mean {value}", value=value)
        return _(TRAITS[trait.level], column=trait.column, value=value, share=trait.share)

    def profile(self) -> dict[str, list[ProfileRow]]:
        """Return the rows to show of each column, if there is a profile."""
        if "profile" not in self.tables:
            return {}
        return rows_to_show(self.tables["profile"], self.findings.averages, self.findings.reading)

    def named_in_describe(self) -> list[str]:
        """Name the describing columns that the user asked for. The label describes only if so."""
        reading = self.findings.reading
        return [
            name
            for name in reading.described
            if name == reading.label or reading.columns_left_out.get(name) == "described"
        ]

    def _described(self) -> Grid:
        """Lay out the profile of the columns in describe=."""
        profile = self.profile()
        rows = []
        for name in self.named_in_describe():
            rows += [[name, row.heading, *row.texts] for row in profile.get(name, ())]
        return Grid([_("cluster"), "", *map(str, range(self.findings.k)), _("all rows")], rows)

    def against_truth(self) -> list[str]:
        """Say how the clusters fare against the true labels, and how kernel k-means does."""
        ari, comparison = self.findings.ari, self.findings.comparison
        if ari is None:
            return []
        sentence = _("Against the true labels, which played no part in the choice: ARI {ari:z.3f}.")
        sentences = [sentence.format(ari=ari)]
        if comparison is None:
            return sentences
        if not comparison.is_chosen:
            sentence = _("For comparison, kernel k-means with {name} has ARI {ari:z.3f}.")
            sentences.append(sentence.format(name=comparison.method, ari=comparison.ari))
        sentences.append(_(VERDICTS[comparison.verdict] if comparison.verdict else NO_VERDICT))
        return sentences

    def preparation(self) -> list[str]:
        """Say what was done to the features' values."""
        scale = self.findings.scale
        if scale == "auto" and self.findings.shared_unit:
            scale = "shared"
        sentences = [_(SCALES[scale])]
        for treatment, names in self.findings.treated.items():
            if names:
                sentences.append(_(TREATMENTS[treatment], columns=listed(names)))
        return sentences

    def approximations(self) -> list[str]:
        """Say what was not computed exactly, on all the rows."""
        extension, n_landmarks = self.findings.extension, self.findings.landmarks
        sentences = []
        if extension == "solver" and n_landmarks:
            extension = "landmarks"
        if extension != "all":
            n_searched = self.findings.searched
            sentences.append(_("The choice was made on a sample of {n:,} rows.", n=n_searched))
            sentences.append(_(EXTENSIONS[extension], rows=self.findings.reading.n_rows))
        if n_landmarks:
            sentences.append(
                _("The fit uses Nyström's approximation, with {n} landmarks.", n=n_landmarks)
            )
        return sentences

    def chosen(self) -> str:
        """Name the chosen candidate."""
        return _("Chosen: k={k} {method}", k=self.findings.k, method=self.findings.method)


def legend_grid(candidates: pd.DataFrame) -> Grid:
    """Lay out rows of choice.csv or k.csv, and explain each column that they fill."""
    headings = {column: _(heading) for column, heading in HEADINGS.items()}
    value_names = {"chosen": {"chosen": _("chosen")}, "gaps": {"yes": _("yes")}}
    grid = Table("candidates", candidates, headings=headings, value_names=value_names).grid()
    notes = [_(legend) for column, legend in LEGENDS.items() if headings[column] in grid.headings]
    return replace(grid, notes=notes)


def _lines(sentences: list[str]) -> str:
    return "\n".join(map(one_line, sentences))
