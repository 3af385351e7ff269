"""Any DataFrame that clusters gives a folder that checks. KKEXP_FRAMES=2000 makes a long run."""

import datetime
import os
import shlex
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kkexp
from kkexp.data.read.reader import read_table
from kkexp.data.reading import ReadOptions

N_ROWS = 24
GROUP = np.arange(N_ROWS) % 2
QUICK = {"k": 2, "algorithm": "kmeans", "scale": "standard", "seeds": 1, "report": False}

TEXTS = [
    ["red", "green"],
    ["one\ntwo, 3", 'a 12" nail', "cr\rlf\r\n", "tab\t"],
    ["NA", "null", "None", "", " "],
    ["=1+1", "-x", "'quoted", "@home", "#note"],
    ["数据", "é", "e\u0301", "😀", "a\u2028b", "\ufeffmark"],
    ["01000", "02000", "1e3"],
    ["1,5", "2,25", "1.250"],
    ["$1,200.50", "$3.00"],
    ["5%", "12.5%"],
    ["total", "a\x00b", "\x1a"],
]
NAMES = [
    *["a", "a", "A", " a ", "b", "id", "name", "line", "cluster", "unusual", "size", "x1", "all"],
    *["description", "column", "", "Unnamed: 0", "a,b", 'say "x"', "two\nlines", "=sum", "#c"],
    *["价格", "${x}", "null", "k=3", "back\\slash", "0", 0, 1, 2019, 2020, 1.5, True, None],
    *[("a", "b"), pd.Timestamp("2024-01-01")],
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def numbers(rng):
    return rng.normal(8 * GROUP + 3)


def whole_numbers(rng):
    return rng.integers(0, 5, N_ROWS) + 20 * GROUP


def texts(rng):
    options = pick(rng, TEXTS)
    return pd.Series([pick(rng, options) for _ in GROUP], dtype=object)


def dates(rng):
    return pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(whole_numbers(rng), "D"))


COLUMNS = [
    numbers,
    lambda rng: numbers(rng).astype(pick(rng, ["float32", "float16", "longdouble"])),
    lambda rng: numbers(rng) * pick(rng, [1e-9, 1e15, -1]),
    lambda rng: numbers(rng).round(3),
    lambda rng: pd.array(numbers(rng), pick(rng, ["Float32", "Float64", "float32[pyarrow]"])),
    lambda rng: pd.arrays.SparseArray(numbers(rng) * GROUP, fill_value=0.0),
    lambda rng: numbers(rng).astype(object),
    lambda rng: numbers(rng) + 1j,
    lambda rng: [Decimal(f"{number:.3f}") for number in numbers(rng)],
    lambda rng: whole_numbers(rng).astype(pick(rng, ["int8", "uint64"])),
    lambda rng: pd.array(whole_numbers(rng), pick(rng, ["Int64", "int32[pyarrow]"])),
    lambda rng: rng.permutation(N_ROWS) + pick(rng, [1, 2**60]),
    lambda rng: pd.array(GROUP == 1, pick(rng, [bool, "boolean", object, "bool[pyarrow]"])),
    lambda rng: pd.Categorical(whole_numbers(rng), ordered=pick(rng, [False, True])),
    lambda rng: pd.Categorical(GROUP / 8, ordered=pick(rng, [False, True])),
    lambda rng: pd.Categorical(texts(rng), ordered=pick(rng, [False, True])),
    lambda rng: pd.cut(numbers(rng), 3),
    texts,
    lambda rng: texts(rng).astype(pick(rng, ["string", "string[pyarrow]"])),
    lambda rng: [f"row {number}" for number in range(N_ROWS)],
    lambda rng: [pick(rng, [1, 2.5, "x", True, None, b"raw", (1, 2), [3], {}]) for _ in GROUP],
    dates,
    lambda rng: dates(rng).dt.tz_localize("Asia/Shanghai") + pd.Timedelta(90, "min"),
    lambda rng: dates(rng).dt.date,
    lambda rng: dates(rng).dt.to_period("M"),
    lambda rng: pd.to_timedelta(whole_numbers(rng), "h"),
    lambda rng: [datetime.time(9 + group) for group in GROUP],
    lambda rng: np.full(N_ROWS, pick(rng, [7.0, np.nan, "same", None])),
]
INDEXES = [
    pd.RangeIndex(N_ROWS),
    pd.RangeIndex(N_ROWS)[::-1],
    pd.Index(GROUP, name="a"),
    pd.Index([f"r{number}" for number in range(N_ROWS)], name="id"),
    pd.Index(np.where(GROUP, np.nan, 0.5)),
    pd.date_range("2024-01-01", periods=N_ROWS),
    pd.MultiIndex.from_arrays([GROUP, range(N_ROWS)]),
]


def random_frame(rng):
    columns = []
    for _ in range(rng.integers(1, 6)):
        column = pd.Series(pick(rng, COLUMNS)(rng))
        if rng.random() < 0.3:
            column = column.mask(rng.random(N_ROWS) < 0.15)
        columns.append(column)
    frame = pd.concat(columns, axis=1).set_axis(pick(rng, INDEXES))
    names = [pick(rng, NAMES) for _ in columns]
    if rng.random() < 0.15:
        return frame.set_axis(pd.MultiIndex.from_arrays([["top"] * len(names), names]), axis=1)
    return frame.set_axis(pd.Index(names, dtype=object, tupleize_cols=False), axis=1)


def random_overrides(rng, frame):
    overrides = {"missing": pick(rng, ["impute", "impute", "drop"])}
    if rng.random() < 0.2:  # the default rule and the page, which take longer
        overrides |= {"algorithm": None, "scale": None, "seeds": None, "report": None}
    key = pick(rng, [None, None, "features", "features", "label", "describe", "exclude"])
    if key == "features":
        overrides[key] = list(frame.columns)
    elif key:
        overrides[key] = frame.columns[-1] if key == "label" else [frame.columns[-1]]
    return QUICK | overrides


def assert_it_holds(kk, frame, model):
    """The folder `o` checks, and its model, its file and its commands all give the same labels."""
    assert model.labels.index.equals(frame.index)
    said = kk("check o")
    assert said.code == 0, said
    loaded = kkexp.load("o")
    assert loaded.labels.equals(model.labels.reset_index(drop=True))
    assert model.predict(frame).equals(model.labels)
    assert loaded.predict(frame).equals(model.labels)
    assert loaded.predict("o/table.csv").equals(loaded.labels)

    repeat = repr(model).split("Repeat it with: ")[1]
    said = kk("", *shlex.split(repeat)[1:], "report=false", "out=again")
    assert said.code == 0, said
    assert kkexp.load("again").labels.equals(loaded.labels)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("KKEXP_FRAMES", 40))))
def test_a_dataframe_is_refused_or_its_folder_holds(kk, seed):
    rng = np.random.default_rng(seed)
    frame = random_frame(rng)
    overrides = random_overrides(rng, frame)
    try:
        model = kkexp.cluster(frame, out="o", **overrides)
    except kkexp.InputError:
        assert not Path("o").exists()
        with pytest.raises(kkexp.InputError):
            kkexp.cluster(frame, **overrides | {"report": None})
        return
    assert_it_holds(kk, frame, model)
    unwritten = kkexp.cluster(frame, **overrides | {"report": None})
    assert unwritten.labels.equals(model.labels) and unwritten.profile.equals(model.profile)


def plain_frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": numbers(rng), "b": numbers(rng)})


@pytest.mark.slow
@pytest.mark.parametrize(
    "frame",
    [
        plain_frame().astype("float32"),
        plain_frame().assign(code=pd.Categorical(GROUP * 5)),
        plain_frame().set_axis([2019, 2020], axis=1),
        plain_frame().set_axis(pd.MultiIndex.from_product([["size"], ["min", "max"]]), axis=1),
        plain_frame().assign(note=["one\ntwo", "three"] * 12),
        plain_frame().assign(day=pd.date_range("2024-01-01", periods=N_ROWS)),
    ],
    ids=["float32", "integer categories", "years", "two levels", "line break", "dates"],
)
def test_these_dataframes_are_not_refused(kk, frame):
    model = kkexp.cluster(frame, out="o", **QUICK)
    assert model.labels.tolist() in (GROUP.tolist(), (1 - GROUP).tolist())
    assert_it_holds(kk, frame, model)


def test_a_name_with_a_line_break_is_repeated_with_the_dataframes_types(kk):
    frame = plain_frame().assign(**{"two\nlines": pd.Categorical(GROUP * 5)})
    assert_it_holds(kk, frame, kkexp.cluster(frame, out="o", features=list(frame), **QUICK))
    assert kkexp.load("again").profile.equals(kkexp.load("o").profile)
    assert "Text features" in kk("show again").err


@pytest.mark.parametrize("name", ["frame", "awkward_frame"])
def test_a_dataframes_folder_of_format_2_still_holds(kk, name):
    """The first describes by a column of days.

    The second has float32, a tuple and None as names, and categories with a NUL and with spaces.
    """
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format2" / name, "frame")
    assert kk("show frame").code == 0
    assert kk("check frame").code == 0
    assert kk("experiment=frame/config.yaml out=again").code == kk("check again").code == 0
    model = kkexp.load("frame")
    assert model.predict("frame/table.csv").equals(model.labels)
    assert kkexp.load("again").labels.equals(model.labels)


def test_whole_days_gain_no_time():
    days = pd.to_datetime(["2024-01-31", None])
    frame = pd.DataFrame(
        {"a": [1.5, 2.5], "day": days, "time": [days[0], pd.Timestamp("1970-01-01 05:00")]}
    )
    assert read_table(frame, ReadOptions(), keep_original=True).original.to_dict("list") == {
        "a": ["1.5", "2.5"],
        "day": ["2024-01-31", ""],
        "time": ["2024-01-31 00:00:00", "1970-01-01 05:00:00"],
    }


def test_a_folder_that_has_moved_is_repeated_on_its_own_table(kk):
    model = kkexp.cluster(plain_frame(), out="old", **QUICK)
    assert "kkexp cluster old/table.csv" in repr(model)
    Path("old").rename("new")
    repeat = repr(kkexp.load("new")).split("Repeat it with: kkexp ")[1]
    assert kk(f"{repeat} report=false out=again").code == 0
    assert kkexp.load("again").labels.equals(model.labels)


def test_without_a_folder_the_way_to_repeat_it_names_no_file(kk):
    table = plain_frame()
    model = kkexp.cluster(table, k=2, exclude=["a"])
    repeat = repr(model).split("Repeat it with: ")[1]
    assert ".csv" not in repeat and not os.listdir()
    again = eval(repeat, {"kkexp": kkexp, "table": table})
    assert again.profile.equals(model.profile)
