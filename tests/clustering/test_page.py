"""The page for a clustering's recipient, and what a notebook shows of it."""

import codecs
import re
from base64 import b64decode
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import kkexp
from kkexp.clustering import figures, page
from kkexp.clustering.findings import Map
from kkexp.clustering.units import in_file_units
from kkexp.data.reading import Conversion, Form, Reading

QUICK = {"h": 1, "scale": "standard", "seeds": 1}
ORANGE = "230, 159, 0"


@pytest.fixture(
    scope="module",
    params=[
        pytest.param({}, id="default rule", marks=pytest.mark.slow),
        pytest.param(QUICK, id="named kernel"),
    ],
)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def survey_page(tmp_path_factory, method):
    """Return the page of two groups. Their medians of `item` are both 2, and their means differ."""
    survey = pd.DataFrame(
        {
            "age": np.r_[20:40, 120:140] / 2,
            "item": [1] * 8 + [2] * 24 + [3] * 8,
            "churn": ["yes"] * 2 + ["no"] * 32 + ["yes"] * 6,
            "group": ["a"] * 20 + ["b"] * 20,
        }
    )
    out = tmp_path_factory.mktemp("survey")
    kkexp.cluster(survey, k=2, describe="item", label="group", out=out, **method)
    return Path(out, "report.html").read_text(encoding="utf-8")


def profile_row(html, heading):
    """Return a row's shade for each text, and its text for all rows."""
    row = re.search(rf"(?s){heading}(.*?)</tr>", html)[1]
    cells = re.findall(r'rgba\(([\d, ]+), ([\d.]+)\)">([^<]*)', row)
    shades = {text: float(depth) * (1 if hue == ORANGE else -1) for hue, depth, text in cells}
    return shades, re.search(r'class="all">([^<]*)', row)[1]


def test_few_values_are_shown_by_their_mean_and_shaded_by_it(survey_page):
    shades, overall = profile_row(survey_page, 'item</th><th class="statistic">mean')
    assert overall == "2" and shades["1.6"] < 0 < shades["2.4"]


def test_a_category_is_shown_beside_all_rows(survey_page):
    shades, overall = profile_row(survey_page, ">yes</th>")
    assert overall == "20.0%" and shades["10.0%"] < 0 < shades["30.0%"]


def test_specialists_words_are_folded_away_under_their_heading(survey_page):
    opening, _, rest = re.sub(r'"data:[^"]*"', "", survey_page).partition("For specialists")
    assert not re.search("ARI|valley|runner-up|PCA|candidate", opening)
    assert "ARI" in rest and "candidates" in rest
    assert not re.search("ARI|<table", re.sub(r"(?s)<details>.*?</details>", "", rest))


def test_cells_that_read_alike_are_shaded_alike(method):
    table = pd.DataFrame({"x": np.r_[0:20, 100:120] / 2, "year": 2000 + np.arange(40) / 1e7})
    html = kkexp.cluster(table, k=2, describe="year", **method)._repr_html_()
    assert profile_row(html, ">year</th>") == ({"2000": 0}, "2000")


def test_clusters_that_differ_only_in_the_fifth_digit_get_more_digits(method):
    table = pd.DataFrame({"lat": 40.7 + np.r_[0:15, 40:55] / 10_000})
    model = kkexp.cluster(table, k=2, **method)
    assert "low lat (40.7007)" in str(model) and "high lat (40.7047)" in str(model)
    assert set(profile_row(model._repr_html_(), ">lat</th>")[0]) == {"40.7007", "40.7047"}


def test_a_cluster_far_out_in_a_long_tail_leaves_the_low_one_blue(method):
    table = pd.DataFrame({"x": np.r_[0:15, 100:115, 200:215] / 2})
    table["assets"] = np.r_[0:15, 100:115, 90_000:90_015] / 2
    html = kkexp.cluster(table, k=3, describe="assets", **method)._repr_html_()
    shades, _ = profile_row(html, ">assets</th>")
    assert shades["3.5"] < -0.5


def test_shades_are_in_the_order_of_the_numbers_whatever_the_ranks_say():
    shades = page._shades(np.array([-2, np.nan, 0, 1, 5]), np.array([0.3, 0, 1, 0.65, 0.1]))
    assert shades.tolist() == [0, 0, 0, 0.5, 0.5]


def test_a_categorys_shares_add_up_with_its_other_and_blank_rows(method):
    table = pd.DataFrame({"x": np.r_[0:20, 100:110] / 2, "town": ["Ayr", "Bath"] * 13 + [None] * 4})
    html = kkexp.cluster(table, k=2, describe="town", **method)._repr_html_()
    shades, overall = profile_row(html, "other or blank")
    assert (list(shades), overall) == (["0.0%", "40.0%"], "13.3%")


def test_a_described_date_is_shown_as_a_date_and_has_no_share_of_a_total(method):
    table = pd.DataFrame({"x": np.r_[0:15, 100:115] / 2})
    table["joined"] = pd.date_range("2020-01-01", periods=30)
    html = kkexp.cluster(table, k=2, describe="joined", **method)._repr_html_()
    assert set(profile_row(html, ">joined</th>")[0]) == {"2020-01-08", "2020-01-23"}
    assert "share of total" not in html


def test_many_clusters_go_on_in_further_tables_each_beside_all_rows():
    table = pd.DataFrame({"x": np.arange(50) ** 1.1})
    html = kkexp.cluster(table, k=25, **QUICK)._repr_html_()
    headings = re.findall(r'scope="col"[^>]*>([^<]*)', html)
    assert headings.count("all rows") == 3
    assert [heading for heading in headings if heading.isdigit()] == list(map(str, range(25)))


def test_a_tiny_cluster_is_not_0_percent_of_the_rows():
    table = pd.DataFrame({"x": [*np.linspace(0, 1, 249), 50]})
    assert re.search(r"\n +1 +1 +0\.4 ", str(kkexp.cluster(table, k=2, kernel="linear")))


@pytest.mark.slow
def test_users_text_stays_text_in_the_page_the_figures_and_the_csv_files(tmp_path, method):
    name, formula = r"<u>$\x$ {v} %(n)s", "=1+1 收入"
    table = pd.DataFrame({name: np.r_[0:10, 100:110] / 2, formula: np.r_[0:10, 50:60] / 4})
    table["kind"] = ["<u>a"] * 10 + ["=A1"] * 10
    kkexp.cluster(table, k=2, figures=True, out=tmp_path / "o", **method)

    html = (tmp_path / "o/report.html").read_text(encoding="utf-8")
    assert "<u>" not in html and f"high {name}" in unescape(html)
    svg = b64decode(re.search(r'<img src="[^,]*,([^"]*)', html)[1]).decode()
    assert "<u>" not in svg and name in unescape(svg)
    for file in ("profile.csv", "clustered.csv"):
        content = (tmp_path / "o" / file).read_bytes()
        assert content.startswith(codecs.BOM_UTF8) and formula.encode() in content
        assert not re.search(rb'(?m)(^|,)"?=', content)


@pytest.mark.slow
def test_with_no_settings_the_page_shows_what_the_files_hold(kk):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 1, (90, 3)).round(1), columns=["a", "b", "c"])
    table += np.repeat([[0, 0, 0], [20, 0, 0], [0, 20, 0]], [40, 30, 20], axis=0)
    table.to_csv("t.csv", index=False)
    assert kk("cluster t.csv figures=true out=o").code == 0

    html = Path("o/report.html").read_text(encoding="utf-8")
    medians = table["a"].groupby(pd.read_csv("o/labels.csv")["cluster"]).median()
    shades, _ = profile_row(html, ">a</th>")
    assert "3 clusters in 90 rows" in html
    assert [shades[f"{median:.4g}"] > 0 for median in medians] == [False, True, False]
    chosen = pd.read_csv("o/k.csv", dtype=str).query("chosen == 'chosen'").iloc[0]
    row = re.search(r"<tr>(.*)>chosen</td>", html)[1]
    assert {"3", chosen["best"], chosen["score"], chosen["border"]} <= set(re.split("[<>]", row))
    assert {file.name for file in Path("o").glob("*.png")} == {"partition.png", "evidence.png"}


@pytest.mark.slow
def test_the_page_of_one_group_gives_the_command_that_divides_it(kk):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    table.to_csv("t.csv", index=False)
    kk("cluster t.csv out=o")
    html = Path("o/report.html").read_text(encoding="utf-8")
    runner_up = pd.read_csv("o/summary.csv")["runner_up"][0]
    assert "1 cluster" in html and f"kkexp cluster t.csv k={runner_up}" in html
    assert profile_row(html, ">a</th>") == ({}, f"{table['a'].median():.4g}")


def test_a_notebook_gets_the_answer_the_profile_and_the_map_as_a_fragment(method):
    table = pd.DataFrame({"<b>x": [1.0, 2.0, 8.5, 9.5, 10.5]})
    html = kkexp.cluster(table, k=2, **method)._repr_html_()
    parts = ["2 clusters in 5 rows", 'class="profile"', "<img", "<details>", "Features: "]
    assert sorted(parts, key=html.index) == parts
    assert not re.search("<html|<body|<b>", html)
    selectors = re.findall(r"(?m)^ *([^@<{}\n]+) \{ ", html)
    assert selectors and all(selector.startswith(".kkexp") for selector in selectors)


def test_the_map_says_so_if_it_draws_values_that_were_filled_in():
    table = pd.DataFrame({"x": np.r_[0:10, 100:110] / 2, "y": np.r_[0:10, 50:60] / 4})
    assert "lacks a value" not in kkexp.cluster(table, k=2, **QUICK)._repr_html_()
    table.loc[3, "y"] = np.nan
    assert "lacks a value" in kkexp.cluster(table, k=2, **QUICK)._repr_html_()


def test_a_wide_table_shows_the_features_that_differ_most_and_counts_the_rest(monkeypatch):
    monkeypatch.setattr(page, "MOST_COLUMNS", 2)
    apart = np.r_[0:10, 100:110] / 2
    table = pd.DataFrame({"a": apart, "noise": np.tile([0.1, 0.2], 10), "b": -apart})
    html = kkexp.cluster(table, k=2, kernel="linear")._repr_html_()
    assert re.findall(r'class="name"[^>]*>(\w+)', html) == ["a", "b"]
    assert "only in profile.csv: 1." in html


@pytest.mark.slow
@pytest.mark.parametrize("width", [figures.PAGE_WIDTH, figures.PHONE_WIDTH])
@pytest.mark.parametrize("k", [2, 40])
def test_the_map_numbers_each_cluster_and_names_each_class(k, width):
    labels, classes = list(range(k)), [f"kind {i}" for i in range(k)]
    scene = Map([[i, i % 7] for i in labels], ["a", "b"], [], labels, labels[::-1], classes)
    reading = Reading(Form("frame"), n_rows=k, features={"a": "number", "b": "number"})
    findings = SimpleNamespace(k=k, scene=scene, reading=reading)
    figure = figures.map_drawing(findings, width).draw()
    figure.draw_without_rendering()
    assert [text.get_text() for text in figure.axes[0].texts] == list(map(str, labels))
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == classes[::-1]  # colours match
    assert legend.get_window_extent().width <= figure.bbox.width


@pytest.mark.parametrize(
    ("conversion", "value", "text"),
    [
        (None, 1234.56, "1235"),
        (None, 1234567.8, "1,234,568"),
        (None, None, ""),
        ({"code": "amount", "sign": "$"}, -4.5, "-$4.50"),
        ({"code": "amount", "sign": "EUR"}, 25000.0, "25,000 EUR"),
        ({"code": "date"}, 365.5, "1971-01-01"),
        ({"code": "amount", "sign": "%"}, 0.096, "9.6%"),
        ({"code": "ordered", "levels": ["S", "M", "L"], "first": 0}, 2.0, "L"),
        ({"code": "ordered", "levels": ["S", "M", "L"], "first": 0}, 1.2, "1.2 ≈ M"),
        ({"code": "ordered", "levels": ["1", "2", "3"], "first": 1}, 1.2, "1.2"),
    ],
)
def test_a_value_is_written_as_the_file_has_it(conversion, value, text):
    conversions = {"x": Conversion(**conversion)} if conversion else {}
    assert in_file_units(value, "x", Reading(Form("text"), conversions=conversions)) == text
