import os
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

import kkexp
from kkexp.cli import main

SWEEP = "dataset.n_samples=1500 h=0.5,1,2 seeds=60 solver=lloyd,refined cache=false"


def same_files(a, b):
    names = ("runs.csv", "bandwidth.csv")
    return all(Path(a, name).read_bytes() == Path(b, name).read_bytes() for name in names)


def register_fragile():
    """Register a clusterer whose process dies at `trouble` 1, once, and at 2, always."""

    class Fragile:  # local, so that workers get it by value
        def __init__(self, trouble=0, flag=""):
            self.trouble, self.flag = trouble, Path(flag)

        def fit_predict(self, X):
            time.sleep(0.05)
            if self.trouble == 2 or (self.trouble == 1 and not self.flag.exists()):
                self.flag.touch()
                os._exit(1)
            return np.linalg.norm(X, axis=1) > 2

    kkexp.register("fragile", algorithm=Fragile)
    return f"algorithm=fragile seeds=1 cache=false algorithm.flag='{Path('died').resolve()}'"


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running


def test_jobs_change_no_result(kk):
    assert kk(f"{SWEEP} out=one").code == kk(f"{SWEEP} jobs=2 out=two").code == 0
    assert same_files("one", "two")


def test_a_cell_that_kills_its_process_loses_no_other(kk):
    said = kk(f"{register_fragile()} algorithm.trouble=0,2,3,4,5 jobs=2")
    assert said.code == 1 and "algorithm.trouble=2 failed: its worker died" in said.err
    assert [row[0] for row in said.rows] == ["0", "3", "4", "5"]


def test_dask_changes_no_result(kk, cluster):
    kk(f"{SWEEP} out=here")
    assert kk(f"{SWEEP} scheduler={cluster.scheduler_address} out=there").code == 0
    assert same_files("here", "there")


def test_a_dask_worker_dies_mid_sweep(kk, cluster):
    sweep = f"{register_fragile()} algorithm.trouble=3,4,5,1,6,7,8,9"
    said = kk(f"{sweep} scheduler={cluster.scheduler_address}")
    assert Path("died").exists() and said.code == 0
    assert said.out == kk(sweep).out


def test_a_scheduler_address_that_is_none(kk):
    assert main(["scheduler=nonsense://127.0.0.1"]) == 2 and not os.listdir()
