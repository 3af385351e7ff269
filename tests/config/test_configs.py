from pathlib import Path

import pytest

import kkexp
from kkexp.core.method import METHOD_SETTINGS


def test_kernel_kmeans_has_the_defaults_that_the_core_declares(kk):
    run = kkexp.run("kernel=polynomial", "seeds=1").runs.iloc[0]
    for name in ("degree", "coef0", "init", "solver", "max_iter"):
        assert run[name] == METHOD_SETTINGS[name].default
    assert all(f" {name}=" in kk("--help").out for name in METHOD_SETTINGS)


def test_a_clusterings_config_is_not_run_among_experiments(kk, write):
    write("mine/flowers.yaml", "cluster: true\ndataset.path: flowers.csv\n")
    said = kk("--config-dir mine experiment=baseline,flowers")
    assert said.code == 2 and "flowers.yaml" in said.err and "alone" in said.err


def test_a_users_experiment_and_dataset(kk, write):
    write("mine/dataset/tight.yaml", "function: circles\nr2: 2.0\n")
    write("mine/experiment/study.yaml", "dataset: tight\nh: [0.5, 1.0]\n")
    assert kk("--config-dir mine experiment=study").rows == kk("dataset.r2=2 h=0.5,1").rows
    assert "experiment=study" in kk("list --config-dir mine").out


def test_a_users_file_beats_the_shipped_one(kk, write):
    write("mine/bandwidth.yaml", "h: [7.0]\n")
    assert [row[0] for row in kk("--config-dir mine").rows] == ["7.0"]


def test_a_defaults_list_builds_on_a_shipped_experiment(kk, write):
    write("mine/more.yaml", "defaults: [objective, _self_]\nh: [0.5]\nseeds: 100\n")
    assert kk("--config-dir mine experiment=more").rows[0][1] == "338.81"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sedes: 3", "'seeds'"),
        ("h: [1, -1]", "h=-1"),
        ("h: [1", "cannot read"),
        ("- 1", "key: value"),
        ("dataset.r3: 1", "'dataset.r2'"),
        ("_target_: os.getcwd", "unknown setting"),
        ("tables: {t: {colums: [runs]}}", "'columns'"),
        ("tables: {../t: }", "plain file name"),
        ("figures: [pie]", "unknown figure"),
        ("dataset: d\ndatasets: {d: {function: [circles]}}", "function must be text"),
        ("algorithm: a\nalgorithms: {a: {function: {b: c}}}", "function must be text"),
        ("format: 99", "Upgrade"),
    ],
)
def test_a_bad_file_is_refused(kk, write, text, words):
    write("mine/bad.yaml", text)
    said = kk("--config-dir mine experiment=bad")
    assert said.code == 2 and words in said.err


def test_a_setting_multiplies_only_the_cells_that_use_it():
    table = kkexp.run("algorithm=kmeans,kernel_kmeans", "h=1,2", "seeds=1").tables["bandwidth"]
    assert table["algorithm"].tolist() == ["kmeans", "kernel_kmeans", "kernel_kmeans"]


@pytest.mark.parametrize(("kernel", "gamma"), [("gaussian", 0.125), ("laplacian", 0.5)])
def test_gamma_stands_for_h(kernel, gamma):
    by_h, by_gamma = (kkexp.run(f"kernel={kernel}", one).runs for one in ("h=2", f"gamma={gamma}"))
    assert by_gamma["objective"].tolist() == by_h["objective"].tolist()


@pytest.mark.parametrize("names", [("1", "2"), ("0", "1"), ("0.5", "1.5"), ("no", "yes")])
def test_a_case_can_be_named_by_any_value(kk, write, names):
    text = "cases: {%s: {h: 1}, %s: {h: 2}}\ntables: {a: {case: %s, by: [h]}}"
    write("e.yaml", text % (*names, names[0]))
    for line in ("experiment=e.yaml out=o", "experiment=o/config.yaml"):
        assert [row[0] for row in kk(line).rows] == ["1.0"]


def test_yml_is_yaml(kk, write):
    write("mine/base.yml", "dataset: tight\nh: [0.5]\n")
    write("mine/mine.yml", "defaults: [objective, base, _self_]\nseeds: 2\n")
    write("mine/dataset/tight.yml", "function: circles\nr2: 2.0\n")
    wanted = kk("experiment=objective dataset.r2=2 h=0.5 seeds=2").rows
    for name in ("mine", "mine/mine.yml"):
        assert kk(f"--config-dir mine experiment={name}").rows == wanted


def test_only_a_users_own_config_reads_the_environment_and_the_run_says_so(kk, write, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    text = "h: 1\ndescription: ${oc.env:TOKEN}\n"
    write("own.yaml", text)
    assert "variable TOKEN" in kk("experiment=own.yaml out=own").err
    assert "secret" in Path("own/config.yaml").read_text()
    write("theirs.yaml", f"format: 1\n{text}")
    write("built_on.yaml", "defaults: [theirs, _self_]")
    for name in ("theirs.yaml", "o/config.yaml", "built_on.yaml"):
        out = "o" if name == "theirs.yaml" else "p"
        assert kk(f"experiment={name} out={out}").code == 0
        assert "description: \\${oc.env:TOKEN}\n" in Path(out, "config.yaml").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "defaults: [{dataset: moons}]",
        "defaults: [_self_, {dataset: moons}, {algorithm: kernel_kmeans}]",
        "# @package _global_\ndefaults: [{override /dataset: moons}]",
        "defaults: [base, {override /dataset: moons}, _self_]",
        "defaults: [_self_, swept, {override /dataset: moons}]",
        "defaults: [base, {size: small}, {override /dataset: moons}, {override size: large}]",
        "defaults: [{dataset: own}, {override hydra/job_logging: disabled}]",
    ],
)
def test_a_defaults_list_chooses_a_dataset_as_in_hydra(kk, write, text):
    write("cfg/base.yaml", "defaults: [{dataset: iris}]")
    write("cfg/swept.yaml", "dataset: [iris, blobs]")
    write("cfg/size/large.yaml", "# @package _global_\nfirst_seed: 0")
    write("cfg/dataset/own.yaml", "function: moons")
    write("cfg/experiment/mine.yaml", f"{text}\nh: [0.3]\nseeds: 2")
    chosen = kkexp.run("experiment=mine", config_dir="cfg").runs
    assert chosen["objective"].equals(
        kkexp.run("dataset=moons", "h=0.3", "seeds=2").runs["objective"]
    )


def test_a_chosen_group_is_adjusted_as_in_hydra_and_an_override_wins(kk, write):
    write("e.yaml", "defaults: [{dataset: moons}, {algorithm: kmeans}]\ndataset: {n_samples: 50}")
    run = kkexp.run("experiment=e.yaml").runs.iloc[0]
    assert (run["dataset"], run["algorithm"], run["dataset.n_samples"]) == ("moons", "kmeans", 50)
    assert set(kkexp.run("experiment=e.yaml", "dataset=blobs").runs["dataset"]) == {"blobs"}


@pytest.mark.parametrize(
    "text",
    [
        "hydra: {run: {dir: there}}",
        "defaults: [_self_]\nhydra: {sweeper: {params: {h: '1,2'}}}",
        "defaults: [base, _self_]",
        "defaults: [{override hydra/sweeper: basic}]",
    ],
)
def test_hydras_own_settings_are_refused_wherever_they_stand(kk, write, text):
    write("base.yaml", "hydra: {sweep: {dir: there}}")
    write("e.yaml", f"{text}\nh: 1")
    said = kk("experiment=e.yaml")
    assert said.code == 2 and "hydra" in said.err and "out=DIR" in said.err
