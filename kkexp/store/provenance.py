"""What made a result: the command, the code, the libraries and the files."""

import json
import platform
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions
from pathlib import Path
from typing import Any

import numpy as np

from kkexp import __version__
from kkexp.config.configs import ROOT
from kkexp.config.imports import imported_by, user_files
from kkexp.files import sha256
from kkexp.store.code import code_hash
from kkexp.store.manifest import input_entry, with_unix_line_ends

FORMAT = 4
"""The version of output folders. docs/folders.md says how the earlier ones differ."""

PACKAGES = ("numpy", "pandas", "hydra-core", "scipy", "scikit-learn")
"""The libraries whose versions can move a number."""


def provenance(command: str, inputs: Iterable[Path], *, registered: bool) -> dict[str, Any]:
    """Return the environment, and hashes of the data files and of any `registered` code."""
    source_files = user_files() if registered else {}
    code = [
        {"module": module, "path": str(file), "sha256": source_hash(file)}
        for module, file in source_files.items()
    ]
    return environment() | {
        "versions": environment()["versions"] | _versions_imported_by(source_files.values()),
        "command": command,
        "inputs": [input_entry(file) for file in sorted(inputs)],
        "code": code,
    }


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


def source_hash(file: Path) -> str:
    """Hash a source file, whichever line ends a clone gave it."""
    return sha256(with_unix_line_ends(file.name, file.read_bytes()))


def _versions_imported_by(files: Iterable[Path]) -> dict[str, str]:
    """Return the version of each installed package that the user's files import."""
    modules = {module for file in files for module in imported_by(file)} - {"kkexp"}
    if not modules:
        return {}
    installed = _installed_packages()
    packages = [package for module in sorted(modules) for package in installed.get(module, ())]
    return {package: distribution(package).version for package in packages}


@cache
def _installed_packages() -> Mapping[str, list[str]]:
    """Return the packages that hold each top-level module. Finding them takes seconds."""
    return packages_distributions()


def _commit() -> dict[str, Any]:
    """Return kkexp's own commit, from its checkout or from the git URL that it came from."""
    try:
        if (ROOT / ".git").exists():
            return _commit_of_checkout()
        origin = json.loads(distribution("kkexp").read_text("direct_url.json") or "{}")
        return {"commit": origin["vcs_info"]["commit_id"], "dirty": False}
    except (OSError, subprocess.SubprocessError, KeyError, PackageNotFoundError):
        return {"commit": None, "dirty": None}


def _commit_of_checkout() -> dict[str, Any]:
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch"]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout.splitlines()
    is_dirty = any(not line.startswith(b"#") for line in lines)
    return {"commit": lines[0].split()[-1].decode(), "dirty": is_dirty}
