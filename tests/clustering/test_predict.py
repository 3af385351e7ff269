"""New rows are never mislabelled in silence."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kkexp

METHOD = {"k": 3, "algorithm": "kmeans", "scale": "standard", "seeds": 3}
"""Quick, and independent of the default rule."""

WORDS = " ".join(f"{key}={value}" for key, value in METHOD.items())


def customers(seed=0, n=90):
    """Three groups, in turn. `change` has both signs, and `refund` is 0 in most rows."""
    rng = np.random.default_rng(seed)
    group = np.arange(n) % 3
    columns = {
        "spend": rng.normal(200 + 150 * group, 15),
        "visits": rng.normal(np.array([10, 30, 20])[group], 1),
        "change": rng.normal(12 * (group - 1), 3),
        "refund": rng.uniform(5, 50, n) * (group == 2),
    }
    return pd.DataFrame(columns).round(2)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param({"k": 3}, id="default rule", marks=pytest.mark.slow),
        pytest.param(METHOD, id="k-means"),
    ],
)
def model(request):
    return kkexp.cluster(customers(), **request.param)


@pytest.fixture
def warnings_of(caplog):
    def call(model, rows, **overrides):
        caplog.clear()
        model.predict(rows, **overrides)
        return [record.getMessage() for record in caplog.records if record.levelno > logging.INFO]

    return call


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fitted", "respelled"),
    [
        (["True", "False"], ["TRUE", "FALSE"]),
        (["True", "False"], ["1", "0"]),
        (["New York", "Boston"], ["new  york", " BOSTON "]),
        (["01", "x", "y", "z"], ["1.0", "X", "Y", "Z"]),
        (["\u00e9", "A"], ["e\u0301", "\uff21"]),
    ],
)
def test_a_category_is_matched_however_it_is_spelled(kk, fitted, respelled):
    noise = np.random.default_rng(0).normal(size=40).round(2)
    pd.DataFrame({"noise": noise, "kind": np.resize(fitted, 40)}).to_csv("fit.csv", index=False)
    pd.DataFrame({"noise": noise, "kind": np.resize(respelled, 40)}).to_csv("new.csv", index=False)
    kk("cluster fit.csv features=noise,kind k=4 algorithm=kmeans scale=standard out=o")
    said = kk("predict o new.csv out=p")
    assert "warning" not in said.err
    assert Path("p/labels.csv").read_text() == Path("o/labels.csv").read_text()


def test_unknown_values_are_named_and_respelled_ones_are_not(warnings_of):
    rows = customers().assign(plan=["ab", "AB", "gold"] * 30)
    model = kkexp.cluster(rows, features=list(rows), **METHOD)
    warning = warnings_of(model, rows[:3].assign(plan=["Ab", "zzz", "Gold"]))[0]
    assert "'plan'" in warning and "'zzz'" in warning
    assert "Ab" not in warning and "old" not in warning


def test_a_value_too_rare_for_an_indicator_is_still_known(warnings_of):
    towns = [f"town{number}" for number in range(50)] * 2 + ["TOWN1", "village"]
    rows = customers(n=102).assign(town=towns)
    model = kkexp.cluster(rows, features=["spend", "town"], **METHOD)
    assert not warnings_of(model, rows) and model.predict(rows).equals(model.labels)


@pytest.mark.parametrize("missing", ["impute", "drop", "error"])
def test_a_blank_feature_is_refused_from_ten_rows(model, missing):
    with pytest.raises(kkexp.InputError, match="no value of 'visits'"):
        model.predict(customers(1, 10).assign(visits=np.nan), missing=missing)


@pytest.mark.slow
@pytest.mark.parametrize("blank", ["", "NA", " ", "#N/A"])
@pytest.mark.parametrize("column", ["visits", "plan"])
def test_a_blank_feature_of_a_file_is_refused_and_nothing_is_written(kk, column, blank):
    rows = customers().assign(plan=["a", "b", "c"] * 30)
    rows.to_csv("fit.csv", index=False)
    rows.assign(**{column: blank}).to_csv("new.csv", index=False)
    kk(f"cluster fit.csv features=spend,visits,plan {WORDS} out=o")
    said = kk("predict o new.csv out=p")
    assert said.code == 2 and f"no value of '{column}'" in said.err and not Path("p").exists()


@pytest.mark.parametrize("n_rows", [1, 9])
def test_in_fewer_rows_it_is_filled_in_with_a_warning(model, warnings_of, n_rows):
    rows = customers(1, n_rows).assign(visits=np.nan)
    warning = warnings_of(model, rows)[0]
    assert "'visits'" in warning and f"{n_rows} of {n_rows}" in warning
    assert model.predict(rows).notna().all()


def test_far_more_missing_values_are_named(model, warnings_of):
    rows = customers(1)
    rows.loc[:44, "visits"] = np.nan
    for missing, fate in [("impute", "filled in"), ("drop", "no cluster")]:
        warning = warnings_of(model, rows, missing=missing)[0]
        assert "'visits'" in warning and "45 of 90" in warning and fate in warning
    with pytest.raises(kkexp.InputError, match=r"'visits'.*missing=impute"):
        model.predict(rows, missing="error")


@pytest.mark.parametrize("factor", [100, 0.01, 0])
@pytest.mark.parametrize("column", ["spend", "visits", "change", "refund"])
def test_a_changed_unit_names_its_column_and_no_other(model, warnings_of, column, factor):
    rows = customers(1)
    rows[column] *= factor
    text = " ".join(warnings_of(model, rows))
    assert [name for name in rows if f"'{name}'" in text] == [column]


@pytest.mark.parametrize("value", [0, 1])
def test_an_overwritten_flag_is_named(warnings_of, value):
    rows = customers().assign(member=np.arange(90) % 3 == 0).astype(float)
    model = kkexp.cluster(rows, **METHOD)
    assert "'member'" in warnings_of(model, rows.assign(member=value))[0]


def test_a_long_tail_with_zeros_does_not_hide_a_smaller_unit(warnings_of):
    def with_debt(seed):
        rng = np.random.default_rng(seed)
        return customers(seed, 300).assign(debt=rng.lognormal(5, 2, 300) * (rng.random(300) < 0.6))

    model = kkexp.cluster(with_debt(0), **METHOD)
    for rows in map(with_debt, range(1, 6)):
        assert "'debt'" in warnings_of(model, rows.assign(debt=rows["debt"] / 100))[0]


def test_one_row_in_cents_is_enough(model, warnings_of):
    row = customers(1, 1)
    assert "'spend'" in warnings_of(model, row.assign(spend=100 * row["spend"]))[0]


def test_a_code_for_a_missing_value_is_quoted(model, warnings_of):
    rows = customers(1)
    rows.loc[:14, "visits"] = -999
    assert "-999" in warnings_of(model, rows)[0]


@pytest.mark.parametrize("missing", ["impute", "drop"])
@pytest.mark.parametrize("blank_rows", [[4], [0, 1, 7], list(range(8))])
def test_a_row_with_no_feature_gets_no_cluster(model, blank_rows, missing):
    rows = customers(1, 8)
    expected = model.predict(rows).drop(blank_rows)
    rows.loc[blank_rows] = np.nan
    labels = model.predict(rows, missing=missing)
    assert labels.index[labels.isna()].tolist() == blank_rows
    assert labels.dropna().tolist() == expected.tolist()
    assert model.unusual(rows, missing=missing).isna().equals(labels.isna())


def test_rows_with_no_feature_are_not_said_to_be_filled_in(model, warnings_of):
    rows = customers(1)
    rows.loc[:36] = np.nan
    assert not any("filled in" in warning for warning in warnings_of(model, rows))


def test_rows_with_no_feature_keep_their_place_in_the_files(kk):
    rows = customers().rename(index="c{}".format).rename_axis("name")
    rows.iloc[10:33] = np.nan
    rows.to_csv("t.csv")
    kk(f"cluster t.csv {WORDS} out=o")
    assert "no cluster: 23." in kk("predict o t.csv out=p").out
    written = pd.read_csv("p/clustered.csv")
    assert written["name"].tolist() == rows.index.tolist()
    assert written["cluster"].isna().tolist() == rows["spend"].isna().tolist()
    assert Path("p/labels.csv").read_text() == Path("o/labels.csv").read_text()


def test_two_columns_with_a_features_name_are_refused_if_they_differ(kk, model):
    rows = customers()
    assert model.predict(pd.concat([rows, rows["spend"]], axis=1)).equals(model.labels)
    joined = pd.concat([100 * rows["spend"], rows], axis=1)
    joined.to_csv("joined.csv", index=False)
    for table in (joined, "joined.csv"):
        with pytest.raises(kkexp.InputError, match="two different columns are called 'spend'"):
            model.predict(table)
    fitted_on_both = kkexp.cluster(joined, **METHOD)
    assert fitted_on_both.predict(joined).equals(fitted_on_both.labels)


def test_unusual_rows_are_counted_though_no_column_is_extreme(model, warnings_of):
    rows = customers(1)
    rows["visits"] = np.roll(rows["visits"], 1)
    (warning,) = warnings_of(model, rows)
    assert f"{model.unusual(rows).sum()} of 90 rows are far" in warning


def test_rows_like_the_training_rows_seldom_get_a_warning(model, warnings_of):
    batches = []
    for seed in range(1, 11):
        rows = customers(seed, 150)
        batches += [rows, rows[:1], rows[:8], rows[2::3], rows[2::3].combine_first(rows[:2])]
    assert sum(bool(warnings_of(model, rows)) for rows in batches) <= 1


def test_predict_prints_the_shares_and_lists_the_empty_clusters(kk):
    rows = customers(n=120)
    rows = rows[
        (rows.index % 3 == 0) | ((rows.index % 3 == 1) & (rows.index < 72)) | (rows.index < 48)
    ]
    rows.to_csv("fit.csv", index=False)  # groups of 40, 24 and 16
    rows.loc[[0, 3, 6, 2]].to_csv("new.csv", index=False)
    kk(f"cluster fit.csv {WORDS} out=o")
    said = kk("predict o new.csv out=p")
    sizes_and_shares = [(row[1], row[3], row[4]) for row in said.rows]
    assert sizes_and_shares == [("3", "75", "50"), ("0", "0", "30"), ("1", "25", "20")]
    assert "got no row: 1." in said.out


def test_clustered_csv_has_the_users_cells_and_then_ours(kk, write):
    customers()[["spend", "visits"]].to_csv("fit.csv", index=False)
    kk(f"cluster fit.csv {WORDS} out=o")
    write("new.csv", "zip,cluster,visits,spend\n01000,a,10.0,200\n02000,=1+1,,350.50\n")
    kk("predict o new.csv missing=drop out=p")
    cluster = pd.read_csv("o/labels.csv")["cluster"][0]
    assert Path("p/clustered.csv").read_text().splitlines() == [
        "zip,cluster,visits,spend,cluster_2,unusual",
        f"01000,a,10.0,200,{cluster},False",
        "02000,'=1+1,,350.50,,",
    ]


def test_amounts_percents_and_dates_are_read_as_in_training(kk):
    numbers = customers()
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta((numbers["spend"] // 2), "D")
    rows = pd.DataFrame(
        {
            "spend": (10 * numbers["spend"]).map("${:,.2f}".format),
            "rate": numbers["visits"].map("{}%".format),
            "since": days.dt.strftime("%d/%m/%Y"),
        }
    )
    rows.to_csv("fit.csv", index=False)
    kk(f"cluster fit.csv features=spend,rate,since {WORDS} out=o")
    could_be_month_first = days.dt.day <= 12
    rows[could_be_month_first].assign(spend=10 * numbers["spend"]).to_csv("new.csv", index=False)
    assert kk("predict o new.csv out=p").code == 0
    fitted = pd.read_csv("o/labels.csv")[could_be_month_first][["cluster", "unusual"]]
    assert pd.read_csv("p/labels.csv")[list(fitted)].equals(fitted.reset_index(drop=True))

    rows.assign(spend=numbers["spend"].map("£{}".format)).to_csv("pounds.csv", index=False)
    said = kk("predict o pounds.csv")
    assert said.code == 2 and "fitted on amounts in $" in said.err


def test_an_ordered_category_keeps_the_order_of_training():
    levels = ["low", "mid", "high"]
    rows = customers()[["change"]].assign(size=pd.Categorical(levels * 30, levels, ordered=True))
    model = kkexp.cluster(rows, **METHOD)
    assert "size" in model.profile
    reversed_order = rows["size"].cat.reorder_categories(levels[::-1])
    for size in (reversed_order, rows["size"].str.upper()):
        assert model.predict(rows.assign(size=size)).equals(model.labels)
        assert model.unusual(rows.assign(size=size)).equals(model.unusual(rows))
