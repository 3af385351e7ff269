"""An output folder. Its manifest lists what kkexp wrote, and nothing else is ever replaced."""

import json
import logging
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from kkexp.errors import InputError
from kkexp.files import EARLIER, ignored_folder, sha256, write_whole

OUTPUTS = Path("outputs")
MANIFEST = "manifest.json"
DATE = "%Y-%m-%d_%H-%M-%S"

log = logging.getLogger("kkexp")


def _identity(manifest: Mapping[str, Any]) -> list[Any]:
    """Return what tells one experiment on some data from another."""
    files = [one["sha256"] for key in ("inputs", "code") for one in manifest.get(key, ())]
    what = manifest["files"].get("config.yaml") or manifest.get("command")
    return [what, manifest.get("data_hashes"), files]


def _new_folder(parent: Path, stem: str) -> Path:
    for attempt in count(1):
        with suppress(FileExistsError):
            (path := parent / (stem if attempt == 1 else f"{stem}_{attempt}")).mkdir()
            break
    return path


@dataclass
class Folder:
    """The folder `out`, or a new one under outputs/. Nothing is made until `write`."""

    out: Path | None
    stem: str = ""
    committed: bool = False  # whether it is one of `kkexp tables`, which alone may rewrite it

    @property
    def place(self) -> Path:
        """Where the folder is, or a place as deep as it will be: what stored paths start from."""
        return self.out or OUTPUTS / "new"

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"cannot write to out={self.out or OUTPUTS}: {reason}. Choose another out=."
        )

    def _manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads(((self.out or OUTPUTS) / MANIFEST).read_bytes())
            return manifest if "kkexp" in manifest["versions"] and "files" in manifest else {}
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def _ours(self) -> set[str]:
        """Return the files that are still as an earlier run wrote them."""
        if self.out is None or not (manifest := self._manifest()):
            return set()
        listed = [p for p in self.out.iterdir() if p.name in manifest["files"] and p.is_file()]
        same = [p.name for p in listed if sha256(p) == manifest["files"][p.name]]
        return {MANIFEST, *same}

    def check(self, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Refuse, before any work, a folder that cannot take these files."""
        target = (self.out or OUTPUTS).absolute()
        try:
            nearest = next(path for path in (target, *target.parents) if os.path.lexists(path))
            if not nearest.is_dir():
                raise self._refusal(f"{nearest} is not a folder")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise self._refusal(f"{nearest} is not writable")
            ours = self._ours()
            for file in map(Path.resolve, inputs):
                if file.parent == target.resolve() and file.name in {*names, *ours}:
                    raise self._refusal(f"that would replace the input file, {file.name}")
            if self.out is None or self.committed:
                return
            if self._manifest().get("committed"):
                raise self._refusal("it holds committed tables, which only `kkexp tables` rewrites")
            for name in (*names, MANIFEST):
                if name not in ours and os.path.lexists(self.out / name):
                    raise self._refusal(
                        f"it has a {name} that kkexp did not write there, or that has changed since"
                    )
        except OSError as error:
            raise self._refusal(str(error.strerror)) from error

    def _make(self) -> Path:
        if self.out is not None:
            if self.out.parent == OUTPUTS:
                ignored_folder(OUTPUTS)
            self.out.mkdir(parents=True, exist_ok=True)
            return self.out
        ignored_folder(OUTPUTS)
        return _new_folder(OUTPUTS, f"{time.strftime(DATE)}_{Path(self.stem).name}")

    def _keep_earlier(self, new: Mapping[str, Any]) -> None:
        """Copy the folder's result into a dated one, unless the `new` manifest repeats it."""
        if self.out is None or not (old := self._manifest()) or old.get("committed"):
            return
        if _identity(old) == _identity(new) and old["files"].keys() <= new["files"].keys():
            return
        kept = _new_folder(self.out, f"{EARLIER}{time.strftime(DATE)}")
        for file in self.out.iterdir():
            if file.name in (*old["files"], MANIFEST) and file.is_file():
                shutil.copy2(file, kept)
        log.info("%s held another result, which is kept whole in %s", self.out, kept)

    def write(self, files: Mapping[str, bytes], facts: Mapping[str, Any]) -> Path:
        """Write the files and a manifest, remove an earlier run's others, and return the folder."""
        self.check(files)
        listing = {name: sha256(content) for name, content in files.items()}
        manifest = {**facts, "committed": self.committed, "files": listing}
        text = json.dumps(manifest, indent=2) + "\n"
        try:
            stale = self._ours() - {*files, MANIFEST}
            self._keep_earlier(manifest)
            path = self._make()
            write_whole({path / n: c for n, c in {**files, MANIFEST: text.encode()}.items()})
            for name in stale:
                (path / name).unlink(missing_ok=True)
        except OSError as error:
            raise self._refusal(str(error.strerror)) from error
        return path
