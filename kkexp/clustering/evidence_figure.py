"""The grounds for a choice, as a figure."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from kkexp.reporting.figures.style import Drawing, look, panels
from kkexp.reporting.language import _


def evidence_drawing(records: dict[str, pd.DataFrame]) -> Drawing:
    """Return the figure of k.csv or, if only one k was tried, of choice.csv."""
    caption = _(
        "What was measured of each k, or of each candidate in turn. A ring marks the choice."
    )
    return Drawing("evidence", partial(_draw, records), caption)


def _numbers(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column, errors="coerce")


def _draw(records: dict[str, pd.DataFrame]) -> Figure:
    figure, (axes,) = panels(1, 5, 3)
    frame = records.get("k", records["choice"])
    if "k" in records:
        places = _numbers(frame["k"])
        values = _numbers(frame["border"]) / _numbers(frame["needed"])
        axes.axhline(1, color="grey", linestyle="--")
        axes.set(xlabel=_("clusters k"), ylabel=_("weakest border / needed"))
    else:
        has_leaks = _numbers(frame["leak"]).notna().any()
        places = frame.index.to_series() + 1
        values = _numbers(frame["leak" if has_leaks else "agreement"])
        axes.set(xlabel=_("candidate"), ylabel=_("leak") if has_leaks else _("agreement"))
    axes.plot(places, values, linestyle="", **look(0))
    is_chosen = frame["chosen"] != ""
    axes.plot(places[is_chosen], values[is_chosen], "ko", ms=13, mfc="none")
    axes.locator_params("x", integer=True)
    return figure
