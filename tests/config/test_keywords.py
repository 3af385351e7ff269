"""A keyword means what its word does on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kkexp
from kkexp.config.keywords import override_words
from kkexp.config.overrides import parse


def values(*words, **keywords):
    parsed = parse(override_words(words, keywords))
    return parsed.settings | parsed.options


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
        ("algorithm.sizes", [[1, 2]], "[[1,2]]"),
    ],
)
def test_a_keyword_is_its_word(key, value, text):
    assert values(**{key: value}) == values(f"{key}={text}")


@pytest.mark.parametrize("name", ["a,b", "it's", '12" nail', "[x]", "null", "价格 (元)", "a\\b"])
def test_a_name_in_a_list_is_taken_whole(name):
    assert values(features=[name]) == {"features": (name,)}
    assert values(features=[name, "c"]) == {"features": (name, "c")}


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
