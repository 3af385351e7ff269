"""What is made to be sent on quotes a row only by its line, features and describing columns."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kkexp

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUICK = {"k": 2, "algorithm": "kmeans", "scale": "standard", "seeds": 1}
ROWS = range(40)

PRIVATE = {
    "ssn": [f"078-05-{1100 + row}" for row in ROWS],
    "email": [f"person{row}@example.org" for row in ROWS],
    "name": [f"Surname{row}" for row in ROWS],
    "customer_id": [str(73_519_000 + 7 * row) for row in ROWS],
    "weight": [f"{6100 + row} kg" for row in ROWS],
    "remark": [f"owes money since day {row // 2} or {row % 3}" for row in ROWS],
    "account_no_id": [f"({83_620_000 + row})" for row in ROWS],
}
"""Columns that are left out unasked, each for another reason."""


def people():
    return pd.DataFrame({"spend": np.r_[0:20, 100:120] / 2 + 0.25, **PRIVATE})


def to_be_sent(folder):
    """Return the page, findings.json and the notebook's display, as one text."""
    files = [Path(folder, name).read_text("utf-8") for name in ("report.html", "findings.json")]
    return "\n".join([*files, kkexp.load(folder)._repr_html_()])


def quoted(columns, text):
    """Name the columns that have a value in the text."""
    return [name for name, cells in columns.items() if any(str(cell) in text for cell in cells)]


@pytest.mark.parametrize("choice", [{}, {"exclude": list(PRIVATE)}, {"features": "spend"}])
def test_no_value_of_a_column_that_is_left_out_is_quoted(kk, choice):
    people().to_csv("people.csv", index=False)
    kkexp.cluster("people.csv", out="out", **choice, **QUICK)
    assert quoted(PRIVATE, to_be_sent("out")) == []
    assert pd.read_csv("out/labels.csv")["email"].tolist() == PRIVATE["email"]
    assert kk("check out").code == 0


def test_nor_is_a_dataframes_index_or_the_levels_of_an_excluded_category(kk):
    stages = ["stage one", "stage two"]
    frame = people().set_index("email").assign(stage=pd.Categorical(stages * 20, ordered=True))
    model = kkexp.cluster(frame, exclude="stage", out="out", **QUICK)
    assert quoted(PRIVATE | {"stage": stages}, to_be_sent("out") + model._repr_html_()) == []
    assert kk("check out").code == 0


def test_the_typical_rows_have_the_names_of_describe_and_not_the_label(kk):
    frame = people().assign(illness=["gout", "mumps"] * 20)
    kkexp.cluster(frame, describe="name", label="illness", out="out", **QUICK)
    typical = json.loads(Path("out/findings.json").read_text())["typical"]
    names = [PRIVATE["name"][line - 2] for line in typical["lines"]]
    page = Path("out/report.html").read_text("utf-8")
    table = page.partition("The most typical rows")[2].partition("</table>")[0]
    assert len(names) == 6 and all(f">{name}<" in table for name in names)
    assert quoted(frame.drop(columns="spend"), table) == ["name"]
    assert kk("check out").code == 0


@pytest.mark.parametrize("folder", ["format2/frame", "format3/labelled", "format3/frame"])
def test_what_an_earlier_release_quoted_is_not_shown_again(kk, folder):
    shutil.copytree(FIXTURES / folder, "old")
    ids = pd.read_csv("old/labels.csv").iloc[:, 1]
    as_cells = {"id": [f'"{name}"' for name in ids] + [f">{name}<" for name in ids]}
    as_cells["example"] = [f"&#39;{name}&#39;" for name in ids]
    assert quoted(as_cells, Path("old/findings.json").read_text()) == ["id"]
    assert kk("show old out=shown").code == 0
    assert quoted(as_cells, to_be_sent("shown") + kkexp.load("old")._repr_html_()) == []
