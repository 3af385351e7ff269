"""Identify the code that computes a result, for the cache and for checking workers."""

import hashlib
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


@cache
def code_hash() -> str:
    """Hash kkexp's source, but for the packages that only show and store results.

    It is the same wherever the source lies, and for either kind of line end.
    """
    digest = hashlib.sha256()
    for parts in sorted(file.relative_to(PACKAGE).parts for file in PACKAGE.rglob("*.py")):
        is_module = all(part.removesuffix(".py").isidentifier() for part in parts)
        if is_module and parts[0] not in ("reporting", "store"):
            source = PACKAGE.joinpath(*parts).read_bytes().replace(b"\r\n", b"\n")
            digest.update(b"\0".join(["/".join(parts).encode(), source, b""]))
    return digest.hexdigest()


@cache
def versions() -> dict[str, str]:
    """Return what a worker must share with the run that records its results."""
    return {
        "kkexp code": code_hash()[:12],
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }


def differences(ours: dict[str, str], theirs: dict[str, str]) -> str:
    """Say how a worker's `versions` differ from the run's, or return "" if they do not."""
    return ", ".join(
        f"{name} {theirs.get(name)} (here {value})"
        for name, value in ours.items()
        if theirs.get(name) != value
    )
