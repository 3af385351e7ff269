"""Opening an output folder. A file is handed out only if it is as its manifest recorded it."""

import io
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from kkexp.config.configs import Configs
from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.files import resolved
from kkexp.runner.experiment import Experiment, load
from kkexp.store.manifest import MANIFEST, UNFINISHED, as_written, is_as_written
from kkexp.store.provenance import FORMAT
from kkexp.store.records import from_csv

CONFIG = "config.yaml"

UNREADABLE = (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile, zlib.error)
"""What the libraries raise for a file that is not what its name says."""


def with_source_paths(provenance: Settings, change: Callable[[str], str]) -> Settings:
    """Return a provenance with the path of each data file and source file changed."""
    changed = dict(provenance)
    for key in ("inputs", "code"):
        if key in provenance:
            changed[key] = [file | {"path": change(file["path"])} for file in provenance[key]]
    return changed


class StoredFolder:
    """An output folder of any format up to this one. It loads no data, and no user's code."""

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
            content = (path / MANIFEST).read_bytes()
            manifest = json.loads(content)
            self._check_keys(manifest)
            self._manifest_is_as_written = is_as_written(content)
            self.format: int = manifest["format"]
            self.hashes: dict[str, str] = dict(manifest.pop("files"))
            self.provenance = with_source_paths(manifest, lambda way: resolved(way, path))
        if CONFIG not in self.hashes:
            raise InputError(
                f"{path} holds no runs: it was written by `predict` or `report`. Give the folder "
                "of an experiment or of `cluster`."
            )

    def _check_keys(self, manifest: Settings) -> None:
        if manifest["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"{self.path} has format {manifest['format']}, and this kkexp reads up to "
                f"{FORMAT}. Upgrade kkexp."
            )
        if missing_keys := {"versions", "blas", "command", "files"} - manifest.keys():
            raise KeyError(*missing_keys)

    def __contains__(self, name: str) -> bool:
        """Say whether the folder was written with this file."""
        return name in self.hashes

    def changes(self) -> dict[str, str]:
        """Return "missing" or "changed" for each file that is not as it was written."""
        changes = {}
        if not self._manifest_is_as_written:
            changes[MANIFEST] = "changed"
        present = {file.name for file in self.path.iterdir() if file.is_file()}
        for name, digest in self.hashes.items():
            if name not in present:
                changes[name] = "missing"
            elif as_written(self.path / name, digest) is None:
                changes[name] = "changed"
        return changes

    def content(self, name: str) -> bytes:
        """Return a file as it was written, or refuse one that has changed since."""
        if not self._manifest_is_as_written:
            raise self._damaged(f"{MANIFEST} has changed since it was written")
        with self.reading(name):
            content = as_written(self.path / name, self.hashes[name])
        if content is None:
            raise self._damaged(f"{name} has changed since it was written")
        return content

    def records(self, name: str) -> pd.DataFrame:
        """Return a CSV file's cells, as text."""
        with self.reading(name):
            return from_csv(self.content(name))

    def arrays(self, name: str) -> dict[str, Any]:
        """Return the arrays of an .npz file."""
        with self.reading(name), np.load(io.BytesIO(self.content(name))) as arrays:
            return dict(arrays)

    @cached_property
    def experiment(self) -> Experiment:
        """The experiment of its config."""
        self.content(CONFIG)
        return load(Configs(), str(self.path / CONFIG), {})

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Blame this file for whatever cannot be made sense of meanwhile."""
        try:
            yield
        except InputError:
            raise
        except UNREADABLE as error:
            reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            raise self._damaged(f"cannot read {name} ({reason})") from error

    def _damaged(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} is damaged: {reason}. Restore the file from a copy, or make the folder "
            f"again with: kkexp experiment={self.path / CONFIG} out=NEW"
        )
