import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def test_a_release_that_git_cannot_give_stops_the_benchmark(tmp_path):
    command = ["make", "-f", CHECKOUT / "Makefile", "-o", "Makefile", ".venv-released/.base"]
    (tmp_path / "Makefile").touch()
    made = subprocess.run([*command, "RELEASED=no-such-commit"], cwd=tmp_path, capture_output=True)
    assert made.returncode != 0 and b"git archive" in made.stdout
    assert not (tmp_path / ".venv-released" / ".base").exists()


@pytest.mark.slow
def test_kkexp_is_never_timed_against_itself(tmp_path):
    words = ["-m", "benchmarks.speed", "--peers", sys.executable, "--released", tmp_path]
    said = subprocess.run([sys.executable, *words], cwd=CHECKOUT, capture_output=True, text=True)
    assert said.returncode == 2 and str(tmp_path) in said.stderr
