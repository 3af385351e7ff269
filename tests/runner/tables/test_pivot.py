import cProfile
import json
import pstats
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forging import rehash
from scipy.stats import ttest_ind
from sklearn.cluster import DBSCAN, AgglomerativeClustering

import kkexp
from kkexp.config import registry
from kkexp.config.configs import Configs
from kkexp.config.overrides import parse
from kkexp.runner.cells import Cell
from kkexp.runner.run import compute, plan_experiments
from kkexp.runner.tables.pivot_table import pivot_table
from kkexp.runner.tables.significance import Summary, standings
from kkexp.store.manifest import manifest_file

RINGS = "dataset.n_samples=60 seeds=5 solver=lloyd,refined"
SMALL = "dataset.n_samples=60 algorithm=kmeans,kernel_kmeans"


def set_format(folder, number):
    manifest = Path(folder, "manifest.json")
    manifest.write_bytes(manifest_file(json.loads(manifest.read_text()) | {"format": number}))


def read(folder):
    return pd.read_csv(f"{folder}/pivot.csv", index_col=0), pd.read_csv(f"{folder}/runs.csv")


def test_the_numbers_are_those_of_pandas_on_a_new_run_and_on_a_stored_one(kk):
    kk(f"{SMALL} dataset=circles,moons,iris h=1.0 out=sweep")
    said = kk("show sweep pivot=algorithm out=shown")
    pivot, runs = read("shown")
    wanted = runs.groupby(["dataset", "algorithm"])["ari"].agg(["mean", "std"]).unstack()
    assert list(pivot.index) == ["circles", "moons", "iris", "mean", "mean rank"]
    assert list(pivot) == ["kmeans_mean", "kmeans_std", "kernel_kmeans_mean", "kernel_kmeans_std"]
    for (statistic, method), values in wanted.items():
        assert pivot[f"{method}_{statistic}"][values.index].tolist() == pytest.approx(
            values.tolist()
        )
    assert pivot.loc["mean", "kmeans_mean"] == pytest.approx(wanted["mean", "kmeans"].mean())
    ranks = wanted["mean"].rank(axis=1, ascending=False).mean()
    assert pivot.loc["mean rank", "kmeans_mean"] == pytest.approx(ranks["kmeans"])
    assert said.out.startswith("pivot\n") and "of 10 runs" in said.out and "Holm" in said.out
    assert kk(f"{SMALL} dataset=circles,moons,iris h=1.0 pivot=algorithm").out == said.out
    assert kk("check shown").code == 0
    Path("shown/pivot.csv").write_text(Path("shown/pivot.csv").read_text().replace(",0.6", ",0.5"))
    assert kk("check shown").code == 1


def test_a_method_without_a_setting_is_repeated_down_its_rows(kk):
    kk(f"{SMALL} h=0.5,1,2 pivot=algorithm out=o")
    pivot = read("o")[0]
    assert (
        list(pivot.index[:3]) == ["0.5", "1.0", "2.0"] and pivot["kmeans_mean"][:3].nunique() == 1
    )


@pytest.mark.slow
def test_a_method_without_the_pivots_setting_moves_no_other_columns_mean(kk):
    sweep = "dataset=iris,moons dataset.n_samples=60 h=1 seeds=3 solver=lloyd,refined pivot=solver"
    kk(f"{sweep} out=alone")
    kk(f"{sweep} algorithm=spectral,kernel_kmeans out=o")
    (pivot, runs), alone = read("o"), read("alone")[0]
    assert list(pivot) == [*alone, "spectral_mean", "spectral_std"]
    assert pivot[list(alone)].drop("mean rank").equals(alone.drop("mean rank"))
    spectral = runs.query("algorithm == 'spectral'").groupby("dataset")["ari"].mean()
    assert pivot["spectral_mean"][:3].tolist() == pytest.approx([*spectral, spectral.mean()])
    ranks = pivot.filter(like="_mean")[:2].rank(axis=1, ascending=False).mean()
    assert pivot.loc["mean rank", ranks.index].tolist() == pytest.approx(ranks.tolist())
    assert kk("check o").code == 0


@pytest.mark.parametrize(
    ("sweep", "names"),
    [
        (f"{SMALL} kernel=gaussian,linear h=1,2 pivot=h", ["1.0", "2.0", "kmeans", "linear"]),
        (f"{SMALL} h=1 kernel=gaussian,linear pivot=kernel", ["gaussian", "linear", "kmeans"]),
        (f"{SMALL} h=1 n_landmarks=null,20 pivot=n_landmarks", ["null", "20", "kmeans"]),
        (
            "dataset=circles,iris h=1 dataset.n_samples=30,40 pivot=dataset.n_samples",
            ["30", "40", "iris"],
        ),
    ],
)
def test_whatever_lacks_the_pivots_setting_gets_a_column_of_its_own(kk, sweep, names):
    kk(f"{sweep} seeds=2 out=o")
    means = pd.read_csv("o/pivot.csv").filter(like="_mean")[:-2]
    assert list(means) == [f"{name}_mean" for name in names] and len(means) == 1
    wanted = read("o")[1].groupby("cell")["ari"].mean()
    assert sorted(means.iloc[0]) == pytest.approx(sorted(wanted))


def test_two_columns_never_share_a_name(kk):
    kkexp.register("named", kernel=lambda X, name="linear": X @ X.T)
    sweep = "dataset=iris kernel=named,linear kernel.name=linear,other seeds=2"
    assert "kernel=linear" in kk(f"{sweep} pivot=kernel.name out=o").out
    names = ["kernel.name=linear_mean", "other_mean", "kernel=linear_mean"]
    assert list(read("o")[0].filter(like="_mean")) == names


def test_pooled_draws_are_the_units(kk):
    said = kk(f"{SMALL} h=1 dataset.seed=1,2,3 pivot=algorithm pool=dataset.seed out=o")
    pivot, runs = read("o")
    draws = runs.query("algorithm == 'kernel_kmeans'").groupby("dataset.seed")["ari"].mean()
    assert pivot.iloc[0, 2:].tolist() == pytest.approx([draws.mean(), draws.std()])
    assert "over 3 values of dataset.seed, each the mean of 10 runs" in said.out


def test_no_test_is_claimed_against_a_method_that_has_nothing_to_pool(kk):
    said = kk(f"{SMALL} h=0.5,1,2 seeds=3 pivot=algorithm pool=h")
    assert "allows no test" in said.out and "significantly" not in said.out


def test_best_keeps_each_methods_best_value_and_says_so(kk):
    kk(f"{SMALL} h=0.3,1.2,9 pivot=algorithm best=h out=o")
    pivot, runs = read("o")
    means = runs.groupby("h")["ari"].mean()
    assert len(pivot) == 3 and pivot["kernel_kmeans_mean"].iloc[0] == pytest.approx(means.max())
    for ending in ("md", "tex"):
        text = Path(f"o/pivot.{ending}").read_text()
        assert f"(h={means.idxmax()})" in text and "chosen in hindsight" in text


def test_a_lower_score_can_be_the_better_and_objectives_of_two_kernels_are_not_ranked(kk):
    kk("h=1 max_iter=1,60 pivot=max_iter score=objective out=o")
    assert read("o")[0].loc["mean rank", "60_mean"] == 1
    said = kk(f"{SMALL} h=1 pivot=algorithm score=objective out=o")
    assert "cannot be compared" in said.out and "**" not in Path("o/pivot.md").read_text()
    assert "score=nmi" in kk("show o pivot=algorithm score=nmi").err
    assert "NMI: mean" in kk(f"{SMALL} h=1 pivot=algorithm score=nmi").out


def test_objectives_of_different_data_or_kernels_are_ranked_but_not_averaged(kk):
    line = "dataset.n_samples=60 seeds=3 solver=lloyd,refined pivot=solver score=objective"
    for rows in ("dataset=circles,iris h=1", "h=1,2"):
        assert "not averaged" in kk(f"{line} {rows} out=o").out
        pivot = read("o")[0]
        assert pivot.loc["mean"].isna().all() and pivot.loc["mean rank", "refined_mean"] <= 1.5
    kk(f"{line} h=1 init=k-means++,random_labels out=same")
    pivot = read("same")[0]
    assert pivot.loc["mean", "lloyd_mean"] == pytest.approx(pivot["lloyd_mean"][:2].mean())

    said = kk(f"{line} h=1 dataset.seed=1,2 pool=dataset.seed figures=score out=pooled")
    assert "not averaged" in said.out and read("pooled")[0].isna().all(axis=None)
    assert kk("check pooled").code == 0


def test_a_mean_of_objectives_in_an_old_folder_is_a_note(kk, monkeypatch):
    line = "dataset=circles,iris h=1 seeds=2 solver=lloyd,refined pivot=solver score=objective"
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("kkexp.runner.tables.pivot.can_average", lambda *_: True)
        kk(f"{line} dataset.n_samples=60 out=o")
    assert kk("check o").code == 1
    set_format("o", 2)
    said = kk("check o")
    assert said.code == 0 and "withdrawn" in said.out


def test_several_scores_each_get_a_line_and_their_own_best(kk):
    sweep = "dataset=circles,iris dataset.n_samples=60 solver=lloyd,refined h=0.3,1,3 seeds=3"
    kk(f"{sweep} pivot=solver best=h score=acc,nmi,objective out=o")
    assert not Path("o").exists()  # the objective cannot choose h
    kk(f"{sweep} pivot=solver best=h score=acc,nmi,iterations out=o")
    pivot, runs = pd.read_csv("o/pivot.csv"), read("o")[1]
    assert list(pivot)[:3] == ["dataset", "score", "lloyd_mean"]
    labels = ("circles", "iris", "mean", "mean rank")
    assert pivot["dataset"].tolist() == [label for label in labels for _score in range(3)]
    pivot = pivot.set_index(["score", "dataset"])
    for score, best in (("acc", "max"), ("nmi", "max"), ("iterations", "min")):
        means = runs.query("solver == 'lloyd'").groupby(["dataset", "h"])[score].mean()
        wanted = means.groupby("dataset").agg(best).tolist()
        assert pivot.loc[score, "lloyd_mean"].tolist()[:3] == pytest.approx(
            [*wanted, np.mean(wanted)]
        )
    assert kk("check o").code == 0


@pytest.mark.slow
def test_a_registered_score_needs_no_code_to_be_shown_again(kk, write):
    write("mine.py", "import kkexp\nkkexp.register('half', score=lambda truth, labels: 0.5)")
    kk(f"--import mine.py {SMALL} h=1 columns=half_max out=o")
    registry.REGISTRATIONS.clear()
    said = kk("show o pivot=algorithm score=ari,half out=p")
    assert said.code == 0 and read("p")[0]["kmeans_mean"].iloc[1] == 0.5


def test_display_names_replace_values_and_no_path_is_printed(kk, write):
    for name in ("one/a.csv", "two/a.csv", "one/b.csv", "one/c.csv"):
        write(f"store/{name}", "x,kind\n0.5,p\n1.5,p\n8.5,q\n9.5,q\n")
    config = """
    dataset: file
    dataset.path: [store/one/a.csv, store/two/a.csv, store/one/b.csv, store/one/c.csv]
    label: kind
    solver: [lloyd, refined]
    pivot: solver
    score: [acc, purity]
    display_names:
      dataset.path: {store/one/c.csv: Cats & dogs}
      solver: {refined: Ours}
      score: {acc: ACC}
    """
    said = kk(f"experiment={write('e.yaml', config).name} seeds=2 out=o")
    assert said.code == 0
    for text in (said.out, Path("o/pivot.md").read_text(), Path("o/pivot.tex").read_text()):
        assert all(name in text for name in ("one/a.csv", "two/a.csv", "Cats ", "Ours", "ACC"))
        assert "store" not in text and "b.csv" not in text
    assert "refined_mean" in read("o")[0]


def standing_names(*all_values):
    return [standing.name for standing in standings([Summary.of(v) for v in all_values])]


def test_only_the_best_is_bold_and_a_noisy_method_gets_another_mark():
    noisy = 0.89 + 0.1 * np.array([-1.0, 1] * 5)
    wanted = ["NOT_WORSE", "OTHER", "BEST"]
    assert standing_names(noisy, np.full(10, 0.916), np.full(10, 0.932)) == wanted


def test_the_marks_reach_every_format_and_equal_runs_are_one_value(kk):
    line = "dataset=iris algorithm=kmeans,spectral h=0.3 score=acc pivot=algorithm"
    assert re.search(r"† 0\.858 ± 0\.100 +\* 0\.900\n", kk(f"{line} report=true out=o").out)
    assert re.search(r"± 0\.100 † \| +\*\*0\.900\*\*", Path("o/pivot.md").read_text())
    assert r"{$\dagger$} & \textbf{0.900} \\" in Path("o/pivot.tex").read_text()
    assert "0.100†" in Path("o/report.html").read_text()


@pytest.mark.slow
def test_one_of_ten_equal_methods_is_called_worse_in_at_most_5_percent_of_rows():
    rows = np.random.default_rng(0).normal(size=(2000, 10, 10))
    assert np.mean(["OTHER" in standing_names(*row) for row in rows]) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("success_rate", "counts"),
    [(0.5, [2, 2]), (0.5, [3, 3, 3]), (0.5, [4] * 10), (0.5, [10, 10]), (0.92, [10, 100])],
)
def test_equal_methods_with_two_optima_are_called_worse_in_at_most_5_percent(success_rate, counts):
    rng = np.random.default_rng(0)
    rows = [[1.0 * (rng.random(count) < success_rate) for count in counts] for _ in range(2000)]
    assert np.mean(["OTHER" in standing_names(*row) for row in rows]) <= 0.05


def test_holms_correction_is_over_all_pairs():
    best = np.array([-1.0, 0, 1, -1, 0, 1])
    near, far = best - 1.45, best - 9
    assert 0.05 / 3 < ttest_ind(best, near, equal_var=False).pvalue < 0.05 / 2
    assert standing_names(near, best) == ["OTHER", "BEST"]
    assert standing_names(near, best, near) == ["NOT_WORSE", "BEST", "NOT_WORSE"]
    assert standing_names(near, best, far) == ["OTHER", "BEST", "OTHER"]  # not so by Bonferroni


def test_welchs_test_must_reject_too():
    best, other = np.linspace(0.9, 1.1, 30), np.array([0.0, 0.5, 1])
    assert ttest_ind(best, other).pvalue < 0.001
    assert standing_names(best, other) == ["BEST", "NOT_WORSE"]


@pytest.mark.filterwarnings("error")
def test_one_run_or_no_spread_gives_no_nan_and_no_false_claim(kk):
    ones = np.ones(5)
    assert standing_names(ones, ones * (1 - 1e-15), ones * 0.9) == ["BEST", "BEST", "OTHER"]
    assert standing_names(ones[:1], ones[:1] * 0.9, ones[:1]) == ["BEST", "OTHER", "BEST"]
    said = kk(f"{SMALL} h=1 seeds=1 pivot=algorithm out=o")
    assert "no test" in said.out and "significantly" not in said.out and "±" not in said.out
    assert not any("nan" in file.read_text().lower() for file in Path("o").glob("pivot.*"))


def test_the_notes_are_shorter_than_the_table(kk):
    sweep = "dataset=circles,moons dataset.n_samples=60 h=0.3,1,3 solver=lloyd,refined seeds=3"
    text = kk(f"{sweep} pivot=solver best=h score=nmi").out
    table, notes = text.split("\n\n")[:2]
    assert len(notes) < len(table) and notes.count("\n") < table.count("\n")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize(
    "options",
    [
        "pivot=algorithm",
        "pivot=algorithm best=h score=acc,nmi,purity",
        "pivot=h",
        "pivot=algorithm score=acc,nmi,purity",  # taller than a page
        "pivot=dataset pool=h",
        "pivot=algorithm score=objective",
    ],
)
def test_a_table_fits_one_of_two_columns_with_booktabs_alone(kk, options):
    kkexp.register("my_dbscan_50%", algorithm=DBSCAN)
    methods = "algorithm=kmeans,minibatch,spectral,kernel_kmeans,'my_dbscan_50%'"
    sweep = f"dataset=noisy_circles,iris dataset.n_samples=60 {methods} h=range(0.5,4,0.5) seeds=2"
    assert kk(f"{sweep} {options} out=o").code == 0
    preamble = r"\documentclass[twocolumn,11pt]{article}\usepackage{booktabs}\begin{document}"
    Path("t.tex").write_text(preamble + r"\input{o/pivot}\end{document}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t"], capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout


def calls_for_a_pivot(template, n_values, **options):
    """Count the function calls that a pivot of twice so many cells takes."""
    cells = [
        replace(done, cell=Cell(done.cell.settings | {"h": 1.0 + number}))
        for number in range(n_values)
        for done in template.cells[:2]
    ]
    result = replace(template, experiment=replace(template.experiment, **options), cells=cells)
    with cProfile.Profile() as profile:
        pivot_table(result)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    "options", [{"pivot": "solver"}, {"pivot": "h"}, {"pivot": "solver", "best": ("h",)}]
)
def test_the_cost_is_linear_in_the_cells(options):
    words = ["h=1,2", "solver=lloyd,refined", "seeds=3", "dataset.n_samples=30"]
    configs, overrides = Configs(), parse(words)
    (plan,) = plan_experiments(configs, [configs.experiment("bandwidth")], overrides)
    template = compute(plan, overrides.options)
    calls_for_a_pivot(template, 2, **options)  # for its imports
    small, large = (calls_for_a_pivot(template, n_values, **options) for n_values in (50, 200))
    assert large < 4.5 * small


@pytest.mark.slow
def test_the_work_that_a_pivot_adds_to_show_is_linear_and_at_most_doubles_it(kk):
    def calls(line):
        with cProfile.Profile() as profile:
            assert kk(line).code == 0
        return pstats.Stats(profile).total_calls

    added = []
    for n_values in (75, 300):
        sweep = f"h=range(0.5,{n_values}) init=random_points,random_labels"
        kk(f"{sweep} dataset.n_samples=10 seeds=2 jobs=1 cache=false out=o{n_values}")
        kk(f"show o{n_values} pivot=init")  # for its imports
        without_pivot = calls(f"show o{n_values} out=p{n_values}")  # pivot= writes a folder too
        added.append(calls(f"show o{n_values} pivot=init") - without_pivot)
        assert added[-1] <= without_pivot
    assert added[1] < 4.5 * added[0]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pivot=init", "Choose from: h"),
        ("pivot=h score=acc_best", "score=acc_selected"),
        ("pivot=h pool=h", "only one of"),
        ("best=h", "without pivot="),
        ("pool=h", "without pivot="),
        ("score=nmi", "without pivot="),
        ("pivot=h score=acc,arii", "'ari'"),
        ("pivot=h score=arii", "'ari'"),
        ("figures=pie", "unknown figure"),
        ("init=k-means++,random_labels pivot=init best=h score=objective", "cannot choose"),
    ],
)
def test_bad_input_is_refused_before_any_run(kk, tmp_path, line, words):
    said = kk(line)
    assert (said.code, words in said.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_score_that_no_cell_has_is_named(kk):
    np.save("K.npy", np.kron(np.eye(2), np.ones((3, 3))) + np.eye(6))
    matrix = "dataset=file dataset.path=K.npy kernel=precomputed k=2 seeds=2"
    said = kk(f"{matrix} solver=lloyd,refined pivot=solver score=objective,silhouette")
    assert "silhouette_mean is blank" in said.err and "objective_mean" not in said.err


@pytest.mark.parametrize(("option", "statistic"), [("best", "max"), ("pool", "mean")])
def test_a_sweep_of_kernels_alone_is_summed_up_in_one_column(kk, option, statistic):
    kk("dataset=iris h=1 kernel=gaussian,linear,cosine seeds=3 out=o")
    assert "pivot=algorithm" in kk(f"show o {option}=kernel").err
    assert "pivot=algorithm" in kk(f"show o {option}=kernel pivot=dataset").err
    assert kk(f"show o {option}=kernel pivot=algorithm out=p").code == 0
    pivot, runs = read("p")
    wanted = runs.groupby("kernel")["ari"].mean().agg(statistic)
    assert pivot.loc["iris", "kernel_kmeans_mean"] == pytest.approx(wanted)
    assert kk("check p").code == 0 and kk("show o pivot=algorithm").code == 2


@pytest.mark.slow
def test_a_bold_objective_is_not_printed_like_a_worse_one(kk):
    kkexp.register("line", dataset=lambda: np.array([[0.0], [1], [2.002]]))
    kkexp.register("left", solver=lambda K, k, seed: [0, 0, 1])
    kkexp.register("right", solver=lambda K, k, seed: [0, 1, 1])
    said = kk("dataset=line kernel=linear k=2 solver=left,right pivot=solver score=objective")
    assert re.search(r"\* 0\.500 +0\.502\n", said.out)


@pytest.mark.parametrize(("option", "statistic"), [("best", "max"), ("pool", "mean")])
def test_a_kernel_without_h_counts_in_the_row_of_each_h(kk, option, statistic):
    kk("dataset=iris kernel=gaussian,linear h=0.05,0.1 seeds=3 out=o")
    assert "mean rank" not in kk(f"show o {option}=kernel pivot=algorithm out=p").out
    pivot, runs = read("p")
    linear = runs.query("kernel == 'linear'")["ari"].mean()
    wanted = [pd.Series([ari, linear]).agg(statistic) for ari in runs.groupby("h")["ari"].mean()]
    assert pivot["kernel_kmeans_mean"].tolist()[:-2] == pytest.approx(wanted)
    kk(f"show o {option}=kernel pivot=h out=across")
    assert read("across")[0].filter(like="_mean").iloc[0].tolist() == pytest.approx(wanted)


@pytest.mark.slow
def test_the_figure_pools_a_dataset_that_lacks_the_swept_setting(kk):
    sweep = "dataset=circles,iris dataset.n_samples=30,40 h=1 seeds=2"
    assert kk(f"{sweep} pool=dataset figures=score out=o").code == 0
    assert Path("o/score.png").exists()


def test_an_old_pivot_that_left_such_a_kernel_out_is_a_note(kk, monkeypatch):
    line = "dataset=iris kernel=gaussian,linear h=1,2 seeds=2 pivot=h pool=kernel"
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("kkexp.runner.tables.samples.METHOD_KEYS", ())
        kk(f"{line} out=o")
    assert kk("check o").code == 1
    set_format("o", 2)
    said = kk("check o")
    assert said.code == 0 and "withdrawn" in said.out


@pytest.mark.slow
def test_a_score_that_only_some_runs_have_has_no_mean(kk):
    kkexp.register("sometimes", solver=lambda K, k, seed: np.arange(len(K)) % (1 + seed % 2))
    sweep = "dataset.n_samples=30 h=1,2 solver=lloyd,sometimes seeds=4"
    kk(f"{sweep} pivot=solver score=ari,silhouette out=o")
    table, pivot = pd.read_csv("o/bandwidth.csv"), read("o")[0]
    assert table["silhouette_mean"].isna().equals(table["solver"] == "sometimes")
    assert pivot.query("score == 'silhouette'")["sometimes_mean"].isna().all()

    table = pd.read_csv("o/bandwidth.csv", dtype=str).fillna({"silhouette_mean": "0.100"})
    table.to_csv("o/bandwidth.csv", index=False)
    rehash("o/bandwidth.csv")
    assert kk("check o").code == 1
    set_format("o", 3)
    said = kk("check o")
    assert said.code == 0 and "withdrawn" in said.out


def test_the_objective_selects_the_run_and_one_number_has_no_spread_or_mark(kk):
    kkexp.register("line", dataset=lambda: (np.array([[0.0], [1], [2], [9]]), [0, 0, 1, 1]))
    kkexp.register("classes", solver=lambda K, k, seed: [0, 0, 1, 1])
    kkexp.register("both", solver=lambda K, k, seed: [0, 0, 1 - seed, 1])  # seed 1 scores lower
    sweep = "dataset=line kernel=linear seeds=2 solver=both,classes"
    assert kk(f"{sweep} pivot=solver score=acc_selected,acc_max out=o").code == 0
    pivot = read("o")[0].loc["line"].set_index("score")
    assert pivot["both_mean"].to_dict() == {"acc_selected": 0.75, "acc_max": 1}
    assert pivot["both_std"].isna().all() and kk("check o").code == 0
    latex = Path("o/pivot.tex").read_text()
    assert r"0.750 & \textbf{1.000}" in latex and not re.search(r"±|†|\\pm|\\dag", latex)


@pytest.mark.parametrize("statistic", ["selected", "min", "median", "max", "mean"])
def test_a_statistic_in_a_pivot_is_that_of_its_column(kk, statistic):
    kk(f"{RINGS} h=1,2 columns=acc_mean out=o")
    kk(f"show o pivot=solver score=acc_{statistic} out=p")
    column = pd.read_csv("p/bandwidth.csv").set_index(["h", "solver"])[f"acc_{statistic}"]
    means = read("p")[0].filter(like="_mean")[:2].to_numpy()
    assert means == pytest.approx(column.unstack().to_numpy(), abs=5e-4)


def test_pooled_best_runs_have_the_spread_of_the_draws(kk):
    kk(f"{RINGS} h=1 dataset.seed=1,2,3 pivot=solver pool=dataset.seed score=ari_selected out=o")
    pivot, runs = read("o")
    best_runs = runs.query("selected and solver == 'lloyd'")["ari"]
    assert pivot.iloc[0, :2].tolist() == pytest.approx([best_runs.mean(), best_runs.std()])


def test_a_method_without_an_objective_is_said_to_have_no_best_run(kk):
    kkexp.register("ward", algorithm=AgglomerativeClustering)
    line = "dataset=iris seeds=2 pivot=algorithm score=ari_selected algorithm=kmeans"
    assert "first run" in kk(f"{line},ward").out
    assert "first run" not in kk(f"{line},kernel_kmeans").out


@pytest.mark.parametrize(("score", "remedy"), [("acc_std", "score=acc."), ("accc_max", "'acc'")])
def test_a_statistic_that_a_pivot_cannot_show_is_refused(kk, score, remedy):
    said = kk(f"pivot=h score={score}")
    assert said.code == 2 and remedy in said.err


def test_methods_that_share_an_objective_are_ranked_by_it(kk):
    line = "dataset=iris seeds=2 algorithm=kmeans,minibatch pivot=algorithm score=objective"
    kk(f"{line} out=o")
    assert sorted(read("o")[0].loc["mean rank"].dropna()) == [1, 2]


def test_a_solvers_parameter_leaves_the_objective_the_same(kk):
    kkexp.register("cut", solver=lambda K, k, seed, at=1: np.arange(len(K)) < at)
    said = kk("dataset=iris h=1 solver=cut solver.at=1,50 pivot=solver.at score=objective out=o")
    assert read("o")[0].loc["mean rank", "50_mean"] == 1 and "cannot be compared" not in said.out


@pytest.mark.slow
def test_the_documented_comparisons_run_as_written(kk, write):
    page = (Path(__file__).parents[3] / "docs/runner/comparing.md").read_text(encoding="utf-8")
    section = page.partition("## Your solver")[2]
    for name, content in re.findall(r"(?s)`([\w.]+)`\n\n```\w+\n(.*?)```", section):
        write(name, content)
    for command in re.findall(r"(?m)^kkexp (.*)", section):
        assert kk(command).code == 0, command
    heading = "dataset & k-means & Spectral & Lloyd & Ours"
    assert heading in Path("best_runs/pivot.tex").read_text()
    pivot, runs = read("best_runs")
    assert list(pivot.index) == ["iris", "circles", "mean", "mean rank"]
    ours = runs.query("selected and solver == 'eigenvectors'")["acc"]
    assert pivot["ours_mean"][:2].tolist() == pytest.approx(ours.tolist())
    for figure in ("methods/score", "methods/time", "best_runs/score", "timed_zh/time"):
        assert Path(f"{figure}.pdf").exists()


def test_objectives_at_two_chosen_bandwidths_are_not_ranked(kk, monkeypatch):
    def by_solver(X, method, settings, memory):
        return {"h": 1.0 if method.solver == "lloyd" else 2.0}

    monkeypatch.setattr("kkexp.runner.algorithms.width_by_rule", by_solver)
    said = kk(f"{RINGS} h=auto pivot=solver score=objective columns=objective_mean out=o")
    assert read("o")[0].loc["mean rank"].isna().all()
    assert said.out.count("cannot be compared") == 2
