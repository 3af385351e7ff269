import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from kkexp.config.configs import Configs


def verdicts(page, kind="claim"):
    return re.findall(rf'id="{kind}-\d+">\s*<span class="verdict[^"]*">([^<]*)<', page)


@pytest.mark.slow
def test_the_whole_report(kk):
    said = kk("report")
    page = Path("outputs/report/report.html").read_text()
    assert said.code == 0 and "46 of 46 published numbers match" in page
    *untimed, slow, fast = verdicts(page)
    expected = dict.fromkeys((1, 6, 10, 13, 15, 16), "fails")
    assert untimed == [expected.get(number, "holds") for number in range(1, 17)]
    assert "The rings are provably the only optimum at h=0.8, h=1.0, h=1.4." in page
    assert "The rings are provably not the optimum at h=0.5, h=2.0, h=3.0." in page
    assert verdicts(page, "exercise") == ["fails", "holds", "holds"]
    exercises = page[page.index('id="exercises"') : page.index('id="claims"')]
    commands = re.findall("<pre>kkexp experiment=(.*) figures=true", exercises)
    assert commands == ["close_rings", "one_run", "iterations"]
    assert "does not come true. Over 9 bandwidths, 0 of 270 runs" in exercises
    assert "cut=normalized h=0.1, 10 of 10 runs" in exercises
    assert "in 50%, and the best of ten in 100%" in exercises
    assert {slow, fast} <= {"holds", "fails"}
    assert all(a.startswith(("#", "data:")) for a in re.findall(r'(?:src|href)="([^"]*)', page))
    sections = page.split("<section")[1:]
    assert len(sections) == len(Configs().files("experiment"))
    assert all("<table" in one and "<img" in one and "<pre>kkexp " in one for one in sections)


@pytest.mark.slow
def test_the_page_opens_with_the_rings_and_explains_its_two_counts(kk):
    def opening(line):
        kk(f"report {line} out=o")
        return Path("o/report.html").read_text(encoding="utf-8").split("<h2")[0]

    text = opening("experiment=bandwidth,baseline,listing")
    captions = re.findall("<figcaption>([^<]*)", text)
    assert captions[0] == "The true rings" and captions[2] == "h = 1, ARI 1.000"
    assert re.findall("<dt>([^<]*)", text) == ["Bandwidth h", "Objective", "Algorithm", "ARI"]
    assert "Why do 31 of 31 numbers match, when claim 1 finds 14 of 31?" in text

    text = opening("experiment=bandwidth,listing dataset=moons h=1 seeds=2")
    assert "rings" not in text and "Why do" not in text


@pytest.mark.slow
def test_a_report_says_if_its_times_are_from_the_cache(kk, cache_all):
    for is_second_run in (False, True):
        kk("report experiment=iris_compare seeds=2 cache=true out=o")
        page = Path("o/report.html").read_text(encoding="utf-8")
        assert "wall times" in page and ("cache=false" in page) == is_second_run


@pytest.mark.slow
def test_verdicts_follow_the_numbers(kk):
    kk("report experiment=noisy_circles dataset.factor=0.2 out=o")
    page = Path("o/report.html").read_text()
    assert verdicts(page) == ["holds"] and "other settings than the texts" in page
    assert "kkexp experiment=noisy_circles dataset.factor=0.2 figures=true" in page


def test_a_claim_without_its_rows_is_not_tested(kk):
    kk("report experiment=iterations h=1 seeds=2 out=o")
    assert verdicts(Path("o/report.html").read_text()) == ["not tested"]


def test_a_difference_is_shown_and_text_stays_text(kk, write):
    write("mine/own.yaml", "description: <script>x</script>\nh: 1\n")
    write("p.csv", "table,row,column,value\nown,h=1,successes,6\n")
    said = kk("report --config-dir mine experiment=own published=p.csv out=o")
    page = Path("o/report.html").read_text()
    assert said.code == 1 and "6 ≠ 5" in page
    assert "<script" not in page and "&lt;script&gt;x" in page


@pytest.mark.slow
def test_claim_12_holds_only_by_its_proof(kk):
    for line, verdict in (
        ("", "holds"),
        ("prove_steps=1", "not decided"),
        ("dataset.r2=2", "fails"),
    ):
        kk(f"report experiment=optimum h=1 {line} out=o")
        assert verdicts(Path("o/report.html").read_text()) == [verdict]


@pytest.mark.slow
def test_the_documented_way_from_a_method_to_a_paper(tmp_path, write):
    page = (Path(__file__).parents[3] / "docs/runner/comparing.md").read_text(encoding="utf-8")
    code, commands = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:2]
    write("mine.py", code)
    for line in commands.splitlines():
        done = subprocess.run(
            [sys.executable, "-m", *line.split()], cwd=tmp_path, capture_output=True
        )
        assert done.returncode == 0
    assert done.stdout.startswith(b"paper holds")
    assert {"pivot.tex", "score.pdf", "report.html"} < set(os.listdir(tmp_path / "paper"))
    pivot = pd.read_csv(tmp_path / "paper" / "pivot.csv")
    assert len(pivot) == 8 and pivot["fourier_mean"][:3].nunique() == 3
