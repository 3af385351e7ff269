import pytest

import kkexp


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
