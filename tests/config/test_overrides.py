import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kkexp
from kkexp.config.overrides import override_word, parse
from kkexp.runner import run


@pytest.mark.parametrize(
    ("word", "values"),
    [
        ("h=range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("h=range(1,1.3,0.1)", [1, 1.1, 1.2]),
        ("h=range(0.4,0.1,-0.1)", [0.4, 0.3, 0.2]),
        ("coef0=range(-0.3,0.1,0.1)", [-0.3, -0.2, -0.1, 0]),
        ("k=sort(range(2,7,2),reverse=true)", [6, 4, 2]),
        ("k=sort(range(7,2,-2))", [3, 5, 7]),
        ("h=sort(range(0.1,0.35,0.1),reverse=true)", [0.3, 0.2, 0.1]),
        ("k=int(range(1,5,1.5))", [1, 2, 4]),
        ("first_seed=range(3)", [0, 1, 2]),
        ("k=range(start=2,stop=4)", [2, 3]),
    ],
)
def test_a_range_has_exactly_its_values(word, values):
    assert [*parse([word]).settings.values()] == [values]


@pytest.mark.parametrize("key", ["out", "hydra.run.dir", "hydra.sweep.dir"])
def test_an_output_path_resolves_the_time_and_the_working_directory(kk, key):
    for _ in range(2):
        assert kk("h=1 " + key + "=${hydra:runtime.cwd}/runs/${now:%Y}_${now:%S-%f}").code == 0
    assert [bool(re.fullmatch(r"\d{4}_\d\d-\d{6}", n)) for n in os.listdir("runs")] == [True, True]


@pytest.mark.parametrize(
    "path", ["${h}", "a/${oc.env:HOME}", "${now:%Y", "${now:${h}}", "~results"]
)
@pytest.mark.parametrize("command", ["", "report", "tables"])
def test_any_other_output_path_is_refused(kk, command, path):
    said = kk(f"{command} experiment=baseline out={path}")
    assert (said.code, os.listdir()) == (2, []) and path in said.err


@pytest.mark.parametrize(
    "line",
    [
        "--config-dir ~x",
        "experiment=~x/a.yaml",
        "check published=~x",
        "cluster ~x/a.csv",
        "show ~x",
    ],
)
def test_an_unknown_home_is_no_traceback(kk, line):
    assert kk(line).code == 2


def test_a_script_with_windows_line_ends(kk):
    assert kk("h=1", "out=o\r").code == kk("check", "o\r").code == kk("", "h=1", "\r").code == 0
    assert Path("o/runs.csv").exists() and parse(["out=o\r"]).options.out == Path("o")


@pytest.mark.slow
@pytest.mark.parametrize("key", ["best_of", "sample", "n_landmarks", "k"])
def test_null_can_be_swept(kk, key):
    said = kk(f"h=1 {key}=null,{2 if key == 'best_of' else 9} figures=true out=o")
    assert (said.code, len(said.rows), kk("check o").code) == (0, 2, 0)


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("word", ["h=1", "list", "--help"])
def test_a_full_disk_on_standard_output(tmp_path, word):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "kkexp", word]
        done = subprocess.run(command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and done.stderr.endswith("Send it somewhere else.\n")


def test_running_out_of_memory_anywhere_is_a_message(kk, monkeypatch):
    monkeypatch.setattr(run, "present", lambda *_: bytes(1 << 62))
    said = kk("h=1")
    assert said.code == 1 and "out of memory" in said.err


def test_a_glob_sweeps_what_can_run_and_says_what_it_skipped(kk):
    kkexp.register("needy", algorithm=lambda eps: None)
    said = kk(
        "dataset=glob(*,exclude=[digits,b*,wine]) algorithm=glob(*,exclude=[spectral,*kmeans])"
    )
    assert [row[0] for row in said.rows] == ["circles", "iris", "moons", "noisy_circles"]
    assert "skipped dataset=file" in said.err and "skipped algorithm=needy: it needs" in said.err
    assert len(kk("kernel=glob(l*) h=1 seeds=1").rows) == 3
    assert kk("dataset=glob(x*)").code == kk("h=glob(*)").code == 2


def test_a_setting_follows_another(kk, write):
    kk("h=1 seeds=1 dataset.seed=1,2,3 first_seed=${dataset.seed} out=o")
    write("e.yaml", "h: 1\nseeds: 1\ndataset.seed: [1, 2, 3]\nfirst_seed: ${dataset.seed}\n")
    for name in ("o/config.yaml", "e.yaml"):
        runs = kkexp.run(f"experiment={name}").runs
        assert runs["seed"].tolist() == runs["dataset.seed"].tolist() == [1, 2, 3]
    runs = kkexp.run("h=2,3", "seeds=1", "dataset.r2=${k}", "k=${h}").runs
    assert runs[["k", "dataset.r2"]].to_numpy().tolist() == [[2, 2], [3, 3]]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("dataset=iris first_seed=${dataset.seed}", "no value for dataset=iris"),
        ("seeds=${first_seed} first_seed=${seeds}", "no value"),
        ("first_seed=${h}", "whole number"),
        ("first_seed=${sedes}", "'seeds'"),
    ],
)
def test_what_cannot_be_followed_is_refused(kk, line, words):
    said = kk(line)
    assert said.code == 2 and words in said.err


@pytest.mark.parametrize(
    ("word", "value"),
    [
        (r"features=a\,b", ("a,b",)),
        (r"features=a\,b,c", ("a,b", "c")),
        (r"features=[a\,b,c]", ("a,b", "c")),
        (r"exclude=x\=1,数\,据", ("x=1", "数,据")),
        ("describe='a,b',c", ("a,b", "c")),
        (r"label=a\,b", "a,b"),
        (r"sheet=a\,b", "a,b"),
        (r"dataset.path=a\,b.csv", "a,b.csv"),
    ],
)
def test_hydras_escape_protects_a_comma_in_any_name(word, value):
    ((key, parsed),) = parse([word]).settings.items()
    assert parsed == value
    assert parse([override_word(key, value)]).settings == {key: value}


def test_an_escaped_comma_names_a_column(kk, write):
    write("t.csv", '"a,b",a,b\n0.5,1,7\n1.5,5,2\n10.5,2,9\n11.5,7,4\n')
    said = kk("dataset=file dataset.path=t.csv k=2 algorithm=kmeans out=o", r"features=a\,b")
    assert said.rows[0][-1] == "1.00" and kk("check o").code == 0
