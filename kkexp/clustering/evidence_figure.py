"""The grounds for a choice, as a figure."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from kkexp.render.language import _
from kkexp.render.style import Drawing, look, panels


def evidence_drawing(records: dict[str, pd.DataFrame]) -> Drawing:
    """Return the figure of k.csv or, if only one k was tried, of choice.csv."""
    caption = _(
        "What was measured of each k, or of each candidate in turn. A ring marks the choice."
    )
    if "k" in records and _is_unscored(records["k"]):
        caption = _("The score of the best division for each k. One cluster was preferred to all.")
    return Drawing("evidence", partial(_draw, records), caption)


def _is_unscored(by_k: pd.DataFrame) -> bool:
    """Say whether the choice is a single cluster, which has no score to put a ring around."""
    return "score" in by_k and bool(_numbers(by_k["score"])[by_k["chosen"] != ""].isna().all())


def _numbers(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column, errors="coerce")


def _draw(records: dict[str, pd.DataFrame]) -> Figure:
    figure, (axes,) = panels(1, 5, 3)
    if "k" in records:
        frame = records["k"]
        places = _numbers(frame["k"])
        axes.set_xlabel(_("clusters k"))
    else:
        frame = records["choice"]
        places = frame.index.to_series() + 1
        axes.set_xlabel(_("candidate"))
    label, values = _deciding_measure(frame)
    axes.set_ylabel(label)
    axes.plot(places, values, linestyle="", **look(0))
    is_chosen = frame["chosen"] != ""
    axes.plot(places[is_chosen], values[is_chosen], "ko", ms=13, mfc="none")
    axes.locator_params("x", integer=True)
    return figure


def _deciding_measure(frame: pd.DataFrame) -> tuple[str, pd.Series]:
    """Return the name and the values of what decided. Folders of the first rule have no score."""
    if "leak" in frame and _numbers(frame["leak"]).notna().any():
        return _("leak"), _numbers(frame["leak"])
    if "score" in frame:
        return _("total score"), _numbers(frame["score"])
    if "border" in frame:
        return _("weakest border / needed"), _numbers(frame["border"]) / _numbers(frame["needed"])
    return _("agreement"), _numbers(frame["agreement"])
