import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

import kkexp
from kkexp.runner import cache
from kkexp.runner.run import Task


@pytest.fixture
def computed(kk, cache_all, monkeypatch):
    """Cache every cell, however cheap, and list the bandwidths that are computed."""
    seen, run = [], Task._run
    monkeypatch.setattr(
        Task, "_run", lambda task: seen.append(task.blank.cell.settings["h"]) or run(task)
    )
    return seen


def entries():
    return sorted(cache.FOLDER.glob("[!.]*"))


def test_one_more_bandwidth_computes_one_cell(kk, computed):
    kk("h=0.5,1")
    kk("h=0.5,1,2 out=a")
    assert computed == [0.5, 1, 2]
    kk("h=0.5,1,2 out=b cache=false")
    assert len(computed) == 6 and Path("a/runs.csv").read_text() == Path("b/runs.csv").read_text()


@pytest.mark.parametrize(
    "change", ["dataset.seed=6", "first_seed=1", "init=random_points", "columns=nmi_mean"]
)
def test_a_change_misses_the_cache(kk, computed, change):
    kk("h=1")
    kk(f"h=1 {change}")
    assert computed == [1, 1]


@pytest.mark.slow
def test_other_code_or_data_misses_the_cache(kk, computed, monkeypatch):
    for shift in (0, 0, 1):
        kkexp.register("own", dataset=lambda X=np.arange(9.0)[:, None] + shift: X)  # noqa: B008
        kk("dataset=own h=1 k=2")
    monkeypatch.setattr(cache, "versions", lambda: "edited")
    kk("dataset=own h=1 k=2")
    assert computed == [1, 1, 1]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b.replace(b"7", b"1")]
)
def test_a_damaged_entry_is_recomputed(kk, computed, damage):
    first = kk("h=1").out
    (entry,) = entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert kk("h=1").out == first and computed == [1, 1]


def test_a_failed_cell_is_reported_and_not_cached(kk, computed):
    said = kk("h=1,1e-300")
    assert (said.code, len(said.rows), len(entries())) == (1, 1, 1) and "1e-300 failed" in said.err


def test_check_never_reads_the_cache(kk, computed):
    kk("experiment=init")
    kk("check experiment=init cache=true")
    assert len(computed) == 4


@pytest.mark.slow
def test_killed_and_then_run_twice_at_once(kk):
    line = "dataset.n_samples=1500 h=range(0.5,2.5,0.2) seeds=60"
    command = [sys.executable, "-m", "kkexp", *line.split()]
    with subprocess.Popen(command) as killed:
        while len(entries()) < 2 and killed.poll() is None:
            time.sleep(0.01)
        killed.kill()
    kept = {entry: entry.stat().st_ino for entry in entries()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    said = [run.communicate() for run in [subprocess.Popen(command, **pipes) for _ in range(2)]]
    assert said[0][0] == said[1][0] == kk(f"{line} cache=false").out
    assert "from the cache" in said[0][1]
    assert len(kept) >= 2 and all(entry.stat().st_ino == inode for entry, inode in kept.items())


@pytest.mark.slow
def test_a_registered_methods_own_settings_are_in_the_key(kk, cache_all):
    kkexp.register("dbscan", algorithm=DBSCAN)
    line = "algorithm=dbscan seeds=1 cache=true algorithm.eps="
    assert [kk(line + eps).rows[0][1] for eps in ("1", "5")] == ["1.000", "0.000"]
    assert "from the cache" in kk(line + "1").err


@pytest.mark.slow
@pytest.mark.parametrize("file", ["core/lloyd.py"])
def test_a_change_to_kkexps_own_code_misses_the_cache(kk, tmp_path, file):
    for folder in ("kkexp", "conf", "experiments"):
        shutil.copytree(Path(kkexp.__file__).parents[1] / folder, tmp_path / folder)

    def is_cached():
        command = [sys.executable, "-m", "kkexp", "dataset.n_samples=2000", "h=1", "seeds=20"]
        return "from the cache" in subprocess.run(command, capture_output=True, text=True).stderr

    assert (is_cached(), is_cached()) == (False, True)
    with (tmp_path / "kkexp" / file).open("a") as source:
        source.write("EDITED = True\n")
    assert not is_cached()


def test_tables_reads_the_cache_only_when_told_to(kk, computed):
    for line in ("", "tables", "tables cache=true"):
        kk(f"{line} experiment=init")
    assert len(computed) == 4


MINE = """
import kkexp, time

class Mine:
    def fit_predict(self, X):
        from rules import radius
        time.sleep(0.03)
        return (X**2).sum(axis=1) > radius() ** 2

kkexp.register("mine", algorithm=lambda: Mine())
"""


@pytest.mark.slow
@pytest.mark.parametrize("cached", ["", "cache=true"])
def test_a_change_under_a_registered_method_misses_the_cache(kk, write, cached):
    write("mine.py", MINE)
    for radius, ari in ((2, "1.000"), (9, "0.000")):
        write("rules/__init__.py", "from .deep import radius")
        write("rules/deep.py", f"def radius(): return {radius}")
        assert kk(f"--import mine.py algorithm=mine seeds=1 {cached}").rows[0][1] == ari


@pytest.mark.slow
def test_a_registered_method_resumes_only_when_the_user_vouches_for_it(kk, write):
    write("mine.py", MINE)
    write("rules.py", "def radius(): return float(open('radius.txt').read())")
    for radius, ari in (("2", "1.000"), ("9", "0.000")):
        write("radius.txt", radius)
        said = kk("--import mine.py algorithm=mine seeds=1")
        assert said.rows[0][1] == ari
    assert "give cache=true" in said.err
    assert (
        "1 of 1 cells from the cache"
        in kk("--import mine.py algorithm=mine seeds=1 cache=true").err
    )


READERS = """
import dataclasses, functools, os
import kkexp, numpy as np, values

RADIUS = float(os.environ["RADIUS"])
values.radius = RADIUS

def helper(): return RADIUS

@functools.cache
def remembered(): return RADIUS

@dataclasses.dataclass
class Options:
    'Its own docstring, since a made one would list the set in any order.'
    names: frozenset = frozenset("abcdef")
    @property
    def radius(self): return RADIUS

class Constants:
    radius = RADIUS

def imported_late():
    from values import radius
    return radius

def enclosing(radius): return lambda: radius

def with_default(radius=RADIUS): return radius

enclosed, options, table = enclosing(RADIUS), Options(), {"radius": np.array([RADIUS])}
kkexp.register("mine", score=lambda truth, labels: %s)
"""


@pytest.mark.parametrize(
    "radius",
    [
        *("RADIUS", "[RADIUS for _ in 'a'][0]", "globals()['RADIUS']", "table['radius'][0]"),
        *("helper()", "remembered()", "enclosed()", "with_default()", "imported_late()"),
        *("options.radius", "Constants.radius", "values.radius"),
    ],
)
@pytest.mark.slow
def test_a_change_to_a_value_that_registered_code_reads_misses_the_cache(
    kk, write, computed, monkeypatch, radius
):
    write("values.py", "")
    write("mine.py", READERS % radius)
    for value in ("2.000", "9.000", "2.000"):
        monkeypatch.setenv("RADIUS", value)
        said = kk("--import mine.py h=1 seeds=1 columns=mine_mean cache=true")
        assert value in said.rows[0]
    assert len(computed) == 2


@pytest.mark.slow
def test_registered_code_is_found_in_the_cache_by_another_process(kk, write, monkeypatch):
    write("values.py", "from kkexp.runner import cache\ncache.CHEAP_SECONDS = 0")
    write("mine.py", READERS % "options.radius + remembered()")
    monkeypatch.setenv("RADIUS", "2")
    line = "--import mine.py h=1 seeds=1 columns=mine_mean cache=true"
    for is_cached in (False, True):
        said = subprocess.run([sys.executable, "-m", "kkexp", *line.split()], capture_output=True)
        assert (b"from the cache" in said.stderr) == is_cached
