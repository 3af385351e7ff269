import errno
import os
import shutil
from pathlib import Path

import pytest

from kkexp.files import write_whole


def test_a_folder_has_every_file_and_its_config_repeats_the_run(kk):
    first = kk("dataset=circles,iris gamma=0.5,2 seeds=3 first_seed=7 hydra.run.dir=a")
    assert sorted(os.listdir("a")) == [
        *("bandwidth.csv", "bandwidth.md", "bandwidth.tex"),
        *("best.npz", "config.yaml", "manifest.json", "runs.csv"),
    ]
    assert kk("experiment=a/config.yaml out=b").out == first.out
    for name in ("runs.csv", "config.yaml", "bandwidth.csv"):
        assert Path("a", name).read_text() == Path("b", name).read_text()


def test_a_reused_folder_loses_only_what_kkexp_wrote(kk, write):
    kk("h=1 out=o")
    write("o/notes.txt", "mine")
    write("o/bandwidth.tex", "edited")
    assert kk("experiment=baseline out=o").code == 0
    assert Path("o/notes.txt").read_text() == "mine"
    assert Path("o/bandwidth.tex").read_text() == "edited"
    assert not Path("o/bandwidth.csv").exists()


def test_a_users_file_is_never_replaced(kk, write):
    write("o/runs.csv", "mine")
    assert kk("out=o").code == 2
    assert (os.listdir("o"), Path("o/runs.csv").read_text()) == (["runs.csv"], "mine")


def test_overrides_cannot_touch_committed_tables(kk):
    kk("tables experiment=baseline")
    said = kk("experiment=baseline seeds=3 out=results/baseline")
    assert said.code == 2 and "committed" in said.err


@pytest.mark.parametrize("name", ["数据 é", "a,b", "x=(1)"])
def test_out_is_taken_as_typed(kk, name):
    kk("h=1", f"out={name}")
    assert Path(name, "runs.csv").exists()


def test_a_failed_write_leaves_the_old_files(tmp_path, write):
    old = write("a", "old")
    with pytest.raises(OSError):
        write_whole({old: b"new", tmp_path / "missing" / "b": b"new"})
    assert (os.listdir(tmp_path), old.read_text()) == (["a"], "old")


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "edit"),
    [
        ("cluster t.csv k=2 h=1", "h=1", ""),
        ("h=1", "h=2", ""),
        ("h=1 figures=true", "h=1", ""),
        ("dataset=file dataset.path=t.csv k=2 h=1", None, "7.5\n"),
    ],
)
def test_another_result_keeps_the_earlier_one_whole(kk, write, first, second, edit):
    data = write("t.csv", "x\n0.5\n1.5\n8.5\n9.5\n")
    kk(f"{first} out=o")
    before = contents("o")
    data.write_text(data.read_text() + edit)
    said = kk(f"{second or first} out=o")
    (kept,) = Path("o").glob("earlier-*")
    assert contents(kept) == before and f"kept whole in {kept}" in said.err
    assert kk(f"check {kept}").code == bool(edit)


def test_tables_keeps_a_result_that_it_did_not_write(kk):
    kk("h=1 out=o/baseline")
    for _ in range(2):
        kk("tables experiment=baseline out=o")
    assert len(list(Path("o/baseline").glob("earlier-*/bandwidth.csv"))) == 1
    assert len(list(Path("o/baseline").glob("earlier-*"))) == 1


def test_the_same_command_replaces_its_own_files(kk):
    for _ in range(2):
        assert kk("h=1 columns=time_mean out=o").code == 0
    assert not list(Path("o").glob("earlier-*"))


@pytest.mark.slow
@pytest.mark.parametrize("error", [PermissionError(13, "In use"), KeyboardInterrupt()])
@pytest.mark.parametrize("earlier", ["", "h=2", "h=1 columns=time_mean", "experiment=baseline"])
@pytest.mark.parametrize("name", ["config.yaml", "bandwidth.md", "best.npz", "manifest.json"])
def test_the_same_command_mends_a_write_that_stopped(kk, monkeypatch, error, earlier, name):
    if earlier:
        kk(f"{earlier} seeds=1 out=o")
    line, rename = "h=1 columns=time_mean seeds=1 out=o", Path.replace

    def failing_rename(draft, target):
        if target.name == name:
            raise error
        return rename(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing_rename)
        assert kk(line).code == kk(line).code != 0
    assert "half written" in kk("check o").err
    assert kk(line).code == kk("check o").code == 0
    assert not list(Path("o").glob(".*")) and not Path("o/baseline.csv").exists()
    kept = list(Path("o").glob("earlier-*"))
    assert len(kept) == (earlier in ("h=2", "experiment=baseline"))
    assert all(kk(f"check {folder}").code == 0 for folder in kept)


def test_a_csv_file_has_a_byte_order_mark_only_if_excel_needs_one(kk, write):
    write("t.csv", "长度,name\n0.5,a\n1.5,b\n8.5,c\n9.5,d\n")
    kk("cluster t.csv k=2 h=1 seeds=1 out=o")
    assert Path("o/clusters.csv").read_bytes().startswith("\ufeffcluster,size,长度".encode())
    assert Path("o/labels.csv").read_bytes().startswith(b"line,")
    assert kk("check o").code == 0


def test_a_full_disk_is_no_fault_of_the_command(kk, monkeypatch):
    def failing_rename(draft, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", failing_rename)
    said = kk("h=1 seeds=1 out=o")
    assert said.code == 1 and "Make room" in said.err


@pytest.mark.parametrize(
    "name", ["runs.csv", "mine.md", "mine.tex", "config.yaml", "manifest.json"]
)
def test_tables_refuses_a_folder_that_is_the_users(kk, write, name):
    write("cfg/mine.yaml", "h: 1\nseeds: 1")
    write(f"results/mine/{name}", "format: mine")
    said = kk("tables --config-dir cfg experiment=mine")
    assert said.code == 2 and name in said.err and "out=" in said.err
    assert contents("results/mine") == {name: b"format: mine"}


@pytest.fixture
def cloned(kk):
    """One folder of committed tables, as git checks it out."""
    committed = Path(__file__).parents[2] / "results" / "baseline"
    ignored = shutil.ignore_patterns("manifest.json", "runs.csv", "earlier-*")
    return shutil.copytree(committed, Path("results/baseline"), ignore=ignored)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_tables_rewrites_a_fresh_clone_and_keeps_no_copy(kk, cloned, line_end):
    before = contents(cloned)
    for name, content in before.items():
        (cloned / name).write_bytes(content.replace(b"\n", line_end))
    assert kk("tables experiment=baseline").code == 0
    assert set(os.listdir(cloned)) == {*before, "manifest.json", "runs.csv"}


@pytest.mark.parametrize("has_manifest", [False, True])
@pytest.mark.parametrize("name", ["runs.csv", "baseline.md", "manifest.json"])
def test_tables_keeps_a_copy_of_an_edited_file(kk, cloned, has_manifest, name):
    if has_manifest:
        kk("tables experiment=baseline")
    (cloned / name).write_text("edited")
    for _ in range(2):
        assert kk("tables experiment=baseline").code == 0
    (kept,) = cloned.glob("earlier-*")
    assert contents(kept) == {name: b"edited"} and (cloned / name).read_text() != "edited"
