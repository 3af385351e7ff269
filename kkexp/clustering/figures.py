"""The figures of `cluster`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from kkexp.clustering.evidence_figure import evidence_drawing
from kkexp.clustering.result import Clustering
from kkexp.reporting.figures.maps import scatter
from kkexp.reporting.figures.style import Drawing, panels
from kkexp.reporting.language import _
from kkexp.runner.scenes import Scene


def _partition(scene: Scene) -> Figure:
    figure, all_axes = panels(1 if scene.truth is None else 2, 3.7, 4.4)
    scatter(all_axes[0], scene, _("chosen clusters"))
    if scene.truth is not None:
        scatter(all_axes[1], scene, _("true classes"), truth=True)
    return figure


def drawings(result: Clustering) -> list[Drawing]:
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
    return [
        Drawing("partition", partial(_partition, scene), caption),
        evidence_drawing(result.records),
    ]
