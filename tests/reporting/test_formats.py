import pandas as pd

from kkexp.reporting.formats import fixed
from kkexp.reporting.grid import Grid
from kkexp.store.records import from_csv, to_csv


def test_no_minus_zero():
    assert [fixed(value, 3) for value in (-0.0004, -0.0006, None)] == ["0.000", "-0.001", ""]


def test_text_stays_text_in_latex():
    assert r"{[}a\_b{]} \& 5\% \textbackslash{}x \\" in Grid(["h"], [[r"[a_b] & 5% \x"]]).latex()


def test_text_stays_text_in_markdown():
    assert r"&lt;b&gt;\|\*a\* \[x\](y) z" in Grid(["h"], [["<b>|*a* [x](y)\nz"]]).markdown()


def test_text_stays_text_in_a_spreadsheet():
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-0.5", "plain"]})
    assert to_csv(frame).split() == ["'=name", "'=1+1", "'@x", "-0.5", "plain"]


def test_a_negative_amount_stays_as_it_is_and_a_sum_does_not():
    frame = pd.DataFrame({"a": ["-$64", "-5%", "-$64+A1"]})
    assert to_csv(frame).split() == ["a", "-$64", "-5%", "'-$64+A1"]
    assert from_csv(b"a\n'-$64\n-5%\n'-$64+A1\n").equals(from_csv(to_csv(frame).encode()))
