"""What made an output folder."""

import json
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from typing import Any

import numpy as np

from kkexp import __version__
from kkexp.runner.configs import ROOT
from kkexp.runner.experiment import FORMAT

PACKAGES = ("numpy", "pandas", "hydra-core", "scipy", "scikit-learn")


def _commit() -> dict[str, Any]:
    """Return kkexp's own commit, from its checkout or from the git URL that it came from."""
    with suppress(OSError, subprocess.SubprocessError, KeyError, PackageNotFoundError):
        if not (ROOT / ".git").exists():
            origin = json.loads(distribution("kkexp").read_text("direct_url.json") or "{}")
            return {"commit": origin["vcs_info"]["commit_id"], "dirty": False}
        command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch"]
        lines = subprocess.run(
            command, cwd=ROOT, capture_output=True, check=True
        ).stdout.splitlines()
        dirty = any(not line.startswith(b"#") for line in lines)
        return {"commit": lines[0].split()[-1].decode(), "dirty": dirty}
    return {"commit": None, "dirty": None}


@cache
def environment() -> dict[str, Any]:
    """Return the format version, package versions, BLAS and commit."""
    versions = {"kkexp": __version__, "python": platform.python_version()}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = distribution(name).version
    blas = np.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
    return {
        "format": FORMAT,
        "versions": versions,
        "blas": f"{blas.get('name')} {blas.get('version')}",
        "machine": f"{platform.system()} {platform.machine()}",
        **_commit(),
    }
