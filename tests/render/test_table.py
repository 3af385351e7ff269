import shutil
import subprocess
from decimal import ROUND_FLOOR

import pandas as pd
import pytest

from kkexp.render.grid import _LATEX_ESCAPES, Grid
from kkexp.render.latex import PaperGrid
from kkexp.render.records import from_csv, texts_to_csv, to_csv
from kkexp.render.table import Format, Table, fixed


def test_no_minus_zero():
    assert [fixed(value, 3) for value in (-0.0004, -0.0006, None)] == ["0.000", "-0.001", ""]


def test_a_csv_file_keeps_the_values_and_a_person_sees_their_names():
    frame = pd.DataFrame({"kind": ["a", "b"], "bound": [0.129, 0.5], "n": [1, 2], "blank": None})
    formats = {"bound": Format(2, rounding=ROUND_FLOOR)}
    table = Table("t", frame, ["A note."], formats, {"n": "rows"}, {"kind": {"a": "Apples"}})
    assert table.files()["t.csv"] == b"kind,bound,n,blank\na,0.12,1,\nb,0.50,2,\n"
    rows = [["Apples", "0.12", "1"], ["b", "0.50", "2"]]
    assert table.grid() == Grid(["kind", "bound", "rows"], rows, ["A note."])


def test_text_stays_text_in_latex():
    assert r"{[}a\_b{]} \& 5\% \textbackslash{}x \\" in Grid(["h"], [[r"[a_b] & 5% \x"]]).latex()


def test_text_stays_text_in_markdown():
    assert r"&lt;b&gt;\|\*a\* \[x\](y) z" in Grid(["h"], [["<b>|*a* [x](y)\nz"]]).markdown()


def test_text_stays_text_in_a_spreadsheet():
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-0.5", "plain"]})
    assert to_csv(frame).split() == ["'=name", "'=1+1", "'@x", "-0.5", "plain"]


@pytest.mark.parametrize(
    "cell", ["a", "", " a ", "-1.5", "-$6", "数据", "a,b", 'a"b', "a\nb", "a\rb", "=1", " @x", "-a"]
)
def test_a_table_of_texts_is_written_as_any_other(cell):
    for rows, names in [([[cell, "1"]], "xy"), ([["1", cell]], "xy"), ([["1", "2"]], [cell, "y"])]:
        frame = pd.DataFrame(rows, columns=list(names), dtype=object)
        assert texts_to_csv(frame) == to_csv(frame)


def test_a_negative_amount_stays_as_it_is_and_a_sum_does_not():
    frame = pd.DataFrame({"a": ["-$64", "-5%", "-$64+A1"]})
    assert to_csv(frame).split() == ["a", "-$64", "-5%", "'-$64+A1"]
    assert from_csv(b"a\n'-$64\n-5%\n'-$64+A1\n").equals(from_csv(to_csv(frame).encode()))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_pdflatex_sets_greek_letters_and_symbols(tmp_path):
    names = ["ℓ₂,₁-norm", "χ² (σ ≤ 1)", *_LATEX_ESCAPES]
    table = Grid(["name"], [[name] for name in names]).latex()
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(preamble + table + r"\end{document}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t"], capture_output=True, cwd=tmp_path)
    assert done.returncode == 0


def test_a_wide_table_cuts_no_number_and_has_no_empty_line():
    means, choices = ["0.500 ± 0.100"] * 8, ["(kernel.width=300)", *[""] * 7]
    rows = [["iris", *means], ["", *choices]]
    latex = PaperGrid(["dataset", *"abcdefgh"], rows, label_columns=1, summary_start=2).latex()
    assert latex.count(r"\toprule") == 2 and r"\\300)" in latex
    assert not any(line and not line.strip(" &\\") for line in latex.splitlines())


def test_amounts_go_to_the_right_like_numbers():
    rows = [["10,000", "-$4.50", "27.8%", "1"], ["5", "$513", "3%", "A1"]]
    assert Grid(list("abcd"), rows).sides == ["right", "right", "right", "left"]
