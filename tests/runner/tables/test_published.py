import os

import pandas as pd
import pytest

from kkexp.config.configs import PUBLISHED
from kkexp.runner.paper.published import chapter_numbers, read_published

HEADER = "table,row,column,value\n"


def test_every_published_number_matches(kk):
    said = kk("check")
    assert (said.code, said.out, os.listdir()) == (0, "46 of 46 published numbers match.\n", [])


def test_the_chapters_file_reads_the_same_as_a_users():
    assert chapter_numbers() == read_published(PUBLISHED)


def test_other_data_fails(kk):
    assert kk("check dataset.r2=2.9").code == 1


def test_one_changed_digit_is_listed(kk, write):
    write("p.csv", PUBLISHED.read_text().replace("ari_max,0.175", "ari_max,0.176"))
    said = kk("check published=p.csv")
    assert (said.code, said.rows) == (1, [["bandwidth", "h=0.5", "ari_max", "0.176", "0.175"]])


@pytest.mark.parametrize(
    "line",
    [
        "bandwidth,h=0.7,ari_max,1.000",
        "nowhere,h=1,ari_max,1",
        "bandwidth,h=1,nothing,1",
        "init,,ari_max,1",
    ],
)
def test_a_number_without_its_one_cell_fails(kk, write, line):
    write("p.csv", HEADER + line)
    said = kk("check published=p.csv")
    assert said.code == 1 and "0 of 1" in said.out


def test_a_narrower_sweep_cannot_pass(kk):
    assert kk("check h=1.0").code == 1


@pytest.mark.parametrize(("value", "code"), [("279", 0), ("278.9", 0), ("278.900", 1), ("278", 1)])
def test_the_printed_precision_decides(kk, write, value, code):
    write("p.csv", f"{HEADER}objective,h=1,objective_found,{value}")
    assert kk("check published=p.csv").code == code


@pytest.mark.parametrize("spread", [",,", ",0,2"])
@pytest.mark.parametrize(("factor", "code"), [(1 + 5e-10, 0), (1 + 2e-9, 1)])
def test_a_value_pasted_in_full_must_match_to_nine_digits(kk, write, spread, factor, code):
    write("e.yaml", "dataset: iris\nalgorithm: kmeans\nk: 2\nseeds: 1")
    kk("experiment=e.yaml out=o")
    value = pd.read_csv("o/runs.csv")["objective"][0] * factor
    write("p.csv", f"{HEADER.strip()},sd,runs\ne,k=2,objective_mean,{value:.16g}{spread}")
    assert kk("check --config-dir . published=p.csv").code == code


@pytest.mark.parametrize("text", ["", HEADER, "a,b\n1,2", HEADER + "bandwidth,h=1,ari_max"])
def test_a_malformed_file_is_refused(kk, write, text):
    write("p.csv", text)
    assert kk("check published=p.csv").code == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_published_file_as_a_spreadsheet_saves_it(kk, write, encoding):
    rows = ["Table;row;column;value", 'bandwidth;"dataset=circles;h=0.5";ari_max;0,175', ";;;"]
    write("p.csv", "\r\n".join([*rows, "bandwidth;h=1.0;successes;5"]).encode(encoding))
    assert kk("check published=p.csv").out == "2 of 2 published numbers match.\n"


def test_a_line_that_fails_by_its_own_fault_says_which(kk, write):
    write("e.yaml", "dataset.n_samples: 20\nh: [1, 2]\nseeds: 2")
    lines = ["e,h=3,ari_max,1", "e,width=1,ari_max,1", "e,h=1,ari_avg,1", "e,h=1,ari_mean,-0.99"]
    write("p.csv", HEADER + "\n".join(lines))
    said = kk("check --config-dir . published=p.csv")
    assert "has h=3. They have 1.0, 2.0." in said.out and "a setting 'width'" in said.out
    assert "no column 'ari_avg'. Did you mean" in said.out and "without sd and runs" in said.out


@pytest.mark.slow
def test_a_check_with_ones_own_configs_says_if_the_numbers_are_the_chapters(kk):
    assert "the chapter's numbers" in kk("check --config-dir . experiment=objective").err
    assert "the chapter's numbers" not in kk("check experiment=objective").err
