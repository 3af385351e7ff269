"""Published values such as <=38.3, which may be beaten, and the shipped paper that has them."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kkexp

HEADER = "table,row,column,value\n"
CHECKOUT = Path(__file__).parents[3]
PAPER = "experiments/papers/vardakas2025"


@pytest.fixture
def line(kk, write):
    """An experiment whose objective is 5 for k=2, and 0 for k=4. It has no classes."""
    write("t.csv", "a\n0.5\n1.5\n10.5\n13.5")
    write("e.yaml", "dataset: file\ndataset.path: t.csv\nalgorithm: kmeans\nk: [2, 4]\nseeds: 2")


@pytest.mark.parametrize(
    ("value", "standing", "percent"),
    [
        ("<=5", "equalled", 0),
        ("<=4.9", "missed", 100 / 49),
        ("<=6.25", "beaten", -20),
        (">=6.25", "missed", -20),
        (">= 4", "beaten", 25),
        ('"≤6,25"', "beaten", -20),
        ("≥−5", "beaten", 200),
        ("<=1e1", "equalled", -50),
        ("<=4.999999999999991", "equalled", 0),
        ("<=5.000000000000009", "equalled", 0),
        ("<=4.999999900000000", "missed", 2e-6),
        ("<=5.000000100000000", "beaten", -2e-6),
        ("<=0", "missed", np.nan),
    ],
)
def test_a_record_is_judged_at_its_own_precision(line, write, value, standing, percent):
    write("p.csv", f"{HEADER}e,k=2,objective_found,{value}")
    (row,) = kkexp.check("published=p.csv", config_dir=".").itertuples()
    assert (row.record, row.matches) == (standing, standing != "missed")
    assert row.percent == pytest.approx(percent, abs=1e-11, nan_ok=True)


def test_our_side_of_a_record_is_not_rounded_to_the_records_digits(kk, line, write):
    write("p.csv", f"{HEADER}e,k=2,objective_found,<=1e1")
    assert re.search(r"<=1e1 +5\.000 +-50", kk("check --config-dir . published=p.csv").out)


MIXED = HEADER + "\n".join(
    [
        "e,k=2,objective_found,<=6.25",
        "e,k=4,objective_found,<=0.0",
        "e,k=2,objective_min,<=4.999999000",
        "e,k=2,objective_true,<=9",  # which is NaN
        "e,k=3,objective_found,<=9",  # which has no cell
        "e,k=2,runs,2",
    ]
)


def test_check_counts_the_records_and_gives_each_difference(kk, line, write):
    write("p.csv", MIXED)
    said = kk("check --config-dir . published=p.csv")
    assert said.code == 1 and "3 of 6" in said.out and "has k=3" in said.out
    assert "1 beaten, 1 equalled, 3 missed" in said.out
    assert re.findall(r"(\S+)%", said.out) == ["2e-05", "-20.0000"]


@pytest.mark.slow
@pytest.mark.parametrize(("lang", "count"), [("en", "3 missed"), ("zh", "未达到 3 项")])
def test_the_report_lists_the_records(kk, line, write, lang, count):
    write("p.csv", MIXED)
    assert kk(f"report --config-dir . experiment=e published=p.csv lang={lang} out=o").code == 1
    page = Path("o/report.html").read_text(encoding="utf-8")
    assert count in page and "-20.0000%" in page and page.count("&lt;=6.25") == 1


@pytest.mark.parametrize("value", ["<5", "=<5", "<=", "<=nan", "<=>=5", "<=5%", "<=5,0.1,10"])
def test_a_malformed_record_is_refused(kk, write, value):
    write("p.csv", f"{HEADER.strip()},sd,runs\ne,k=2,objective_mean,{value}")
    said = kk("check published=p.csv")
    assert said.code == 2 and "line 2" in said.err and "<=38.3137" in said.err


@pytest.fixture
def paper(kk, monkeypatch):
    """The paper's folder, and files laid out as UCI's are. Returns its README's commands."""
    monkeypatch.delenv("VARDAKAS2025_DATA", raising=False)
    shutil.copytree(CHECKOUT / PAPER, PAPER)
    Path("data").mkdir()
    for name, width, label in (("dermatology", 34, 34), ("iris", 4, 4), ("wine", 13, 0)):
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(55, width)).round(3))
        table.iloc[5, 2] = np.nan
        table.insert(label, "class", np.arange(55) % 3 + 1)
        table.to_csv(f"data/{name}.data", header=False, index=False, na_rep="?")
    readme = Path(PAPER, "README.md").read_text(encoding="utf-8").replace("$P", PAPER)
    return re.findall(r"(?m)^kkexp (.*)$", readme)


@pytest.mark.slow
def test_each_number_of_the_paper_has_its_cell(kk, paper):
    of_global, of_records = paper
    for command, count in ((of_global, 81), (f"{of_records} solver=lloyd jobs=1", 441)):
        said = kk(command.replace("jobs=-1", ""))
        assert f"of {count} published" in said.out and "no computed cell" not in said.out
        assert said.code == 1  # since the data is not the paper's


def test_the_papers_config_follows_its_protocol(paper):
    table = pd.read_csv("data/wine.data", header=None, na_values="?").iloc[:, 1:]
    table = table.fillna(table.mean())
    X = ((table - table.min()) / (table.max() - table.min())).to_numpy()
    K = (X @ X.T / (13 * X.var()) + 1) ** 3
    words = ["experiment=vardakas2025_global", "dataset=wine", "kernel=polynomial", "k=1"]
    runs = kkexp.run(*words, config_dir=PAPER).runs
    assert runs["objective"][0] == pytest.approx(K.trace() - K.sum() / len(K))
