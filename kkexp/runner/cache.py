"""Finished cells on disk, found again by their settings, their data and the code that ran them."""

import hashlib
import inspect
import json
import logging
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from kkexp.files import ignored_folder, write_whole
from kkexp.runner.algorithms import Clusterer
from kkexp.runner.cells import Cell
from kkexp.runner.settings import METHOD
from kkexp.runner.task import Outcome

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

    def __init__(self) -> None:
        self.writable = True
        self._foreign: dict[int, str | None] = {}

    def path(self, cell: Cell, data_digest: str, scores: tuple[str, ...]) -> Path | None:
        """Return where the cell's entry is or would be."""
        code: str | None = type(cell.algorithm).__name__
        if isinstance(cell.algorithm, Clusterer):
            if id(cell.algorithm.template) not in self._foreign:
                self._foreign[id(cell.algorithm.template)] = _foreign_code(cell.algorithm)
            code = self._foreign[id(cell.algorithm.template)]
        settings = {k: v for k, v in cell.settings.items() if k in METHOD or "algorithm." in k}
        identity = repr((sorted(settings.items()), cell.seeds, data_digest, scores, code, _code()))
        return FOLDER / hashlib.sha256(identity.encode()).hexdigest()[:40] if code else None

    def read(self, path: Path) -> Outcome | None:
        """Return the entry, or None if it is missing or damaged."""
        try:
            checksum, _, body = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(path, body):
            return None
        head, _, labels = body.partition(b"\n")
        entry = json.loads(head)
        return Outcome(entry["records"], np.frombuffer(labels, "<i4"), entry["warnings"])

    def write(self, path: Path, outcome: Outcome) -> None:
        """Keep a finished cell, unless it failed or was cheap."""
        if outcome.error or outcome.seconds < CHEAP_SECONDS or not self.writable:
            return
        head = json.dumps({"records": outcome.records, "warnings": outcome.warnings})
        body = head.encode() + b"\n" + outcome.labels.astype("<i4").tobytes()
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
