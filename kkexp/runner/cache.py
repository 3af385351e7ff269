"""Finished cells on disk, found again by their settings, their data and the code that ran them."""

import inspect
import json
import logging
import marshal
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kkexp.config.settings import METHOD, Settings
from kkexp.files import ignored_folder, sha256, write_whole
from kkexp.parallel.code import versions
from kkexp.runner.cells import Plan
from kkexp.runner.imports import user_files
from kkexp.runner.results import CellResult
from kkexp.runner.scores import SCORES

FOLDER = Path("outputs", ".cache")

CHEAP_SECONDS = 0.02
"""A cell that took less is computed again about as fast as its file is written and read."""

BUILT_IN_ONLY = "built-in only"
"""The option `cache` of a command that does not give it: registered code is computed again."""

RUN_SETTINGS = {*METHOD, *(key for score in SCORES.values() for key in score.settings)}
"""With the data, the seeds and the functions' own parameters, these decide a cell's runs."""

log = logging.getLogger("kkexp")


class Cache:
    """One file for each entry: a checksum, a line of JSON, and then bytes.

    Registered code may read files or the environment, which no hash here covers. So its cells are
    kept, but are read back only if the user has said cache=true. `withheld` counts the others.
    """

    def __init__(
        self, plan: Plan, extra_key: object, score_code: list[Any], *, trusts_user_code: bool
    ) -> None:
        self.plan = plan
        self.extra_key = extra_key  # what the entries depend on, besides the cell
        self.score_code = score_code
        self.trusts_user_code = trusts_user_code
        self.withheld = 0
        self._is_writable = True
        self._hashes: dict[int, str | None] = {}

    @classmethod
    def of(
        cls, plan: Plan, options: Settings, extra_key: object, score_code: list[Any]
    ) -> "Cache | None":
        """Return a plan's cache, or None unless the option `cache` is true or BUILT_IN_ONLY."""
        if not options.get("cache"):
            return None
        return cls(plan, extra_key, score_code, trusts_user_code=options["cache"] is True)

    def read_runs(self, blank: CellResult) -> CellResult:
        """Return the result with its runs, or as it is if they are not here."""
        entry = self.read(blank)
        if entry is None:
            return blank
        facts, labels = entry
        return replace(blank, **facts, labels=np.frombuffer(labels, "<i4"), from_cache=True)

    def write_runs(self, result: CellResult) -> None:
        """Keep a cell's runs, unless it failed or was cheap."""
        if not result.error and result.seconds >= CHEAP_SECONDS:
            facts = {"runs": result.runs, "warnings": result.warnings}
            self.write(result, facts, result.labels.astype("<i4").tobytes())

    def read(self, result: CellResult) -> tuple[Settings, bytes] | None:
        """Return what `write` kept of a cell, or None if it is missing, damaged or withheld."""
        path = self._path(result)
        if path is None:
            return None
        try:
            checksum, _, body = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(path, body):
            return None
        if self._user_code(result) and not self.trusts_user_code:
            self.withheld += 1
            return None
        facts, _, content = body.partition(b"\n")
        return json.loads(facts), content

    def write(self, result: CellResult, facts: Settings, content: bytes) -> None:
        """Keep some facts and bytes of a cell."""
        path = self._path(result)
        if path is None or not self._is_writable:
            return
        body = json.dumps(facts).encode() + b"\n" + content
        try:
            ignored_folder(FOLDER)
            write_whole({path: _checksum(path, body) + b"\n" + body})
        except OSError as error:
            self._is_writable = False
            log.warning(
                "finished cells are not cached: cannot write %s (%s)", FOLDER, error.strerror
            )

    def _user_code(self, result: CellResult) -> list[Any]:
        return [*self.plan.algorithm(result.cell).user_code, *self.score_code]

    def _path(self, result: CellResult) -> Path | None:
        """Return a cell's file, or None if it runs code that cannot be hashed."""
        code_hashes = [self._hash(code) for code in self._user_code(result)]
        if None in code_hashes:
            return None
        cell = result.cell
        settings = [
            (key, value)
            for key, value in sorted(cell.settings.items())
            if key in RUN_SETTINGS or key.startswith(("algorithm.", "kernel."))
        ]
        algorithm = type(self.plan.algorithm(cell)).__name__
        what = (algorithm, settings, cell.seeds, result.data_digest, self.extra_key)
        return FOLDER / sha256(repr((what, code_hashes, versions())).encode())[:40]

    def _hash(self, code: Any) -> str | None:
        if id(code) not in self._hashes:  # a model or a partial may have no hash of its own
            self._hashes[id(code)] = _hash_of_user_code(code)
        return self._hashes[id(code)]


def _checksum(path: Path, body: bytes) -> bytes:
    return sha256(path.name.encode() + body).encode()


def _hash_of_user_code(code: Any) -> str | None:
    """Hash what can be seen under registered code, or return None if it has no source file.

    That is its own state and package, the user's files, and the version of every installed package.
    """
    import joblib

    try:
        installed = {path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")}
        sources = [file.read_bytes() for file in (*_package_files(code), *user_files().values())]
        return str(joblib.hash([_state(code), sorted(installed), *sources]))
    except Exception:  # whatever cannot be hashed is not cached
        return None


def _state(code: Any) -> Any:
    """Return something that can be pickled, as a lambda cannot, and that changes with `code`."""
    if isinstance(code, partial):
        return [_state(code.func), code.args, code.keywords]
    if inspect.isfunction(code):
        closure = [cell.cell_contents for cell in code.__closure__ or ()]
        return [marshal.dumps(code.__code__, 2), code.__defaults__, code.__kwdefaults__, closure]
    return code


def _package_files(code: Any) -> list[Path]:
    """Return the source files of the package, or the lone module, that defines `code`."""
    if isinstance(code, partial):
        return _package_files(code.func)
    file = Path(inspect.getfile(sys.modules[code.__module__.partition(".")[0]]))
    return sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else [file]
