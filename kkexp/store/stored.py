"""Opening an output folder. A file is handed out only if it is as its manifest recorded it."""

import io
import json
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from kkexp.config.configs import Config, Configs
from kkexp.errors import InputError
from kkexp.files import resolved
from kkexp.render.records import from_csv
from kkexp.store import upgrade
from kkexp.store.manifest import (
    CONFIG,
    FORMAT,
    MANIFEST,
    UNFINISHED,
    Json,
    Manifest,
    content_with_hash,
    manifest_file,
    with_unix_line_ends,
)

log = logging.getLogger("kkexp")

UNREADABLE = (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile, zlib.error)
"""What the libraries raise for a file that is not what its name says."""


class StoredFolder:
    """An output folder, in today's form whichever release wrote it.

    It loads no data, and no user's code. Only `upgrade` needs `written_manifest` and `as_written`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if (path / UNFINISHED).exists():
            raise InputError(
                f"{path} is half written: the command that wrote it was stopped. Run that command "
                "again, which mends it."
            )
        if not (path / MANIFEST).is_file():
            raise InputError(
                f"{path} is not an output folder of kkexp, or is damaged: it has no {MANIFEST}. "
                "Give a folder that a run wrote, with all its files."
            )
        with self.reading(MANIFEST):
            content = with_unix_line_ends(MANIFEST, (path / MANIFEST).read_bytes())
            facts: Json = json.loads(content)
            if facts["format"] not in range(1, FORMAT + 1):
                raise InputError(
                    f"{path} has format {facts['format']}, and this kkexp reads up to {FORMAT}. "
                    "Upgrade kkexp."
                )
            if missing_keys := {"versions", "blas", "command", "files"} - facts.keys():
                raise KeyError(*missing_keys)
            self._hashes: dict[str, str] = dict(facts["files"])
        self.written_manifest = facts
        self._manifest_has_changed = upgrade.has_own_hash(facts) and manifest_file(facts) != content
        if CONFIG not in self:
            raise InputError(
                f"{path} holds no runs: it was written by `predict` or `report`. Give the folder "
                "of an experiment or of `cluster`."
            )

    def __contains__(self, name: str) -> bool:
        """Say whether the folder was written with this file."""
        return name in self._hashes

    @cached_property
    def manifest(self) -> Manifest:
        """Its manifest, with paths from the working directory."""
        import msgspec

        with self.reading(MANIFEST):
            manifest = msgspec.convert(upgrade.manifest(self), Manifest)
        return manifest.with_paths(lambda path: resolved(path, self.path))

    @cached_property
    def config(self) -> Config:
        """Its config, with paths from the working directory."""
        self.as_written(CONFIG)
        configs = Configs()
        return upgrade.flat_config(configs.experiment(str(self.path / CONFIG)), configs)

    @property
    def is_clustering(self) -> bool:
        """Whether `cluster` wrote it. If not, it is an experiment's."""
        return self.config.is_clustering

    def content(self, name: str) -> bytes:
        """Return a file, or refuse one that has changed since it was written."""
        with self.reading(name):
            return upgrade.content(self, name)

    def records(self, name: str) -> pd.DataFrame:
        """Return a CSV file's cells, as text."""
        with self.reading(name):
            return from_csv(self.content(name))

    def arrays(self, name: str) -> dict[str, Any]:
        """Return the arrays of an .npz file."""
        with self.reading(name), np.load(io.BytesIO(self.content(name))) as arrays:
            return dict(arrays)

    def as_written(self, name: str) -> bytes:
        """Return the very bytes that the manifest vouches for."""
        if self._manifest_has_changed:
            raise self._damaged(f"{MANIFEST} has changed since it was written")
        with self.reading(name):
            content = content_with_hash(self.path / name, self._hashes[name])
        if content is None:
            raise self._damaged(f"{name} has changed since it was written")
        return content

    def changes(self) -> list[str]:
        """Return a sentence for each file that is not as it was written."""
        changes = []
        if self._manifest_has_changed:
            changes.append(f"{MANIFEST} has changed since it was written.")
        present = {file.name for file in self.path.iterdir() if file.is_file()}
        for name, digest in self._hashes.items():
            if name not in present:
                changes.append(f"{name} is missing.")
            elif content_with_hash(self.path / name, digest) is None:
                changes.append(f"{name} has changed since it was written.")
        return changes

    def warn_of_changes(self) -> None:
        """Name the changed files that were not needed. One that was needed has been refused."""
        for change in self.changes():
            log.warning("in %s, %s It is not used here", self.path, change)

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Blame this file for whatever cannot be made sense of meanwhile."""
        import msgspec

        try:
            yield
        except InputError:
            raise
        except (*UNREADABLE, msgspec.ValidationError) as error:
            reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            raise self._damaged(f"cannot read {name} ({reason})") from error

    def _damaged(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} is damaged: {reason}. Restore the file from a copy, or make the folder "
            f"again with: kkexp experiment={self.path / CONFIG} out=NEW"
        )


def folder_of(file: Path) -> StoredFolder | None:
    """Return the folder that wrote this config or table, unless it or the manifest has changed."""
    if not file.with_name(MANIFEST).is_file():
        return None
    try:
        stored = StoredFolder(file.parent)
        if file.name not in stored:
            return None
        stored.as_written(file.name)
    except InputError:  # repeating its config is how a damaged folder is made again
        log.info("%s has changed since it was written, so its data is read anew", file.parent)
        return None
    return stored
