"""What made a result: the command, the code, the libraries and the files."""

import json
import platform
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions
from pathlib import Path
from typing import Any

import numpy as np

from kkexp import __version__
from kkexp.config.configs import ROOT
from kkexp.config.experiment import FORMAT
from kkexp.files import sha256
from kkexp.parallel.code import code_hash
from kkexp.runner.imports import imported_by, user_files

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
        "code_hash": code_hash(),
    }


def provenance(command: str, inputs: Iterable[Path], *, registered: bool) -> dict[str, Any]:
    """Return the environment, and hashes of the data files and of any `registered` code."""
    code = user_files() if registered else {}
    versions = environment()["versions"].copy()
    if modules := {name for file in code.values() for name in imported_by(file)}:
        for module, names in sorted(packages_distributions().items()):
            versions |= {n: distribution(n).version for n in names if module in modules - {"kkexp"}}
    return environment() | {
        "versions": versions,
        "command": command,
        "inputs": [{"path": str(file), "sha256": sha256(file)} for file in sorted(inputs)],
        "code": [
            {"module": name, "path": str(file), "sha256": source_hash(file)}
            for name, file in code.items()
        ],
    }


def source_hash(file: Path) -> str:
    """Hash a source file, whichever line ends a clone gave it."""
    return sha256(file.read_bytes().replace(b"\r\n", b"\n"))
