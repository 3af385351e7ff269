from pathlib import Path

import numpy as np
import pytest

import kkexp
from kkexp import job
from kkexp.reporting.figures import KINDS
from kkexp.runner.configs import Configs
from kkexp.runner.overrides import parse


def draw(experiment, *words):
    (plan,) = job.plan(Configs(), [str(experiment)], parse(words))
    return {one.name: one.draw() for one in job.drawings(plan, job.compute(plan, {}))}


def test_figures_true_writes_png_and_pdf(kk):
    assert kk("figures=true out=o").code == 0
    for name in ("partitions", "kernel", "success"):
        assert Path(f"o/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert Path(f"o/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_success_chart_shows_the_tables_rates():
    (axes,) = draw("bandwidth")["success"].axes
    assert list(axes.lines[0].get_ydata()) == [0, 0.4, 0.5, 0.6, 0, 0]


def test_the_boundary_runs_between_the_rings():
    truth, found = draw("bandwidth", "h=1")["partitions"].axes
    radii = np.linalg.norm(found.collections[-1].get_paths()[0].vertices, axis=1)
    assert truth.get_title() == "true classes" and 1 < radii.min() < radii.max() < 3


@pytest.mark.parametrize(
    "line",
    ["algorithm=kmeans,spectral", "dataset=iris,circles k=1,2", "kernel=polynomial,linear"],
)
def test_every_kind_suits_any_sweep(write, line):
    drawn = draw(write("all.yaml", f"seeds: 2\nfigures: {list(KINDS)}"), *line.split())
    assert len(drawn) >= 6 and all(figure.axes for figure in drawn.values())


def test_names_are_not_read_as_mathematics(kk):
    labels = ["$\\nonsense$", "_hidden"] * 5
    kkexp.register("odd", dataset=lambda: (np.arange(10.0)[:, None], labels))
    assert kk("experiment=baseline dataset=odd figures=true").code == 0
    figure = draw("baseline", "dataset=odd")["partitions"]
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == labels[:2]


def test_what_the_user_sweeps_is_drawn_on_as_many_pages_as_it_takes():
    drawn = draw("bandwidth", "h=range(0.6,1.5,0.1)", "algorithm=kmeans,kernel_kmeans", "seeds=1")
    titles = [
        axes.get_title() for name in ("partitions", "partitions-2") for axes in drawn[name].axes
    ]
    assert sum("ARI" in title for title in titles) == 10
    assert "kmeans" in [text.get_text() for text in drawn["success"].legends[0].texts]


def test_what_a_figure_leaves_out_is_said(kk):
    err = kk("algorithm=kmeans,kernel_kmeans dataset.n_samples=700 seeds=1 figures=true").err
    assert "partitions shows 4 of 7 cells: the experiment asks only for h=[0.5, 1.0, 3.0]" in err
    assert "1 lack kernel k-means" in err and "kernel shows a sample of 600 points" in err
    assert (
        "kernel cannot be drawn: it needs kernel k-means" in kk("algorithm=kmeans figures=true").err
    )
