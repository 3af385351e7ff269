import os

import pytest


@pytest.mark.parametrize(("name", "limit"), [("t.csv", 200), ("t.xlsx", 30), ("t.npy", 1000)])
def test_each_format_has_its_documented_size_limit(kk, write, name, limit):
    os.truncate(write(name, ""), limit * 10**6 + 1)
    said = kk(f"dataset=file dataset.path={name} k=2")
    assert said.code == 2 and f"limit for this format is {limit} MB" in said.err
