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

from kkexp.config.settings import METHOD, Settings
from kkexp.files import ignored_folder, sha256, write_whole
from kkexp.parallel.code import versions
from kkexp.runner.cells import Plan
from kkexp.runner.clusterer import Clusterer
from kkexp.runner.imports import user_files
from kkexp.runner.results import CellResult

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

    def _path(self, result: CellResult, purpose: object) -> Path | None:
        cell, algorithm = result.cell, self.plan.algorithm(result.cell)
        is_foreign = isinstance(algorithm, Clusterer)
        code = self._foreign(algorithm) if is_foreign else type(algorithm).__name__
        settings = sorted(
            (k, v)
            for k, v in cell.settings.items()
            if k in (*METHOD, "nmi_norm") or "algorithm." in k
        )
        identity = repr((settings, cell.seeds, result.data_digest, purpose, code, versions()))
        return FOLDER / sha256(identity.encode())[:40] if code else None

    def filled(self, blank: CellResult) -> CellResult:
        """Return the result with its runs, or as it is if they are not here."""
        if not (entry := self.read(blank, self.plan.scores)):
            return blank
        if isinstance(self.plan.algorithm(blank.cell), Clusterer) and not self.vouches:
            self.withheld += 1
            return blank
        return replace(blank, **entry[0], labels=np.frombuffer(entry[1], "<i4"), from_cache=True)

    def keep(self, result: CellResult) -> None:
        """Keep a cell's runs, unless it failed or was cheap."""
        if not result.error and result.seconds >= CHEAP_SECONDS:
            facts = {"runs": result.runs, "warnings": result.warnings}
            self.write(result, self.plan.scores, facts, result.labels.astype("<i4").tobytes())

    def read(self, result: CellResult, purpose: object) -> tuple[Settings, bytes] | None:
        """Return what `write` kept of a cell, or None if the entry is missing or damaged."""
        with suppress(OSError):
            if path := self._path(result, purpose):
                checksum, _, body = path.read_bytes().partition(b"\n")
                head, _, content = body.partition(b"\n")
                return (json.loads(head), content) if checksum == _checksum(path, body) else None
        return None

    def write(self, result: CellResult, purpose: object, facts: Settings, content: bytes) -> None:
        """Keep some facts and bytes of a cell. `purpose` is what else they depend on."""
        if not (self.writable and (path := self._path(result, purpose))):
            return
        body = json.dumps(facts).encode() + b"\n" + content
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
