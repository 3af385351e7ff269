"""Finished cells on disk, found again by their settings, their data and the code that ran them."""

import inspect
import json
import logging
import marshal
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from kkexp.files import ignored_folder, sha256, write_whole
from kkexp.runner.cells import Plan
from kkexp.runner.clusterer import Clusterer
from kkexp.runner.code import versions
from kkexp.runner.imports import user_files
from kkexp.runner.results import CellResult
from kkexp.runner.settings import METHOD

FOLDER = Path("outputs", ".cache")
CHEAP_SECONDS = 0.02
"""A cell that took less is not worth a file."""

log = logging.getLogger("kkexp")


def _foreign_code(algorithm: Clusterer) -> str | None:
    """Hash what can be seen under a registered method, or return None if it has no source file.

    That is its own state and package, the user's files, and the version of every installed package.
    """
    import joblib

    state = thing = algorithm.template
    try:
        if inspect.isfunction(thing):  # a lambda cannot be pickled
            closure = [cell.cell_contents for cell in thing.__closure__ or ()]
            state = [
                marshal.dumps(thing.__code__, 2),
                thing.__defaults__,
                thing.__kwdefaults__,
                closure,
            ]
        own = Path(inspect.getfile(sys.modules[thing.__module__.partition(".")[0]]))
        files = sorted(own.parent.rglob("*.py")) if own.name == "__init__.py" else [own]
        installed = [one.name for folder in sys.path for one in Path(folder).glob("*.dist-info")]
        sources = map(Path.read_bytes, [*files, *user_files().values()])
        return str(joblib.hash([state, sorted(set(installed)), *sources]))
    except Exception:  # whatever cannot be hashed is not cached
        return None


class Cache:
    """One file for each cell, which starts with a checksum of the rest.

    A registered method may also read files or the environment, which no hash here covers. Its cells
    are kept, but read back only if the user `vouches` for them.
    """

    def __init__(self, plan: Plan, *, vouches: bool) -> None:
        self.plan, self.vouches, self.writable, self.withheld = plan, vouches, True, 0
        self._foreign = cache(_foreign_code)

    def _path(self, result: CellResult) -> Path | None:
        cell, algorithm = result.cell, self.plan.algorithm(result.cell)
        is_foreign = isinstance(algorithm, Clusterer)
        code = self._foreign(algorithm) if is_foreign else type(algorithm).__name__
        settings = sorted(
            (k, v) for k, v in cell.settings.items() if k in METHOD or "algorithm." in k
        )
        identity = repr(
            (settings, cell.seeds, result.data_digest, self.plan.scores, code, versions())
        )
        return FOLDER / sha256(identity.encode())[:40] if code else None

    def filled(self, blank: CellResult) -> CellResult:
        """Return the result with its runs, or as it is if its entry is missing or damaged."""
        with suppress(OSError):
            if path := self._path(blank):
                checksum, _, body = path.read_bytes().partition(b"\n")
                if isinstance(self.plan.algorithm(blank.cell), Clusterer) and not self.vouches:
                    self.withheld += 1
                elif checksum == _checksum(path, body):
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
    return sha256(path.name.encode() + body).encode()
