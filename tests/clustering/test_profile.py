"""From the labels to the finding: describe=, profile.csv, clustered.csv, and checking them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forging import forge, replace

import kkexp
from kkexp.clustering.profile import profile

FORMAT_2 = Path(__file__).parents[1] / "fixtures" / "format2"
QUICK = "k=2 h=1 scale=standard seeds=1 report=false"


@pytest.fixture
def loans(kk):
    """Write loans.csv, with 24 young borrowers and 16 old ones, and return it."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "zip": [f"{number:05}" for number in range(1000, 1040)],
            "age": np.repeat([25, 60], [24, 16]) + rng.normal(size=40).round(2),
            "amount": rng.integers(1, 900, 40).astype(float),
            "profit": rng.normal(size=40).round(2),
            "status": ["bad"] * 9 + ["good"] * 29 + ["bad", None],
            "note": [f"note {number}" for number in range(40)],
        }
    )
    frame.loc[3, "amount"] = np.nan
    frame.to_csv("loans.csv", index=False)
    return frame


by_either_search = pytest.mark.parametrize(
    "method",
    [
        pytest.param("report=false", id="default rule", marks=pytest.mark.slow),
        pytest.param(QUICK, id="named kernel"),
    ],
)


def cluster_loans(kk, method=QUICK):
    said = kk(f"cluster loans.csv describe=amount,profit {method} out=o")
    assert said.code == 0
    return said


@by_either_search
def test_the_profile_agrees_with_pandas(kk, loans, method):
    cluster_loans(kk, method)
    stored = pd.read_csv("o/profile.csv").set_index(["column", "statistic"])
    groups = loans.groupby(pd.read_csv("o/labels.csv")["cluster"])
    expected = {}
    for name in ("amount", "profit", "age"):
        for statistic in ("median", "mean"):
            expected[name, statistic] = [*groups[name].agg(statistic), loans[name].agg(statistic)]
    expected["amount", "share of total"] = [*groups["amount"].sum() / loans["amount"].sum(), 1]
    expected["status", "share bad"] = [9 / 24, 1 / 16, 10 / 40]
    expected["status", "share good"] = [15 / 24, 14 / 16, 29 / 40]

    assert list(stored) == ["0", "1", "all"] and set(stored.index) == set(expected)
    for row, values in expected.items():
        assert stored.loc[row].tolist() == pytest.approx(values, rel=1e-12), row


@by_either_search
def test_a_described_column_shapes_nothing_and_is_printed(kk, loans, method):
    said = cluster_loans(kk, method)
    assert list(pd.read_csv("o/clusters.csv")) == ["cluster", "size", "age"]
    share = loans["amount"][:24].sum() / loans["amount"].sum()
    assert f"amount share of total {share:.1%} {1 - share:.1%} 100.0%" in " ".join(said.out.split())
    assert list(kkexp.load("o").profile) == ["size", "age", "description"]


@by_either_search
def test_the_label_can_describe_too(kk, loans, method):
    said = kk(f"cluster loans.csv features=age label=status describe=status {method} out=o")
    assert "status bad 37.5% 6.2% 25.0%" in " ".join(said.out.split())


def test_a_category_has_a_share_for_its_ten_commonest_values():
    texts = pd.DataFrame({"letter": list("lkjihgfedcbal")})
    rows = profile(texts, texts[[]], np.zeros(13, int))
    assert rows["statistic"].tolist() == [f"share {letter}" for letter in "labcdefghi"]


def test_a_total_of_zero_has_no_shares():
    table = pd.DataFrame({"x": [1.0, 2.0], "refund": [0.0, 0.0]})
    rows = profile(table[["x"]], table[["refund"]], np.arange(2)).set_index("statistic")
    assert rows.loc["share of total", ["0", "1", "all"]].isna().all()


def test_clustered_csv_has_the_cells_as_read_and_then_two_columns_with_free_names(kk, write):
    lines = ["zip,x,cluster,size", "01000,1.50,a,S", "02000,,b,M", "03000,2,c,L", "04000,90,d,XL"]
    write("t.csv", "\n".join(lines))
    kk(f"cluster t.csv features=x missing=drop {QUICK} out=o")
    added = ["cluster_2,unusual", "0,False", ",", "0,False", "1,False"]
    expected = [f"{line},{cells}" for line, cells in zip(lines, added, strict=True)]
    assert Path("o/clustered.csv").read_text().splitlines() == expected


def test_a_renamed_feature_takes_no_other_features_name(kk, write):
    write("t.csv", "size,size (file)\n1.5,2.5\n1.5,3.5\n9.5,8.5\n")
    kk(f"cluster t.csv {QUICK} out=o")
    assert Path("o/clusters.csv").read_text().startswith("cluster,size,size (file)_2,size (file)\n")


def test_the_terminal_says_each_fact_once(kk, loans):
    loans.loc[5, "age"] = np.nan
    loans.to_csv("loans.csv", index=False)
    said = kk(f"cluster loans.csv exclude=amount {QUICK} out=o")
    text = said.out + said.err
    assert [text.count(words) for words in ("age, profit", "status.", "filled in")] == [1, 1, 1]


def test_show_keeps_both_files_and_needs_no_clustered_csv_that_was_edited(kk, loans):
    cluster_loans(kk)
    kk("show o report=false out=shown")
    for name in ("profile.csv", "clustered.csv"):
        assert Path("shown", name).read_bytes() == Path("o", name).read_bytes()
    replace("o/clustered.csv", "note 1,", "call her,")
    said = kk("show o report=false out=edited")
    assert "clustered.csv has changed" in said.err and not Path("edited/clustered.csv").exists()
    assert kkexp.load("o").summary["k"] == 2


def test_a_folder_of_format_2_does_without_the_new_files(kk):
    shutil.copytree(FORMAT_2, ".", dirs_exist_ok=True)
    assert kk("show cluster out=shown").code == 0
    assert not {"profile.csv", "clustered.csv"} & {file.name for file in Path("shown").iterdir()}
    page = Path("shown/report.html").read_text()
    assert ">3.935</td>" in page and "all rows" not in page and "clustered.csv" not in page


@pytest.fixture
def of_an_earlier_rule(kk, loans):
    """Write a folder whose search is not repeated, so that only its model can fail it."""
    cluster_loans(kk)
    forge("o/manifest.json", '"rule_is_withdrawn": false', '"rule_is_withdrawn": true')


@pytest.mark.slow
@pytest.mark.usefixtures("of_an_earlier_rule")
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("profile.csv", "0.375", "0.376"),
        ("profile.csv", "share bad", "share late"),
        ("clustered.csv", ",0,False", ",1,False"),
        ("clustered.csv", "01000", "1000"),
        ("findings.json", '"level": "low"', '"level": "high"'),
        ("findings.json", '"n_rows": 40', '"n_rows": 41'),
        ("findings.json", '"features": ["age"]', '"features": ["weight"]'),
    ],
)
def test_a_false_statement_fails_the_check_even_under_a_true_hash(kk, file, old, new):
    forge(f"o/{file}", old, new)
    said = kk("check o")
    assert said.code == 1 and file in said.out


@pytest.mark.usefixtures("of_an_earlier_rule")
@pytest.mark.parametrize(
    ("old", "new", "files"),
    [
        ("bad,note 0", "good,note 0", ["profile.csv", "clustered.csv"]),
        ("note 7", "note seven", ["clustered.csv"]),
        (".0,", ",", []),  # another spelling of the same amount
    ],
)
def test_the_check_names_the_files_that_a_correction_of_the_data_makes_false(kk, old, new, files):
    replace("loans.csv", old, new)
    said = kk("check o")
    assert said.code == bool(files)
    assert [name for name in ("profile.csv", "clustered.csv") if name in said.out] == files


@pytest.mark.usefixtures("of_an_earlier_rule")
def test_a_column_that_the_data_gained_fails_nothing(kk, loans):
    loans.assign(cluster="mine").to_csv("loans.csv", index=False)
    assert kk("check o").code == 0


def test_a_false_finding_about_the_search_fails_the_check(kk, loans):
    cluster_loans(kk)
    forge("o/findings.json", '"searched": 40', '"searched": 39')
    assert kk("check o").code == 1


def test_amounts_are_clustered_and_described_as_the_file_writes_them(kk, write):
    rows = [f'"${1000 + i:,}",{5 + i % 3}.5%' for i in range(20)]
    rows += [f'"${90_000 + i:,}",{40 + i % 3}.5%' for i in range(19)]
    write("t.csv", "\n".join(["revenue,margin", *rows]))
    said = kk(f"cluster t.csv {QUICK} out=o")
    assert pd.read_csv("o/labels.csv")["cluster"].tolist() == [0] * 20 + [1] * 19
    assert "low margin (mean 6.45%)" in said.out
    assert pd.read_csv("o/clustered.csv")["revenue"][0] == "$1,000"


def test_ordered_categories_give_the_clusters_of_their_codes():
    rng = np.random.default_rng(0)
    codes = pd.DataFrame(rng.binomial(4, np.repeat([0.25, 0.75], 30), (5, 60)).T).add_prefix("q")
    levels = ["never", "seldom", "sometimes", "often", "always"]
    answers = codes.apply(pd.Categorical.from_codes, categories=levels, ordered=True)
    by_codes, by_answers = kkexp.cluster(codes, k=2), kkexp.cluster(answers, k=2)
    assert by_answers.labels.equals(by_codes.labels)
    assert "≈ often" in str(by_answers)
