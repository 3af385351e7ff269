"""The figures of `cluster`."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kkexp.reporting.figures.maps import scatter
from kkexp.reporting.figures.style import Drawing, look, panels
from kkexp.reporting.language import _
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scenes import Scene


def _partition(scene: Scene) -> Figure:
    figure, all_axes = panels(1 if scene.truth is None else 2, 3.7, 4.4)
    scatter(all_axes[0], scene, _("chosen clusters"))
    if scene.truth is not None:
        scatter(all_axes[1], scene, _("true classes"), truth=True)
    return figure


def _numbers(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column, errors="coerce")


def _evidence(records: dict[str, pd.DataFrame]) -> Figure:
    """Draw each k's weakest border or, for one k, what the candidates were judged by."""
    figure, (axes,) = panels(1, 5, 3)
    frame = records.get("k", records["choice"])
    if "k" in records:
        places, values = _numbers(frame["k"]), _numbers(frame["border"]) / _numbers(frame["needed"])
        axes.axhline(1, color="grey", linestyle="--")
        axes.set(xlabel=_("clusters k"), ylabel=_("weakest border / needed"))
    else:
        has_leaks = _numbers(frame["leak"]).notna().any()
        places, values = (
            frame.index.to_series() + 1,
            _numbers(frame["leak" if has_leaks else "agreement"]),
        )
        axes.set(xlabel=_("candidate"), ylabel=_("leak") if has_leaks else _("agreement"))
    axes.plot(places, values, linestyle="", **look(0))
    chosen = frame["chosen"] != ""
    axes.plot(places[chosen], values[chosen], "ko", ms=13, mfc="none")
    axes.locator_params("x", integer=True)
    return figure


def drawings(result: ExperimentResult) -> list[Drawing]:
    """Return the map of the clusters, and the evidence for them."""
    given = result.findings["scene"]
    arrays = {
        key: np.asarray(given[key])
        for key in ("points", "labels", "truth")
        if given[key] is not None
    }
    scene = Scene(**given | arrays)
    caption = _(
        "The chosen clusters, beside the true classes if they are known. Above two dimensions the "
        "view is by PCA, and clusters that are apart may overlap in it."
    )
    if len(scene.points) < result.findings["reading"]["n_rows"]:
        caption += _(" It shows a sample of {n:,} points.", n=len(scene.points))
    grounds = _(
        "What was measured of each k, or of each candidate in turn. A ring marks the choice."
    )
    return [
        Drawing("partition", partial(_partition, scene), caption),
        Drawing("evidence", partial(_evidence, result.records), grounds),
    ]
