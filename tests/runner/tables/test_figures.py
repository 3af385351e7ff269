import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

import kkexp
from kkexp.config.configs import Configs
from kkexp.config.overrides import parse
from kkexp.core.problem import Problem
from kkexp.runner.figures.kinds import KINDS, drawings
from kkexp.runner.run import compute, plan_experiments


def draw(experiment, *words):
    configs, overrides = Configs(), parse(words)
    (plan,) = plan_experiments(configs, [configs.experiment(str(experiment))], overrides)
    result = compute(plan, overrides.options)
    pictures = drawings(result, lambda: plan, overrides.options.figure_kinds)
    return {picture.name: picture.draw() for picture in pictures}


@pytest.mark.slow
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


@pytest.mark.slow
def test_names_are_not_read_as_mathematics(kk):
    labels = ["$\\nonsense$", "_hidden"] * 5
    kkexp.register("odd", dataset=lambda: (np.arange(10.0)[:, None], labels))
    assert kk("experiment=baseline dataset=odd figures=true").code == 0
    figure = draw("baseline", "dataset=odd")["partitions"]
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == labels[:2]


@pytest.mark.slow
def test_what_the_user_sweeps_is_drawn_on_as_many_pages_as_it_takes():
    drawn = draw("bandwidth", "h=range(0.6,1.5,0.1)", "algorithm=kmeans,kernel_kmeans", "seeds=1")
    titles = [
        axes.get_title() for name in ("partitions", "partitions-2") for axes in drawn[name].axes
    ]
    assert sum("ARI" in title for title in titles) == 10
    assert "kmeans" in [text.get_text() for text in drawn["success"].legends[0].texts]


@pytest.mark.slow
def test_what_a_figure_leaves_out_is_said(kk):
    err = kk("algorithm=kmeans,kernel_kmeans dataset.n_samples=700 seeds=1 figures=true").err
    assert "partitions shows 4 of 7" in err and "h=[0.5, 1.0, 3.0]" in err
    assert "1 lack kernel k-means" in err and "kernel shows a sample of 600 points" in err
    assert (
        "kernel cannot be drawn: it needs kernel k-means" in kk("algorithm=kmeans figures=true").err
    )


@pytest.mark.slow
def test_figures_are_picked_by_kind_for_a_new_run_and_a_stored_one(kk):
    line = "h=0.5,1.0,2.0 algorithm=kmeans,kernel_kmeans"
    kk(f"{line} figures=score,box report=true out=o")
    assert {file.name for file in Path("o").glob("*.pdf")} == {"score.pdf", "box.pdf"}
    page = Path("o/report.html").read_text()
    assert page.count("<img") == 2 and "<table" in page and f"kkexp {line}" in page
    kk("show o figures=partitions,score out=p")
    assert Path("p/score.png").read_bytes() == Path("o/score.png").read_bytes()
    assert Path("p/partitions.pdf").exists()
    assert "score cannot be drawn: it needs" in kk("h=1 figures=score").err


@pytest.mark.slow
def test_a_stored_folder_finds_its_data_or_says_why_not(kk, write, monkeypatch):
    data = write("a/t.csv", "x\n0.5\n1.5\n8.5\n9.5\n")
    kk("dataset=file dataset.path=a/t.csv k=2 h=1 out=a/o")
    monkeypatch.chdir("a")
    assert kk("show o figures=true out=p").code == 0 and Path("p/partitions.png").exists()
    data.write_text("x\n0.5\n1.5\n8.5\n7.5\n")
    assert "partitions cannot be drawn: the data has changed" in kk("show o report=true").err


def test_the_rounds_figure_follows_the_best_and_the_worst_run_from_their_starts():
    runs = kkexp.run("h=1").runs
    starts = kkexp.run("h=1", "max_iter=0").runs["objective"]
    figure = draw("one_run")["rounds"]
    charts = [axes for axes in figure.axes if axes.lines]
    seeds = [runs["objective"].round(6).idxmin(), runs["objective"].round(6).idxmax()]
    for chart, seed in zip(charts, seeds, strict=True):
        objectives = chart.lines[1].get_ydata()
        assert len(objectives) == runs["iterations"][seed] and all(np.diff(objectives) < 0)
        assert objectives[[0, -1]] == pytest.approx([starts[seed], runs["objective"][seed]])
    inner_ring = figure.axes[5].collections[0].get_offsets()  # the best run's last picture
    assert np.linalg.norm(inner_ring, axis=1) == pytest.approx(np.ones(200))


@pytest.mark.parametrize(
    "line",
    [
        "max_iter=2",
        "max_iter=0",
        "memory=0.0001",
        "n_landmarks=30",
        "cut=normalized",
        "h=median dataset=digits k=30",
        "dataset.n_samples=6000 n_landmarks=20",
    ],
)
def test_the_rounds_figure_repeats_any_run_of_lloyd(line):
    assert list(draw("bandwidth", "h=1", "seeds=2", "figures=rounds", *line.split())) == ["rounds"]


def test_each_page_of_rounds_names_its_cell_and_other_solvers_have_none():
    drawn = draw("bandwidth", "h=1,2", "solver=lloyd,refined", "seeds=1", "figures=rounds")
    titles = [figure.get_suptitle() for figure in drawn.values()]
    assert titles == ["circles, h=1.0, lloyd", "circles, h=2.0, lloyd"]


def test_rounds_that_do_not_end_where_the_run_did_are_not_drawn(kk, monkeypatch):
    kk("h=1 seeds=2 out=a")
    monkeypatch.setattr(Problem, "lloyd_rounds", lambda self, seed: [(self.start(seed), 300.0)])
    said = kk("show a figures=rounds out=b")
    assert "does not repeat the run with seed 0" in said.err and not list(Path("b").glob("*.png"))


def test_the_score_figure_has_a_panel_for_each_dataset_and_one_colour_for_each_method(write):
    text = """
    seeds: 3
    figures: [score]
    cases:
      a: {dataset: iris, algorithm: [kmeans, kernel_kmeans], h: [2, 1]}
      b: {dataset: circles, h: [1, 2]}
    """
    path = write("e.yaml", text)
    iris, rings = draw(path)["score"].axes
    (level, line), (other,) = iris.lines, rings.lines
    assert line.get_color() == other.get_color() != level.get_color()
    assert list(level.get_xdata()) == [1, 2] and len(set(level.get_ydata())) == 1
    runs = kkexp.run(f"experiment={path}").runs.query("dataset == 'circles'").groupby("h")["ari"]
    assert list(other.get_ydata()) == pytest.approx(runs.mean().tolist())
    top = np.minimum(runs.mean() + runs.std(), runs.max()).max()
    assert rings.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(top)


def test_a_band_says_what_it_is_and_stays_within_the_scores_range():
    words = ("h=1.0,1.4", "solver=lloyd,refined", "figures=score")
    runs = kkexp.run(*words[:2]).runs.groupby(["h", "solver"])["ari"]
    assert (runs.mean() + runs.std()).max() > 1
    figure = draw("bandwidth", *words)["score"]
    bands = figure.axes[0].collections
    assert max(band.get_paths()[0].vertices[:, 1].max() for band in bands) == 1
    assert "1 s.d." in figure.legends[0].get_title().get_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "h=0.5,1,2",
        "h=0.5,1,2 dataset=circles,moons,iris algorithm=kmeans,kernel_kmeans score=acc,nmi,purity",
        "h=1 solver=lloyd,refined init=k-means++,random_points,random_labels",
    ],
)
def test_the_score_figure_fits_one_of_two_columns_in_legible_type(line):
    words = ("dataset.n_samples=60", "seeds=2", "figures=score", *line.split())
    figure = draw("bandwidth", *words)["score"]
    figure.draw_without_rendering()
    assert figure.get_tightbbox().width * 72 < 225 and figure.get_figheight() * 72 < 510
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    assert min(text.get_fontsize() for text in texts) >= 8


def test_more_datasets_than_fit_a_column_go_to_another_score_figure():
    words = ["dataset=circles,moons,iris,blobs,noisy_circles", "dataset.n_samples=40", "h=1,2"]
    drawn = draw("bandwidth", *words, "seeds=1", "score=acc,nmi,purity", "figures=score")
    assert [len(figure.axes) for figure in drawn.values()] == [12, 3]
    assert drawn["score"].axes[1].get_ylabel() == "NMI"


def test_the_score_figure_shows_the_best_run_without_a_bar():
    words = ["dataset=iris", "h=1", "algorithm=kmeans,kernel_kmeans"]
    figure = draw("bandwidth", *words, "score=ari,ari_selected", "figures=score")["score"]
    mean, selected = figure.axes
    runs = kkexp.run(*words).runs
    assert list(selected.lines[0].get_ydata()) == runs.query("selected")["ari"].tolist()
    assert all(len(bar) for bar in mean.collections[0].get_segments())
    assert not any(len(bar) for bar in selected.collections[0].get_segments())


def test_the_time_figure_adds_up_the_runs_and_counts_their_set_up_once():
    words = "dataset=iris k=8 h=1 seeds=6 solver=lloyd,global figures=time"
    configs, overrides = Configs(), parse(words.split())
    (plan,) = plan_experiments(configs, [configs.experiment("bandwidth")], overrides)
    result = compute(plan, overrides.options)
    (picture,) = drawings(result, None, ["time"])
    (axes,) = picture.draw().axes
    restarts, one_run = axes.lines

    runs = result.runs.query("solver == 'lloyd'")
    set_up = runs["time_setup"].iloc[0]
    assert set_up > 0
    assert restarts.get_xdata() == pytest.approx(set_up + (runs["time"] - set_up).cumsum().values)
    assert restarts.get_ydata() == pytest.approx(runs["objective"].cummin().values)
    assert list(one_run.get_xdata()) == [result.runs["time"].iloc[-1]]


def test_only_one_objective_is_in_a_panel_and_a_method_keeps_its_colour(write):
    text = """
    dataset: iris
    seeds: 1
    figures: [time]
    cases:
      linear: {algorithm: [kmeans, minibatch, kernel_kmeans], kernel: linear}
      cuts: {cut: [none, normalized], h: 1, solver: [lloyd, refined]}
      other_k: {k: 2, h: 1}
      graph: {algorithm: spectral}
    """
    panels = draw(write("e.yaml", text))["time"].axes
    assert [len(axes.lines) for axes in panels] == [3, 2, 2, 1, 1]
    assert len({axes.get_title() for axes in panels}) == 5
    colours = [[line.get_color() for line in axes.lines] for axes in panels]
    assert colours[1] == colours[2] and len(set(colours[0])) == 3


@pytest.mark.slow
def test_the_time_figure_needs_only_a_folder_with_times(kk):
    shutil.copytree(Path(__file__).parents[2] / "fixtures/format1/file", "old")  # without its data
    assert kk("show old figures=time report=true out=p").code == 0
    assert Path("p/time.pdf").exists()

    kk("h=1 dataset.n_samples=40 out=untimed")
    said = kk("show untimed figures=time")
    assert said.code == 2
    assert kk(said.err.partition("run: kkexp")[2], "out=timed").code == 0
    assert Path("timed/time.pdf").exists() and kk("check timed").code == 0
