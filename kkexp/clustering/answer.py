"""What `cluster` found, in plain words. Every sentence is made from the stored findings."""

from dataclasses import dataclass

import pandas as pd

from kkexp.clustering import evidence
from kkexp.config.settings import Settings
from kkexp.errors import one_line
from kkexp.reporting.formats import fixed
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import N_, _, listed
from kkexp.reporting.tables import Table

TRAITS = {
    "high": N_("high {column} ({value})"),
    "low": N_("low {column} ({value})"),
    "middle": N_("middling {column} ({value})"),
    "category": N_("{column} {value} ({share:.0%})"),
}
SCALES = {
    "none": N_("The features are used as given."),
    "standard": N_("Each feature is scaled by its mean and standard deviation."),
    "robust": N_("Each feature is scaled by its median and quartiles."),
    "auto": N_("The features are put on one scale."),
    "shared": N_("The features seem to share a unit, so their geometry is kept."),
}
TREATED = {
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
VERDICTS = {
    "solved": N_("Verdict: solved. Its clusters match the true labels."),
    "objective": N_(
        "Verdict: the objective is at fault. With this kernel a wrong partition scores as low as "
        "the true labels or lower, so more restarts cannot help."
    ),
    "search": N_(
        "Verdict: the search is at fault. The true labels score lower than the best run, so more "
        "seeds= may help, though the objective may be at fault too."
    ),
}


def number(value: object) -> str:
    """Write a value of the user's table for a person, to about four digits."""
    if not isinstance(value, float) or pd.isna(value):
        return fixed(value, None)
    return f"{value:z.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"


@dataclass
class Answer:
    """The findings of `cluster`, and its tables."""

    facts: Settings
    tables: dict[str, Table]

    @property
    def rows(self) -> int:
        """How many rows were clustered."""
        return int(self.facts["reading"]["n_rows"])

    def headline(self) -> str:
        """Give the number of clusters."""
        values = {"k": self.facts["k"], "rows": self.rows}
        if self.facts["k"] == 1:
            return _("1 cluster: the {rows:,} rows look like one group.", **values)
        return _("{k} clusters in {rows:,} rows.", **values)

    def evidence(self) -> list[str]:
        """Say how far the clusters can be trusted."""
        return evidence.for_everyone(self.facts) + evidence.for_specialists(self.facts)

    def descriptions(self) -> list[str]:
        """Say what sets each cluster apart."""
        return [
            listed(
                _(TRAITS[t["level"]], **t | {"value": number(t["value"])}) for t in one["traits"]
            )
            or _("nothing stands out")
            for one in self.facts["clusters"]
        ]

    def clusters(self) -> Grid:
        """Lay out each cluster's size and description."""
        sizes = [one["size"] for one in self.facts["clusters"]]
        rows = [
            [str(cluster), str(size), f"{100 * size / self.rows:.0f}", words]
            for cluster, (size, words) in enumerate(zip(sizes, self.descriptions(), strict=True))
        ]
        notes = [_("In brackets: the cluster's median, or the share of its rows.")]
        if count := self.facts["unusual"]:
            notes.append(
                _("Rows far from every cluster, marked unusual in labels.csv: {n:,}.", n=count)
            )
        return Grid([_("cluster"), _("rows"), "%", _("what sets it apart")], rows, notes)

    def how(self) -> list[str]:
        """Say how the table was prepared, and what was not computed on all of its rows."""
        facts, reading = self.facts, self.facts["reading"]
        scale = "shared" if facts["scale"] == "auto" and facts["shared_unit"] else facts["scale"]
        said = [_("Clustered by {columns}.", columns=listed(reading["features"])), _(SCALES[scale])]
        said += [
            _(TREATED[k], columns=listed(names)) for k, names in facts["treated"].items() if names
        ]
        if filled := sum(reading["gaps"].values()):
            said.append(_("Missing values filled in: {n:,}.", n=filled))
        if names := reading["categories"]:
            said.append(
                _(
                    "Text describes the clusters, and does not shape them: {columns}.",
                    columns=listed(names),
                )
            )
        if facts["extension"] != "all":
            is_near = facts["landmarks"] and facts["extension"] == "solver"
            said.append(_("The choice was made on a sample of {n:,} rows.", n=facts["searched"]))
            said.append(
                _(EXTENSIONS["landmarks" if is_near else facts["extension"]], rows=self.rows)
            )
        if facts["landmarks"]:
            said.append(
                _("The fit uses Nyström's approximation, with {n} landmarks.", n=facts["landmarks"])
            )
        return said

    def chosen(self) -> str:
        """Name the chosen candidate."""
        return _("Chosen: k={k} {method}", k=self.facts["k"], method=self.facts["method"])

    def verdict(self) -> list[str]:
        """Say how the clusters fare against the true labels, and how kernel k-means does."""
        if (ari := self.facts["ari"]) is None:
            return []
        said = [
            _(
                "Against the true labels, which played no part in the choice: ARI {ari:z.3f}.",
                ari=ari,
            )
        ]
        choice, objective = self.tables["choice"], self.tables["objective"]
        scores = choice.frame.get("ari_selected", pd.Series([0.0]))
        if scores.max() > ari + 0.05:
            row = choice.frame.loc[scores.idxmax()]
            keys = [key for key in ("k", "method", "kernel", "cut", "h") if fixed(row[key], None)]
            best = " ".join(f"{key}={row[key]}" for key in keys)
            said.append(
                _("In hindsight, {best} does better: ARI {ari:z.3f}.", best=best, ari=scores.max())
            )
        place = next(i for i, cell in enumerate(objective.cells) if "judged" in cell.cases)
        cell, row = objective.cells[place], objective.frame.iloc[place]
        if "choice" not in cell.cases:
            name, ari = cell.label(("kernel", "cut", "h")), row["ari_selected"]
            said.append(
                _(
                    "For comparison, kernel k-means with {name} has ARI {ari:z.3f}.",
                    name=name,
                    ari=ari,
                )
            )
        none = N_("No verdict: that needs as many clusters as classes, and a label on every row.")
        return [*said, _(VERDICTS.get(row["verdict"], none))]

    def text(self) -> str:
        """Return it all for a terminal, the answer first."""
        repeat = f"Repeat it with: {self.facts['repeat']}"
        head, *rest = (
            "\n".join(map(one_line, lines))
            for lines in (
                [self.headline(), *self.evidence()],
                self.verdict(),
                [*self.how(), self.chosen(), repeat],
            )
        )
        table = self.clusters().text() if self.facts["k"] > 1 else ""
        return "\n\n".join(filter(None, [head, table, *rest]))
