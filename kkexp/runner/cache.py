"""Finished cells on disk, found again by their settings, their data and the code that ran them."""

import hashlib
import inspect
import json
import logging
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from kkexp.files import ignored_folder, write_whole
from kkexp.runner.algorithms import Clusterer
from kkexp.runner.cells import Plan
from kkexp.runner.results import CellResult
from kkexp.runner.settings import METHOD

FOLDER = Path("outputs", ".cache")
CHEAP_SECONDS = 0.02
"""A cell that took less is not worth a file."""

log = logging.getLogger("kkexp")


@cache
def _code() -> str:
    """Hash the code that computes a cell, and the libraries under it."""
    package = Path(__file__).parents[1]
    sources = sorted(
        f for part in ("core", "selection", "runner") for f in package.glob(f"{part}/*.py")
    )
    versions = " ".join(map(version, ("numpy", "scipy", "scikit-learn")))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + versions.encode()).hexdigest()


def _foreign_code(algorithm: Clusterer) -> str | None:
    """Hash a registered clusterer's state and source. Without a source file, it is not cached."""
    import joblib

    thing = type(algorithm.template) if algorithm.is_instance else algorithm.template
    try:
        module = sys.modules[thing.__module__.partition(".")[0]]
        file = Path(inspect.getfile(module))
        files = sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else [file]
        return str(joblib.hash([algorithm.template, *map(Path.read_bytes, files)]))
    except Exception:
        return None


class Cache:
    """One file for each cell, which starts with a checksum of the rest."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.writable = plan, True
        self._foreign = cache(_foreign_code)

    def _path(self, result: CellResult) -> Path | None:
        cell, algorithm = result.cell, self.plan.algorithm(result.cell)
        is_foreign = isinstance(algorithm, Clusterer)
        code = self._foreign(algorithm) if is_foreign else type(algorithm).__name__
        settings = sorted(
            (k, v) for k, v in cell.settings.items() if k in METHOD or "algorithm." in k
        )
        identity = repr((settings, cell.seeds, result.data_digest, self.plan.scores, code, _code()))
        return FOLDER / hashlib.sha256(identity.encode()).hexdigest()[:40] if code else None

    def filled(self, blank: CellResult) -> CellResult:
        """Return the result with its runs, or as it is if its entry is missing or damaged."""
        with suppress(OSError):
            if path := self._path(blank):
                checksum, _, body = path.read_bytes().partition(b"\n")
                if checksum == _checksum(path, body):
                    head, _, labels = body.partition(b"\n")
                    return replace(blank, **json.loads(head), labels=np.frombuffer(labels, "<i4"))
        return blank

    def keep(self, result: CellResult) -> None:
        """Keep a finished cell, unless it failed or was cheap."""
        path = self._path(result)
        if result.error or result.seconds < CHEAP_SECONDS or not (path and self.writable):
            return
        head = json.dumps({"runs": result.runs, "warnings": result.warnings})
        body = head.encode() + b"\n" + result.labels.astype("<i4").tobytes()
        try:
            ignored_folder(FOLDER)
            write_whole({path: _checksum(path, body) + b"\n" + body})
        except OSError as error:
            self.writable = False
            log.warning(
                "finished cells are not cached: cannot write %s (%s)", FOLDER, error.strerror
            )


def _checksum(path: Path, body: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + body).hexdigest().encode()
