"""IDs and codes are no features, and measurements are, in any order of the rows and columns."""

import numpy as np
import pandas as pd
import pytest
from readers import read_dataset, read_rows, read_table

N = 60
RISING = np.cumsum(np.arange(N) * 7 % 11 + 1) * 13 + 500
FEW_REPEATS = np.r_[RISING[:-3], RISING[:3]]
MANY_REPEATS = RISING[np.arange(N) % 6]


def table_with(name, cells):
    return pd.DataFrame({name: cells, "x": np.sin(np.arange(len(cells)))})


@pytest.mark.parametrize(
    ("name", "cells", "is_feature"),
    [
        ("salary", RISING, True),
        ("NO", RISING, True),
        ("NO", MANY_REPEATS, True),
        ("Index", RISING, True),
        ("index", MANY_REPEATS, True),
        ("key", MANY_REPEATS, True),
        ("Number of visits", RISING, True),
        ("monkey", RISING, True),
        ("cell_number", RISING, True),
        ("ReynoldsNumber", RISING, True),
        ("lipid", RISING, True),
        ("CUSTOMERID", RISING, False),
        ("ZIP5", MANY_REPEATS, False),
        ("Customer Key", FEW_REPEATS, False),
        ("OrderNumber", FEW_REPEATS, False),
        ("account_no", RISING, False),
        ("No.", RISING, False),
        ("index", RISING, False),
        ("", FEW_REPEATS, False),
        ("NO", np.arange(N) + 1, False),
        ("ticket", np.r_[1001 : 1001 + N, 1005, 1007], False),
        ("rank", [3, 1, 5, 2, 4], False),
        ("store_id", MANY_REPEATS, False),
        ("Postal Code", MANY_REPEATS, False),
    ],
)
def test_a_columns_role_is_the_same_in_any_order(write, name, cells, is_feature):
    frame = table_with(name, cells).assign(y=lambda table: table["x"] ** 2)
    for table in (frame, frame.sample(frac=1, random_state=0), frame.iloc[:, ::-1]):
        path = str(write("t.csv", table.to_csv(index=False)))
        expected = {name, "x", "y"} if is_feature else {"x", "y"}
        assert set(read_table(path).values) == set(read_dataset(path).features) == expected


def test_an_id_with_a_few_repeats_names_the_rows():
    assert list(read_table(table_with("Customer Key", FEW_REPEATS)).rows) == ["Customer Key"]


def test_a_counter_beside_categories_is_not_the_only_feature():
    frame = pd.DataFrame({"n": np.arange(N) * 7 % N, "ok": ["yes", "no"] * (N // 2)})
    assert list(read_table(frame).values) == ["ok"]


def test_a_measurement_called_no_may_lack_a_value(write):
    path = write("t.csv", table_with("NO", ["NA", *RISING]).to_csv(index=False))
    assert list(read_table(path, missing="impute").values) == ["NO", "x"]


@pytest.mark.parametrize("n_rows", [6, 600])
def test_numbers_with_leading_zeros_are_text(write, n_rows):
    cells = ["75008", "01000", "13001"] * (n_rows // 3)
    path = write("t.csv", table_with("area", cells).to_csv(index=False))
    table = read_table(path)
    assert (list(table.values), table.reading.warnings) == (["x"], [])
    assert table.described["area"].tolist() == cells

    named = read_table(path, features=["area"])
    assert named.values["area"].tolist() == cells
    new = read_rows(pd.DataFrame({"area": [1000]}), named.reading, categories={"area": cells})
    assert new.values["area"].tolist() == ["01000"]
    assert read_dataset(path).reading.warnings[-1].code == "zero_padded"


@pytest.mark.parametrize(
    "cells", [["75008", "0", "13001"], ["007.5", "010", "130"], ["07", "08", "23"]]
)
def test_other_zeros_leave_a_column_numeric(write, cells):
    path = write("t.csv", table_with("c", cells).to_csv(index=False))
    assert read_table(path).values["c"].tolist() == list(map(float, cells))
