"""A keyword means what its word does on the command line."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kkexp
from kkexp.config.overrides import Options, parse
from kkexp.config.settings import OPTIONS


def values(*words, **keywords):
    """Return what some overrides give, which the words that a folder records must give too."""
    parsed = parse(words, keywords)
    repeated = parse(parsed.words())
    assert (repeated.settings, repeated.options) == (parsed.settings, parsed.options)
    given = parsed.settings | vars(parsed.options)
    return {key: given[key] for key in parsed.typed}


def test_every_option_has_its_field():
    assert [field.name for field in fields(Options)] == list(OPTIONS)


@pytest.mark.parametrize(
    ("key", "value", "text"),
    [
        ("k", np.int64(3), "3"),
        ("k", range(2, 5), "2,3,4"),
        ("k", None, "null"),
        ("h", np.array([0.5, 1e-7]), "0.5,1e-7"),
        ("h", "range(1,3)", "1,2"),
        ("kernel", ("gaussian", "local"), "gaussian,local"),
        ("report", np.False_, "false"),
        ("exclude", "id,name", "id,name"),
        ("exclude", pd.Index([2019, 2020]), "2019,2020"),
        ("exclude", [("size", "max")], "size max"),
        ("exclude", 0, "0"),
        ("out", Path("my dir", "a,b=(1)"), "my dir/a,b=(1)"),
        ("sep", ";", ";"),
        ("h", np.float32(0.1), "0.1"),
        ("figures", ("score", "box"), "score,box"),
        ("dataset.path", Path("a,b.csv"), "a,b.csv"),
        ("algorithm.weights", {"a": 1, "b": "x y"}, "{a:1,b:'x y'}"),
        ("algorithm.sizes", [[1, 2]], "[[1,2]]"),
    ],
)
def test_a_keyword_is_its_word(key, value, text):
    assert values(**{key: value}) == values(f"{key}={text}")


@pytest.mark.parametrize(
    "name", ["a,b", "it's", '12" nail', "[x]", "null", "价格 (元)", "a\\b", "5' 3\", tall"]
)
def test_a_name_in_a_list_is_taken_whole(name):
    assert values(features=[name]) == {"features": (name,)}
    assert values(features=[name, "c"]) == {"features": (name, "c")}
    assert values(label=name) == {"label": name}


def test_a_keyword_outranks_a_word():
    assert values("k=2", k=3) == {"k": 3}


def test_none_and_an_empty_list_leave_the_default():
    assert values(out=None, label=None, seeds=None, exclude=[]) == {}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"seed_": 1}, "unknown setting 'seed_'"),
        ({"features": []}, "must be a list of names"),
        ({"label": pd.Series(["x", "y"])}, "of type Series"),
        ({"h": object()}, "of type object"),
    ],
)
def test_a_bad_keyword_is_refused(keywords, message):
    with pytest.raises(kkexp.InputError, match=message):
        values(**keywords)


def test_a_folder_records_the_command_of_its_keywords(kk):
    kkexp.run(h=[0.5, 1.0], seeds=2, out="o")
    assert '"command": "kkexp h=0.5,1.0 seeds=2 out=o"' in Path("o/manifest.json").read_text()
