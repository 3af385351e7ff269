import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from kkexp.core import memory_budget

MB = 10**6
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")


def under_ulimit(flag, *arguments, cwd=None):
    """Run Python with 1,500,000 kB."""
    shell = ["sh", "-c", f'ulimit {flag} 1500000 && exec "$@"', "sh", sys.executable, *arguments]
    env = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    return subprocess.run(shell, capture_output=True, text=True, cwd=cwd, env=env, timeout=300)


def test_the_default_budget_is_half_of_what_is_free(monkeypatch):
    monkeypatch.setattr(memory_budget, "free_bytes", lambda: 1000 * MB)
    assert memory_budget.fits(500 * MB, None) and not memory_budget.fits(500 * MB + 1, None)
    assert memory_budget.fits(2000 * MB, 2) and not memory_budget.fits(2000 * MB + 1, 2)


@pytest.mark.parametrize(
    ("own", "files", "free"),
    [
        ("0::/", {"memory.max": 900, "memory.current": 200}, 700),
        ("0::/", {"memory.max": "max", "memory.high": 600, "memory.current": 200}, 400),
        ("0::/", {"memory.max": "max", "memory.current": 200}, 8000),
        ("0::/", {"memory.max": 100, "memory.current": 200}, 0),
        (
            "0::/",
            {"memory.max": 900, "memory.current": 800, "memory.stat": f"inactive_file {MB}"},
            101,
        ),
        (
            "0::/job/step",
            {"job/step/memory.max": 900, "job/step/memory.current": 100}
            | {"job/memory.max": 1000, "job/memory.current": 700},
            300,
        ),
        (
            "5:cpu:/\n4:memory:/docker/hidden\n0::/",
            {"memory/memory.limit_in_bytes": 900, "memory/memory.usage_in_bytes": 500}
            | {"memory/memory.stat": f"inactive_file 7\ntotal_inactive_file {50 * MB}"},
            450,
        ),
    ],
)
def test_a_control_group_limits_what_is_free(write, tmp_path, monkeypatch, own, files, free):
    for name, value in files.items():
        write(f"groups/{name}", f"{value if isinstance(value, str) else value * MB}\n")
    monkeypatch.setattr(memory_budget, "OWN_CGROUPS", write("own", own))
    monkeypatch.setattr(memory_budget, "CGROUPS", tmp_path / "groups")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8000 * MB))
    assert memory_budget.free_bytes() == free * MB


@linux
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_ulimit_limits_what_is_free(flag):
    code = (
        "from kkexp.core.memory_budget import free_bytes\n"
        "print(free_bytes()); held = bytes(10**8); print(free_bytes())"
    )
    before, after = map(float, under_ulimit(flag, "-c", code).stdout.split())
    assert before < 1536 * MB and before - after == pytest.approx(100 * MB, rel=0.05)


@linux
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_a_matrix_over_ulimit_is_streamed(tmp_path, jobs):
    words = f"-m kkexp dataset.n_samples=15000 h=1 seeds=11 max_iter=1 jobs={jobs}".split()
    done = under_ulimit("-v", *words, cwd=tmp_path)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
