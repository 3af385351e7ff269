"""The grounds for a choice, in words: the evidence, and the legends of the candidates' tables."""

import pandas as pd

from kkexp.config.settings import Settings
from kkexp.render.language import N_, _
from kkexp.runner.tables.build import Table

EVIDENCE = {
    "strong": N_("The evidence is strong: every cluster stands well apart from the others."),
    "good": N_("The evidence is good: even clusters {a} and {b}, the closest, are clearly apart."),
    "mixed": N_("The evidence is mixed: some clusters stand apart, but {a} and {b} run together."),
    "weak": N_("The evidence is weak: no cluster stands clearly apart from the rest."),
    "none": N_("No division beats what chance gives in a single group."),
}

UNSTABLE = N_("The evidence is mixed: the clusters stand apart, but change with the rows used.")
"""Takes the place of the sentence for "mixed" if every border is clear."""

HEADINGS = {
    "method": N_("method"),
    "best": N_("best candidate"),
    "smallest": N_("smallest"),
    "leak": N_("leak"),
    "gaps": N_("gaps"),
    "agreement": N_("agreement"),
    "contrast": N_("contrast"),
    "measure": N_("measure"),
    "border": N_("border"),
    "needed": N_("needed"),
    "score": N_("total score"),
    "chosen": N_("chosen"),
}
"""The columns of choice.csv and k.csv, those that only earlier rules filled among them."""

LEGENDS = {
    "smallest": N_("smallest: the rows in the smallest cluster."),
    "leak": N_("leak: how much of its clusters' links to near neighbours a partition cuts."),
    "gaps": N_("gaps: the gap around each cluster is wider than any inside it."),
    "agreement": N_("agreement: the mean ARI with the rivals for the same k."),
    "contrast": N_(
        "contrast: how many times less the worst border leaks than a cut through one blob."
    ),
    "border": N_(
        "border: the weakest between two clusters. It is clear if it reaches what is needed."
    ),
    "score": N_("total score: a weighted sum of the measures. The highest wins, unless k is 1."),
}

WORDS = {
    "chosen": (N_("chosen"),),
    "gaps": (N_("yes"),),
    "measure": (N_("separation"), N_("depth"), N_("gap"), N_("evidence")),
}
"""The columns whose values are words, which a page translates."""


def for_everyone(findings: Settings) -> list[str]:
    """Say how far the clusters can be trusted, in everyday words."""
    sentences = [_verdict(findings)]
    if findings["k"] > 1 and not findings["valleys"]:
        sentences.append(_("Take them as a useful division, not as natural groups."))
    if findings.get("division"):
        k, command = findings["runner_up"], findings["division"]
        sentences.append(_("The best division has {k} clusters: {command}", k=k, command=command))
    elif findings["k"] == 1:
        sentences.append(_("To divide it anyway, give k=."))
    if findings.get("k_limit"):
        limit = findings["k_limit"]
        sentences.append(
            _(
                "The search stops at {k} clusters, and there may be more. For more, give k=.",
                k=limit,
            )
        )
    return sentences


def has_too_few_rows(findings: Settings) -> bool:
    """Say whether k is 1 only because no division could be judged. Rule 1 did not record this."""
    return findings["k"] == 1 and not findings["runner_up"] and findings.get("rule", 1) > 1


def _verdict(findings: Settings) -> str:
    word, weakest = findings["evidence"], findings["weakest"]
    if has_too_few_rows(findings):
        return _("There are too few distinct rows to judge any division.")
    if not weakest:
        return _(EVIDENCE[word], a=0, b=0)
    if word == "mixed" and weakest["figure"] >= weakest["needed"]:
        return _(UNSTABLE)
    first, second = sorted(weakest["pair"])
    return _(EVIDENCE[word], a=first, b=second)


def for_specialists(findings: Settings) -> list[str]:
    """Give the figures behind the evidence."""
    is_divided, runner_up = findings["k"] > 1, findings["runner_up"]
    sentences = []
    if findings["stability"] is not None and (is_divided or findings.get("division")):
        sentences.append(
            _(
                "Their stability under resampling is {ari:z.2f}, as a mean ARI; 1 is perfect.",
                ari=findings["stability"],
            )
        )
    if is_divided and runner_up:
        sentences.append(_("The runner-up is k={k}.", k=runner_up))
    return sentences


def with_legend(name: str, frame: pd.DataFrame) -> Table:
    """Return choice.csv or k.csv as a table, which explains each column that it fills."""
    filled = [column for column in HEADINGS if column in frame and any(frame[column])]
    notes = [_(LEGENDS[column]) for column in filled if column in LEGENDS]
    headings = {column: _(HEADINGS[column]) for column in filled}
    return Table(name, frame, notes, headings=headings, translated=tuple(WORDS))
