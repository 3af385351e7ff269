"""`compare` matches the rows of two clusterings by their IDs, and says how it matched them."""

import numpy as np
import pandas as pd
import pytest

import kkexp


def customers(n=36):
    group = np.arange(n) % 3
    spend = np.random.default_rng(0).normal(20 * group).round(2)
    return pd.DataFrame({"customer_id": [f"c{number}" for number in range(n)], "spend": spend})


@pytest.fixture
def compare(kk):
    def call(first, second, overrides=""):
        for name, rows in (("a", first), ("b", second)):
            rows.to_csv(f"{name}.csv", index=False)
            kk(f"cluster {name}.csv k=3 algorithm=kmeans report=false {overrides} out={name}")
        return kk("compare a b")

    return call


def shuffled(rows):
    return rows.sample(frac=1, random_state=0)


def test_new_and_lost_rows_are_counted_and_move_no_other(compare):
    said = compare(customers()[:30], shuffled(customers()[2:]))
    assert "ARI of their labels: 1.000, on 28 rows, matched by 'customer_id'." in said.out
    assert "only one: 2 in A, and 6 in B." in said.out and said.code == 1


def test_the_same_rows_in_another_order_are_equal(compare):
    assert compare(customers(), shuffled(customers())).code == 0


def test_an_id_may_be_respelled_by_another_program(compare):
    first = customers().assign(customer_id=np.arange(36) * 7 + 100)
    second = shuffled(first).astype({"customer_id": float})
    said = compare(first, second.rename(columns={"customer_id": "Customer_ID"}))
    assert said.code == 0 and "matched by 'customer_id'" in said.out


def test_an_id_may_have_lost_its_leading_zeros(compare):
    second = customers().assign(customer_id=np.arange(36) * 7)
    first = second.assign(customer_id=second["customer_id"].map("{:05}".format))
    assert compare(first, shuffled(second)).code == 0


def test_an_id_outranks_a_row_number(compare):
    first, second = (
        rows.reset_index(drop=True).reset_index() for rows in (customers(), shuffled(customers()))
    )
    said = compare(first, second)
    assert said.code == 0 and "matched by 'customer_id'" in said.out


def test_blank_and_repeated_ids_are_counted_and_not_matched(compare):
    second = customers()
    second.loc[:2, "customer_id"] = ["", "c2", "c2"]
    said = compare(customers(), shuffled(second))
    assert "1.000, on 33 rows" in said.out and "repeated: 0 in A, and 3 in B." in said.out


def test_without_an_id_it_matches_by_line_and_warns_if_the_files_differ(compare):
    rows = customers()[["spend"]]
    same, other = compare(rows, rows), compare(rows, shuffled(rows))
    assert "matched by line" in same.out and "column of IDs" not in same.out
    assert "matched by line" in other.out and "column of IDs" in other.out


def test_other_customers_are_not_matched_by_line(compare):
    said = compare(customers()[:18], customers()[18:])
    assert said.code == 1 and "no row in common" in said.out and "ARI" not in said.out


def test_a_dataframe_and_its_file_are_equal(kk):
    rows = customers()[["spend"]]
    rows.to_csv("t.csv", index=False)
    kkexp.cluster(rows, k=3, algorithm="kmeans", report=False, out="a")
    kk("cluster t.csv k=3 algorithm=kmeans report=false out=b")
    assert kk("compare a b").code == 0
