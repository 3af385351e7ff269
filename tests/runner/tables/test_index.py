"""What `kkexp tables` says at its end, and the README.md that it writes."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from kkexp.config.configs import Configs

CHECKOUT = Path(__file__).parents[3]
INDEX = Path("results/README.md")


@pytest.fixture
def few_experiments(monkeypatch):
    """Leave out the shipped experiments that the chapter does not print, since they take long."""
    all_files = Configs.files

    def files(self, group):
        return {
            name: path
            for name, path in all_files(self, group).items()
            if name in ("baseline", "bandwidth", "objective", "init")
            or path.parent.resolve() != CHECKOUT / "experiments"
        }

    monkeypatch.setattr(Configs, "files", files)


@pytest.mark.slow
def test_the_committed_index_is_what_tables_writes_without_a_warning(kk):
    said = kk("tables")
    assert said.code == 0 and "warning" not in said.err
    *_, count, advice = said.out.splitlines()
    assert count == "46 of 46 published numbers match." and str(INDEX) in advice
    assert INDEX.read_bytes() == (CHECKOUT / INDEX).read_bytes()
    links = re.findall(r"\]\((.*?)\)", INDEX.read_text())
    assert len(links) == len(Configs().files("experiment"))
    assert all((CHECKOUT / "results" / link).exists() for link in links)


def test_some_experiments_get_their_own_count_and_no_index(kk):
    said = kk("tables experiment=init")
    assert "6 of 6 published numbers match.\nThe tables are in results.\n" in said.out
    assert not INDEX.exists()


def test_the_index_says_which_table_differs_and_keeps_text_as_text(kk, write, few_experiments):
    write("mine/baseline.yaml", "algorithm: kmeans\ninit: random_points\nseeds: 1")
    write("mine/a (b).yaml", "description: <b>[x](y)\nh: 1")
    said = kk("tables --config-dir mine jobs=1")
    page = INDEX.read_text()
    counts = re.findall(r"(\d+) of (\d+) published", page)
    assert counts == [("45", "46"), ("30", "30"), ("9", "9"), ("6", "6"), ("0", "1")]
    assert "45 of 46" in said.out and r"&lt;b&gt;\[x\](y)" in page
    link = re.search(r"\[a \(b\)\]\((\S*)\)", page)[1]
    assert Path("results", unquote(link)).is_file()


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        (lambda page: page, False),
        (lambda page: page.replace(b"\n", b"\r\n"), False),
        (lambda page: page + b"My note.\n", True),
        (lambda page: "我的结果".encode("gbk"), True),
        (lambda page: b"", True),
    ],
)
def test_only_an_unchanged_index_is_rewritten(kk, write, few_experiments, change, is_kept):
    before = change((CHECKOUT / INDEX).read_bytes())
    write(INDEX, before)
    said = kk("tables")
    assert said.code == 0 and (INDEX.read_bytes() == before) == is_kept
    assert ("is your own" in said.err) == is_kept == (str(INDEX) not in said.out)
