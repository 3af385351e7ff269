"""Finished cells on disk, found again by their settings, their data and the code that ran them."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from kkexp.config.code_hash import hash_of_user_code, versions
from kkexp.config.overrides import Options
from kkexp.config.settings import METHOD
from kkexp.core.scores import SCORES
from kkexp.files import ignored_folder, sha256, write_whole
from kkexp.runner.cells import Plan
from kkexp.runner.results import CellResult, RunRecord

FOLDER = Path("outputs", ".cache")

CHEAP_SECONDS = 0.02
"""A cell that took less is computed again about as fast as its file is written and read."""

RUN_SETTINGS = {*METHOD, *(key for score in SCORES.values() for key in score.settings)}
"""With the data, the seeds and the functions' own parameters, these decide a cell's runs."""

log = logging.getLogger("kkexp")


class Cache:
    """One file for each entry: a checksum, a line of JSON, and then bytes.

    Registered code may read files or the environment, which no hash here covers. So its cells are
    kept, but are read back only if the user has said cache=true. `withheld` counts the others.
    """

    def __init__(
        self, plan: Plan, options: Options, extra_key: object, score_code: Sequence[Any] = ()
    ) -> None:
        self.plan = plan
        self.is_on = bool(options.cache)
        self.trusts_user_code = options.cache is True
        self.extra_key = extra_key  # what the entries depend on, besides the cell
        self.score_code = score_code
        self.withheld = 0
        self._is_writable = True
        self._hashes: dict[int, str | None] = {}

    def read_runs(self, blank: CellResult) -> CellResult:
        """Return the result with its runs, or as it is if they are not here."""
        entry = self.read(blank)
        if entry is None:
            return blank
        facts, labels = entry
        return replace(
            blank,
            runs=[RunRecord(**run) for run in facts["runs"]],
            labels=np.frombuffer(labels, "<i4"),
            warnings=facts["warnings"],
            kernel_sketch=facts["kernel_sketch"],
            from_cache=True,
        )

    def write_runs(self, result: CellResult) -> None:
        """Keep a cell's runs, unless it failed or was cheap."""
        if self.is_on and not result.error and result.seconds >= CHEAP_SECONDS:
            facts = {
                "runs": [asdict(run) for run in result.runs],
                "warnings": result.warnings,
                "kernel_sketch": result.kernel_sketch,
            }
            blank = replace(result, kernel_sketch=[])  # as `read_runs` is given it
            self.write(blank, facts, result.labels.astype("<i4").tobytes())

    def log_use(self, n_cached: int, n_cells: int) -> None:
        """Say how many cells it gave, and how many it withheld."""
        if n_cached:
            log.info(
                "%d of %d cells from the cache, %d to compute",
                n_cached,
                n_cells,
                n_cells - n_cached,
            )
        if self.withheld:
            log.info(
                "%d cells of your own code are computed again, since a file that it reads may have "
                "changed. To resume from the cache instead, give cache=true",
                self.withheld,
            )

    def read(self, result: CellResult) -> tuple[dict[str, Any], bytes] | None:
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

    def write(self, result: CellResult, facts: dict[str, Any], content: bytes) -> None:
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
        """Return a cell's file, or None if the cache is off or the cell's code cannot be hashed."""
        if not self.is_on:
            return None
        code_hashes = [self._hash(code) for code in self._user_code(result)]
        if None in code_hashes:
            return None
        cell = result.cell
        settings = [
            (key, value)
            for key, value in sorted(cell.settings.items())
            if key in RUN_SETTINGS or key.startswith(("algorithm.", "kernel.", "solver."))
        ]
        algorithm = type(self.plan.algorithm(cell)).__name__
        data = (result.data_digest, result.kernel_sketch)
        what = (algorithm, settings, cell.seeds, data, self.extra_key)
        return FOLDER / sha256(repr((what, code_hashes, versions())).encode())[:40]

    def _hash(self, code: Any) -> str | None:
        if id(code) not in self._hashes:  # a model or a partial may have no hash of its own
            self._hashes[id(code)] = hash_of_user_code(code)
        return self._hashes[id(code)]


def _checksum(path: Path, body: bytes) -> bytes:
    return sha256(path.name.encode() + body).encode()
