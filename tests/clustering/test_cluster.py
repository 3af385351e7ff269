import os
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import kkexp
from kkexp.clustering import search
from kkexp.clustering.rule import among, scoreboard, selecting
from kkexp.core.ari import adjusted_rand_index
from kkexp.data import generators

RINGS = generators.circles(400, 5, 0, 3)
BLOBS = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


def save(X, name="points.csv", **more):
    pd.DataFrame(X).add_prefix("f").assign(**more).to_csv(name, index=False)


def clusters(folder="out"):
    return pd.read_csv(f"{folder}/labels.csv")["cluster"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "factor", "least"),
    [
        (RINGS, 1, 1),
        (RINGS, 1000, 1),
        (generators.circles(400, 5, 0, 1.5), 1, 1),
        (generators.moons(1000, 0, 0.1), 1, 0.95),
    ],
    ids=["rings", "large rings", "close rings", "moons"],
)
def test_shapes_are_found_without_a_bandwidth(kk, data, factor, least):
    save(data.X * factor)
    said = kk("cluster points.csv k=2 out=out")
    assert adjusted_rand_index(data.y, clusters().to_numpy()) >= least
    assert pd.read_csv("out/choice.csv")["chosen"].count() == 1
    assert "weak" not in said.out


@pytest.mark.slow
def test_one_blob_is_weak_evidence(kk):
    save(np.random.default_rng(0).normal(size=(300, 2)))
    for k in (2, 3):
        said = kk(f"cluster points.csv k={k} out=out").out
        assert (
            "The evidence is weak" in said and "a useful division" in said and "stability" in said
        )
    assert "The evidence is weak" in Path("out/report.html").read_text()
    assert kk("cluster points.csv out=out").out.startswith("1 cluster")
    assert set(clusters()) == {0} and kk("check out").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("words", ["", "k=auto scale=standard"])
def test_one_cluster_comes_with_the_command_for_the_best_division(kk, words):
    save(np.random.default_rng(0).normal(size=(150, 4)))
    said = kk(f"cluster points.csv {words} out=out").out
    k, command = re.search(r"The best division has (\d+) clusters: kkexp (.*)", said).groups()
    again = kk(f"{command} out=again").out
    assert said.startswith("1 cluster") and again.startswith(f"{k} clusters")
    assert re.search("Their stability.*", said)[0] in again
    assert f"has {k} clusters" in Path("out/report.html").read_text()
    for folder in ("out", "again"):
        page = re.sub(r'"data:[^"]*"', "", Path(folder, "report.html").read_text())
        assert not re.search("ARI|valley|candidate", page.partition("For specialists")[0])


@pytest.mark.slow
def test_the_answer_states_a_limit_on_k_and_clusters_that_do_not_survive(kk, monkeypatch):
    save(np.repeat(50 * np.eye(7), 10, axis=0) + np.random.default_rng(0).normal(size=(70, 7)))
    said = kk("cluster points.csv out=out").out
    assert said.startswith("7 clusters") and "stability" in said and "stops" not in said
    with monkeypatch.context() as patch:
        patch.setattr(selecting, "STABLE", 1.01)
        assert "mixed: the clusters stand apart, but change" in kk("cluster points.csv out=out").out
    monkeypatch.setattr(scoreboard, "MOST_K", 5)
    assert "The search stops at 5 clusters" in kk("cluster points.csv out=out").out


def test_the_answer_claims_no_test_against_chance_where_none_was_made(kk):
    save(np.array([[1, 2], [1.1, 2.2], [9, 9]]))
    said = kk("cluster points.csv out=out").out
    assert "too few distinct rows" in said and not re.search("chance|look like", said)


@pytest.mark.parametrize(("quiet_seconds", "lines"), [(0, 7), (1e6, 0)])
def test_only_a_long_search_shows_its_progress(kk, monkeypatch, quiet_seconds, lines):
    monkeypatch.setattr(search, "QUIET_SECONDS", quiet_seconds)
    save(BLOBS[0])
    said = kk("cluster points.csv out=out")
    assert len(re.findall("searching: trying k=[2-8],", said.err)) == lines


def test_a_survey_with_an_age_is_clustered_by_its_answers_and_says_so(kk):
    draw, y = np.random.default_rng(0), np.arange(100) % 2
    says_yes = (draw.random((100, 8)) < 0.95) == y[:, None]
    survey = pd.DataFrame(np.where(says_yes, "Yes", "No")).add_prefix("q")
    survey.assign(age=draw.integers(18, 80, 100)).to_csv("t.csv", index=False)
    said = kk("cluster t.csv out=out")
    assert adjusted_rand_index(y, clusters().to_numpy()) > 0.9
    assert "q0, q1" in said.err and "q0, q1" in Path("out/report.html").read_text()


@pytest.mark.slow
def test_labels_score_the_choice_and_do_not_change_it(kk):
    X, y = make_blobs(120, centers=3, cluster_std=2.5, random_state=1)
    save(X)
    save(X, "labelled.csv", kind=["", *y[1:]])
    save(X, "shuffled.csv", kind=np.random.default_rng(0).permutation(y))
    plain = kk("cluster points.csv k=3 out=out")
    for name in ("labelled", "shuffled"):
        said = kk(f"cluster {name}.csv k=3 label=kind out={name}")
        assert clusters(name).equals(clusters())
        assert re.search("Chosen: .*", plain.out)[0] in said.out
    assert "Verdict: the objective does not single out" in said.out
    assert list(pd.read_csv("shuffled/init.csv")["init"]) == ["random_labels", "k-means++"]
    assert (
        len(pd.read_csv("shuffled/bandwidth.csv")) == len(pd.read_csv("shuffled/objective.csv")) > 2
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["", "k=2,3 scale=standard", "kernel=local", "cut=none k=3 scale=none"]
)
def test_the_printed_command_and_the_config_repeat_the_run(kk, monkeypatch, tmp_path, line):
    save(make_blobs(120, centers=3, cluster_std=2.5, random_state=1)[0], "my points.csv")
    said = kk("cluster", "my points.csv", *line.split(), "out=out")
    again = kk("", *shlex.split(said.out.partition("Repeat it with: kkexp")[2]), "out=again")
    assert again.code == 0 and clusters("again").equals(clusters())
    monkeypatch.chdir("again")
    assert kk("experiment=../out/config.yaml out=../config").code == 0
    for name in ("labels.csv", "choice.csv", "config.yaml"):
        assert (tmp_path / "config" / name).read_text() == (tmp_path / "out" / name).read_text()


def test_it_chooses_among_given_bandwidths_and_among_k(kk):
    save(BLOBS[0])
    assert "Chosen: k=3 kernel=gaussian" in kk("cluster points.csv k=2,3,4 h=1,4 out=out").out
    assert set(pd.read_csv("out/choice.csv")["h"]) == {1, 4}
    assert list(pd.read_csv("out/k.csv")["k"]) == [2, 3, 4]


def test_sizes_and_medians_are_in_the_files_units_and_dropped_rows_keep_their_place(kk, write):
    write("t.csv", "id,x\n7,100\n3,1\n9,\n4,2\n\n8,104\n5,6\n")
    said = kk("cluster t.csv k=2 missing=drop scale=standard out=out")
    assert Path("out/clusters.csv").read_text() == "cluster,size,x\n0,3,2\n1,2,102\n"
    lines = ["line,id,cluster", "2,7,1", "3,3,0", "4,9,", "5,4,0", "7,8,1", "8,5,0"]
    assert [line.rpartition(",")[0] for line in Path("out/labels.csv").read_text().split()] == lines
    assert "Left out line 4: a value is missing" in said.err


@pytest.mark.slow
@pytest.mark.parametrize(("most", "words"), [(2000, "exact kernel"), (1000, "Nyström extension")])
def test_a_large_file_is_chosen_on_a_sample(kk, monkeypatch, most, words):
    monkeypatch.setattr(among, "MOST_EXACT", most)
    data = generators.circles(1500, 5, 0.05, 2)
    save(data.X)
    said = kk("cluster points.csv k=2 sample=300 cut=normalized out=out")
    assert re.search(f"sample of 300 rows.*1,500 rows.*{words}", said.out, re.DOTALL)
    assert adjusted_rand_index(data.y, clusters().to_numpy()) == 1


@pytest.mark.slow
def test_names_and_labels_stay_text(kk):
    X, y = BLOBS
    names = np.array(["=1+1", "<script>alert(1)</script>", r"$\oops{$ _"])[y]
    columns = {"=cmd|x": X[:, 0], "<b>50%_$": X[:, 1], "cluster": names}
    pd.DataFrame(columns).to_csv("数据,1=a.csv", index=False)
    assert kk("cluster 数据,1=a.csv label=cluster h=3 figures=true out=out").code == 0
    assert not re.search("<script|<b>50", Path("out/report.html").read_text())
    assert "'=1+1" in set(pd.read_csv("out/labels.csv")["cluster (file)"])
    assert Path("out/clusters.csv").read_text().startswith("cluster,size,'=cmd|x,")
    assert adjusted_rand_index(y, clusters().to_numpy()) == 1


def test_a_file_is_a_dataset_for_any_experiment(kk):
    save(RINGS.X, "环.csv", 类别=RINGS.y)
    own = kk("dataset=file dataset.path=环.csv label=类别 success_ari=0.999 h=0.5,1.0")
    assert own.rows == [row[:-1] for row in kk("h=0.5,1.0").rows]
    assert own.err.count("Read 400 rows") == 1


def test_a_users_config_names_a_file_once_for_all_experiments(kk, write, monkeypatch):
    save(BLOBS[0], kind=BLOBS[1])
    write("mine/dataset/survey.yaml", "function: file\npath: points.csv\nlabel: kind\n")
    said = kk("--config-dir mine dataset=survey experiment=objective h=4 out=out")
    assert said.rows[0][-1] == "solved"
    monkeypatch.chdir("mine")
    assert kk("experiment=../out/config.yaml").out == said.out


@pytest.mark.slow
def test_a_dominant_column_is_pointed_out(kk):
    save(BLOBS[0] * [1, 100])
    assert re.search("'f1' dwarfs.*scale=standard", kk("cluster points.csv k=3 h=99").err)
    assert "dwarfs" not in kk("cluster points.csv k=3 h=1 scale=standard").err


def test_the_input_is_never_overwritten(kk):
    save(BLOBS[0])
    kk("cluster points.csv k=3 h=3 out=out")
    before = Path("out/clusters.csv").read_bytes()
    for line in ("cluster out/clusters.csv", "dataset=file dataset.path=out/clusters.csv"):
        said = kk(f"{line} k=2 out=out")
        assert (said.code, "input file" in said.err) == (2, True)
    assert Path("out/clusters.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cluster k=2", "needs a file"),
        ("cluster nowhere.csv k=2", "no such file"),
        ("cluster points.csv k=auto,2", "k=auto alone"),
        ("k=auto", "kkexp cluster FILE"),
        ("cluster points.csv k=1", "k=2"),
        ("cluster points.csv k=91", "distinct"),
        ("cluster points.csv k=2 label=f9", "f0, f1"),
        ("cluster points.csv k=2 scale=none,standard", "one scale="),
        ("cluster points.csv k=2 algorithm=spectral h=1", "algorithm=spectral"),
        ("cluster points.csv k=91 h=1", "distinct"),
        ("cluster points.csv k=2 kernel=linear h=1", "h=1 has no effect"),
        ("cluster points.csv k=2 algorithm=kmeans kernel=local", "kernel=local has no effect"),
        ("cluster points.csv k=2 pivot=k", "pivot="),
        ("cluster points.csv k=2 columns=verdict", "verdict"),
        ("cluster points.csv k=2 sheet=a", "no effect"),
        ("cluster points.csv k=2 encoding=klingon", "klingon"),
        ("dataset=file", "dataset.path="),
        ("label=f0", "no effect"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(kk, tmp_path, line, words):
    save(BLOBS[0])
    said = kk(line)
    assert (said.code, words in said.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["points.csv"]


@pytest.mark.slow
def test_python_repeats_a_cluster_folder_as_the_command_does(kk):
    save(BLOBS[0])
    kk("cluster points.csv k=3 out=out")
    assert "choice" in kkexp.run("experiment=out/config.yaml", "out=again").tables
    assert clusters("again").equals(clusters())


def shoppers():
    X, y = make_blobs(90, centers=[[20, 80], [90, 10], [90, 80]], cluster_std=3, random_state=0)
    frame = pd.DataFrame(X.round(1), columns=["income", "spending"])
    frame = frame.assign(town=np.array(["Ayr", "Bath", "Bath"])[y])
    return frame.assign(name=[f"shop {i}" for i in range(90)]), y


@pytest.mark.slow
def test_with_no_setting_the_answer_comes_first(kk):
    frame, y = shoppers()
    frame.loc[5, "income"] = np.nan
    frame.to_csv("t.csv", index=False)
    said = kk("cluster t.csv out=out")
    assert (
        said.out.startswith("3 clusters in 90 rows.\nThe evidence is") and "runner-up" in said.out
    )
    assert re.search(r"low income \(\d\d.*town Ayr \(\d+%\)", said.out)
    assert "1 in 'income'" in said.err and "leak" not in said.out
    assert list(pd.read_csv("out/labels.csv")) == ["line", "name", "cluster", "unusual"]
    assert adjusted_rand_index(y, clusters().to_numpy()) > 0.96
    (summary,) = pd.read_csv("out/summary.csv").to_dict("records")
    assert (summary["k"], summary["scale"], summary["filled"]) == (3, "auto", 1)
    assert summary["evidence"] in ("good", "strong")
    page = Path("out/report.html").read_text()
    parts = [
        "3 clusters in",
        "sets it apart",
        'class="profile"',
        "<img",
        "typical rows",
        "For specialists",
    ]
    assert sorted(parts, key=page.index) == parts
    assert (
        kk("show out out=shown").out == said.out and Path("shown/report.html").read_text() == page
    )


@pytest.mark.slow
def test_text_describes_unless_it_is_named_or_all_there_is(kk):
    kinds = np.tile(["a", "b"], 45)
    frame = shoppers()[0].assign(kind=kinds, also=kinds)
    frame.to_csv("t.csv", index=False)
    kk("cluster t.csv k=2 out=out")
    assert abs(adjusted_rand_index(np.arange(90) % 2, clusters().to_numpy())) < 0.1
    for words in ("features=kind,also", "exclude=income,spending,town"):
        kk(f"cluster t.csv k=2 {words} out=out")
        assert adjusted_rand_index(np.arange(90) % 2, clusters().to_numpy()) == 1
    assert set(pd.read_csv("out/clusters.csv")["kind"]) == {"a", "b"}


def test_the_order_of_rows_and_columns_changes_nothing(kk):
    frame = pd.DataFrame(generators.iris().X, columns=list("abcd"))
    labels = kkexp.cluster(frame).labels
    assert (
        kkexp.cluster(frame.sample(frac=1, random_state=0)[list("cadb")])
        .labels.sort_index()
        .equals(labels)
    )


@pytest.mark.slow
def test_with_labels_k_is_the_number_of_classes_unless_it_is_auto(kk):
    save(BLOBS[0], kind=BLOBS[1] > 0)
    ks = [kk(f"cluster points.csv label=kind {k} out=out").out.split()[0] for k in ("", "k=auto")]
    assert ks == ["2", "3"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["h=30", "gamma=0.001", "kernel=linear", "algorithm=kmeans"])
def test_a_named_method_is_that_method_on_the_data_as_given(kk, method):
    X = make_blobs(90, centers=[[0, 0], [9, 0]], random_state=0)[0] * [1, 30]
    save(X)
    kk(f"cluster points.csv k=2 {method} out=out")
    kernel = {"h=30": {"h": 30}, "gamma=0.001": {"gamma": 0.001}}.get(method, {"kernel": "linear"})
    wanted = kkexp.KernelKMeans(2, solver="refined", n_init=5, **kernel).fit_predict(X)
    assert adjusted_rand_index(wanted, clusters().to_numpy()) == 1
    kk(f"cluster points.csv k=2 {method.replace('30', '1')} scale=standard out=out")
    assert pd.read_csv("out/summary.csv")["scale"].tolist() == ["standard"]


@pytest.mark.slow
def test_the_folder_has_the_documented_files_and_no_other(kk):
    save(BLOBS[0], kind=BLOBS[1])
    files = {"report.html", "model.npz", "findings.json", "config.yaml", "manifest.json"}
    tables = ["clustered", "profile", "labels", "summary", "clusters", "k", "choice", "runs"]
    files |= {f"{name}.csv" for name in tables}
    kk("cluster points.csv exclude=kind out=plain")
    assert set(os.listdir("plain")) == files
    kk("cluster points.csv k=2,3 label=kind figures=true out=out")
    files |= {"bandwidth.csv", "objective.csv", "init.csv"}
    files |= {"partition.png", "partition.pdf", "evidence.png", "evidence.pdf"}
    assert set(os.listdir("out")) == files


def test_the_default_rules_candidates_have_no_setting_of_kernel_kmeans(kk):
    save(BLOBS[0])
    kk("cluster points.csv k=3 report=false out=out")
    runs, choice = pd.read_csv("out/runs.csv"), pd.read_csv("out/choice.csv")
    assert list(runs) == ["candidate", "method", "k", "ari", "clusters", "selected"]
    assert runs["method"].equals(choice["method"]) and "kmeans" in set(runs["method"])
    assert "kernel" not in Path("out/config.yaml").read_text()


def test_a_score_column_is_a_statistic_of_each_candidates_seeds(kk):
    X, y = make_blobs(60, centers=6, cluster_std=3, random_state=0)
    save(X, kind=y)
    method = "h=2,4 cut=none solver=lloyd seeds=4"
    kk(f"cluster points.csv label=kind {method} columns=acc_mean:6 report=false out=out")
    runs, choice = pd.read_csv("out/runs.csv"), pd.read_csv("out/choice.csv")
    by_h = runs.groupby("h")
    assert by_h["seed"].agg(list).tolist() == [[0, 1, 2, 3]] * 2 and by_h["acc"].std().all()
    assert choice["acc_mean"].tolist() == pytest.approx(by_h["acc"].mean().tolist(), abs=1e-6)
    best_runs = runs.loc[by_h["objective"].idxmin()]
    assert choice["ari_selected"].tolist() == best_runs["ari"].round(3).tolist()

    kk("show out columns=ari_max out=shown")
    assert (
        pd.read_csv("shown/choice.csv")["ari_max"].tolist() == by_h["ari"].max().round(3).tolist()
    )
    said = kk("show out columns=nmi_mean")
    assert said.code == 2 and "experiment=out/config.yaml columns=nmi_mean" in said.err


def test_a_users_own_config_is_the_command_with_those_overrides(kk, write):
    save(BLOBS[0])
    write("mine.yaml", "cluster: true\ndataset.path: points.csv\nk: [2, 3]\nh: 4\n")
    assert kk("experiment=mine.yaml report=false out=config").code == 0
    kk("cluster points.csv k=2,3 h=4 report=false out=out")
    for name in ("labels.csv", "runs.csv", "config.yaml"):
        assert Path("config", name).read_text() == Path("out", name).read_text()
    write("mine.yaml", "cluster: true\ndataset.path: points.csv\nkernal: local\n")
    said = kk("experiment=mine.yaml")
    assert said.code == 2 and "kernal" in said.err and "'kernel'" in said.err


@pytest.mark.slow
def test_one_class_does_not_settle_k_and_a_vanishing_column_is_refused(kk):
    save(BLOBS[0], kind="a")
    assert kk("cluster points.csv label=kind").out.startswith("3 clusters")
    save(BLOBS[0] * 1e-200)
    assert "'f0' spans only" in kk("cluster points.csv").err


@pytest.mark.slow
def test_a_named_kernel_that_finds_one_cluster_prints_a_command_that_runs(kk):
    n_undivided = 0
    for seed in range(4):
        save(np.random.default_rng(seed).random((80, 2)))
        said = kk("cluster points.csv kernel=gaussian")
        n_undivided += "Chosen: k=1 " in said.out
        command = re.search(r"Repeat it with: kkexp (.*)", said.out)[1]
        assert kk("", *shlex.split(command)).code == 0
    assert n_undivided


@pytest.mark.slow
def test_the_candidates_nmi_follows_nmi_norm(kk):
    save(BLOBS[0], y=BLOBS[1])
    for norm in ("max", "min"):
        kk(f"cluster points.csv label=y k=2 nmi_norm={norm} columns=nmi_mean out={norm}")
    assert pd.read_csv("max/choice.csv")["nmi_mean"].max() < 0.6
    assert pd.read_csv("min/choice.csv")["nmi_mean"].max() == 1


@pytest.mark.slow
@pytest.mark.parametrize("method", ["kernel=precomputed", "algorithm=spectral"])
def test_the_advice_to_run_an_experiment_keeps_the_method_and_runs(kk, method):
    distances = ((BLOBS[0][:, None] - BLOBS[0]) ** 2).sum(axis=2)
    np.save("K.npy", np.exp(-distances / 20))
    said = kk(f"cluster K.npy {method}")
    advice = said.err.partition("experiment: kkexp ")[2]
    assert said.code == 2 and method in advice
    assert kk(advice.replace("FILE", "K.npy")).code == 0


BY_SIDE = """
import kkexp
kkexp.register("side", solver=lambda K, k, seed: K[0] > K[0].mean())
kkexp.register("broken", solver=lambda K, k, seed: 1 / 0)
"""


@pytest.mark.slow
def test_a_registered_solver_clusters_and_its_folder_opens_without_it(kk, write, monkeypatch):
    write("mine.py", BY_SIDE)
    write("t.csv", "x,y,c\n" + "".join(f"{i % 2 * 9}.{i},0.{i},{'ab'[i % 2]}\n" for i in range(20)))
    line = "--import mine.py cluster t.csv label=c h=2 cut=none seeds=1"
    assert kk(f"{line} solver=side out=o").code == 0
    assert pd.read_csv("o/runs.csv")["ari"].tolist() == [1]
    said = kk(f"{line} solver=broken")
    assert said.code == 2 and "ZeroDivisionError" in said.err

    monkeypatch.setattr("kkexp.config.registry.REGISTRATIONS", {})
    assert kk("show o").code == kk("predict o t.csv").code == 0
    assert "--import" in kk("cluster t.csv k=2 solver=side").err
