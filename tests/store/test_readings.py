"""A stored experiment reads its file as it did, whatever the reader would guess today."""

import json
import shutil
from dataclasses import replace as replace_field
from pathlib import Path

import pytest
from forging import replace

from kkexp.data.read import reader

TABLE = "a,b,c,kind\n" + "".join(
    f"{i % 2 * 9 + i % 3 / 7},{i * 7 % 5 / 3},{i * 11 % 7 / 2},{'xy'[i % 2]}\n" for i in range(24)
)
RUN = "dataset=file dataset.path=t.csv label=kind seeds=2"


def features_of(folder):
    (entry,) = json.loads(Path(folder, "manifest.json").read_text())["inputs"]
    return [list(facts["features"]) for facts in entry["readings"].values()]


@pytest.fixture
def stored(kk, write, monkeypatch):
    """The folder `o`, after which the reader starts to leave out the column c."""
    write("t.csv", TABLE)
    assert kk(f"{RUN} out=o").code == 0
    read_dataset = reader.read_dataset

    def read_without_c(path, options, **keywords):
        if options.features is None:
            options = replace_field(options, exclude=["c"])
        return read_dataset(path, options, **keywords)

    monkeypatch.setattr(reader, "read_dataset", read_without_c)


def test_check_and_a_repeat_keep_the_recorded_columns(kk, stored):
    kk(f"{RUN} out=anew")
    assert features_of("anew") == [["a", "b"]]
    assert kk("check o").code == 0
    kk("experiment=o/config.yaml out=again")
    assert features_of("again") == features_of("o") == [["a", "b", "c"]]
    assert kk("compare o again").code == 0


@pytest.mark.slow
def test_a_moved_file_is_known_by_its_content(kk, stored):
    shutil.move("t.csv", "moved.csv")
    assert kk("check o dataset.path=moved.csv").code == 0
    said = kk("show o dataset.path=moved.csv figures=true out=shown")
    assert "cannot be drawn" not in said.err and Path("shown/partitions.png").exists()


@pytest.mark.parametrize("change", ["dataset.path=other.csv", "missing=drop"])
def test_another_file_or_another_option_is_read_anew(kk, write, stored, change):
    write("other.csv", TABLE + "1.5,2.5,3.5,x\n")
    kk(f"experiment=o/config.yaml {change} out=again")
    assert features_of("again") == [["a", "b"]]


def test_a_folder_with_an_edited_manifest_can_be_made_again(kk, stored):
    replace("o/manifest.json", '"c": "number"', '"c": "text"')
    said = kk("experiment=o/config.yaml out=again")
    assert said.code == 0 and "read anew" in said.err


def test_each_way_of_reading_a_file_is_recorded(kk, write):
    write("t.csv", TABLE)
    write("two.yaml", "features: [[a, b], [b, c]]\n")
    kk(f"experiment=two.yaml {RUN} out=o")
    assert features_of("o") == [["a", "b"], ["b", "c"]] and kk("check o").code == 0
