"""Writing an output folder. A file that kkexp did not write, or that has changed, is never lost."""

import errno
import json
import logging
import os
import re
import shutil
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from kkexp.errors import DiskFullError, InputError
from kkexp.files import EARLIER, ignored_folder, relative, sha256, write_whole
from kkexp.store.manifest import (
    CONFIG,
    MANIFEST,
    UNFINISHED,
    Input,
    Json,
    Manifest,
    content_with_hash,
    manifest_file,
)

OUTPUTS = Path("outputs")
DATE = "%Y-%m-%d_%H-%M-%S"
STORED_CONFIG_START = re.compile(rb"format: \d+\s+name: .+\s+description: ")
log = logging.getLogger("kkexp")


@dataclass
class Folder:
    """The folder `out`, or else a new one under outputs/. Nothing is made until `write`."""

    out: Path | None
    stem: str = ""  # of a new folder's name
    committed: bool = False  # whether it is one of `kkexp tables`, which alone may rewrite it

    @property
    def place(self) -> Path:
        """Where the folder is, or a place as deep as it will be: what stored paths start from."""
        return self.out or OUTPUTS / "new"

    def check(self, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Refuse, before any work, a folder that cannot take these files."""
        try:
            self._check_writable()
            if self.out is not None:
                _check_replaceable(self.out, list(names), inputs, committed=self.committed)
        except OSError as error:
            raise _refusal(self.out or OUTPUTS, str(error.strerror)) from error

    def write(self, files: Mapping[str, bytes], manifest: Manifest) -> Path:
        """Write the files and a manifest, remove an earlier run's others, and return the folder."""
        self.check(files)
        hashes = {name: sha256(content) for name, content in files.items()}
        manifest = replace(manifest, committed=self.committed, files=hashes)
        manifest = manifest.with_paths(lambda path: relative(path, self.place))
        facts = json.loads(json.dumps(manifest, default=vars))  # to compare with those on the disk
        try:
            path = self._make()
            _keep_earlier_files(path, facts)
        except OSError as error:
            raise _refusal(self.out or OUTPUTS, str(error.strerror)) from error
        try:
            _replace_files(path, files, facts)
        except OSError as error:
            raise _half_written(path, error) from error
        return path

    def _check_writable(self) -> None:
        target = (self.out or OUTPUTS).absolute()
        nearest = next(path for path in (target, *target.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise _refusal(self.out or OUTPUTS, f"{nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise _refusal(self.out or OUTPUTS, f"{nearest} is not writable")

    def _make(self) -> Path:
        if self.out is None or self.out.parent == OUTPUTS:
            ignored_folder(OUTPUTS)
        if self.out is None:
            return _new_folder(OUTPUTS, f"{time.strftime(DATE)}_{Path(self.stem).name}")
        self.out.mkdir(parents=True, exist_ok=True)
        return self.out


def _refusal(path: Path, reason: str) -> InputError:
    return InputError(f"cannot write to out={path}: {reason}. Choose another out=.")


def _half_written(path: Path, error: OSError) -> InputError:
    failure = f"cannot write {error.filename2 or error.filename or path}: {error.strerror}."
    again = "and run the same command again, which mends the folder."
    if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
        return DiskFullError(f"{failure} Make room on the disk, {again}")
    return InputError(f"{failure} Close any program that holds it open, {again}")


def _new_folder(parent: Path, stem: str) -> Path:
    """Make a folder of this name, or with a number after it if the name is taken."""
    path, number = parent / stem, 1
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            number += 1
            path = parent / f"{stem}_{number}"
        else:
            return path


def _manifest_in(path: Path) -> Json:
    """Return a folder's manifest, or nothing if it has none that kkexp wrote."""
    try:
        manifest: Json = json.loads((path / MANIFEST).read_bytes())
        is_ours = "kkexp" in manifest["versions"] and isinstance(manifest["files"], dict)
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return manifest if is_ours else {}


def _unfinished_in(path: Path) -> list[Json]:
    """Return the manifests of the writes into a folder that stopped half way."""
    try:
        manifests: list[Json] = json.loads((path / UNFINISHED).read_bytes())
    except (OSError, ValueError):
        return []
    return manifests


def _our_files(path: Path) -> set[str]:
    """Name the files that are still as kkexp wrote them, be that write finished or not."""
    names = set()
    manifests = _unfinished_in(path)
    if finished := _manifest_in(path):
        names.add(MANIFEST)
        manifests.append(finished)
    for manifest in manifests:
        for file in path.iterdir():
            digest = manifest["files"].get(file.name)
            if digest and file.is_file() and content_with_hash(file, digest) is not None:
                names.add(file.name)
    return names


def _has_stored_config(path: Path) -> bool:
    """Say whether a folder has a config.yaml that starts as each one that kkexp stores does."""
    config = path / CONFIG
    return config.is_file() and bool(STORED_CONFIG_START.match(config.read_bytes()))


def _check_replaceable(
    path: Path, names: list[str], inputs: Iterable[Path], *, committed: bool
) -> None:
    """Refuse to replace an input, a committed table, or a file that is the user's."""
    our_files = _our_files(path)
    for file in inputs:
        is_inside = file.resolve().parent == path.resolve()
        if is_inside and file.resolve().name in {*names, *our_files}:
            raise _refusal(path, f"that would replace the input file, {file.name}")
    if committed and _has_stored_config(path):
        return  # git brings no manifest, so `write` keeps a copy of any file that differs
    if not committed and _manifest_in(path).get("committed"):
        raise _refusal(path, "it holds committed tables, which only `kkexp tables` rewrites")
    for name in (*names, MANIFEST):
        if name not in our_files and os.path.lexists(path / name):
            raise _refusal(
                path, f"it has a {name} that kkexp did not write there, or that has changed since"
            )


def _is_repeat(old: Json, new: Json) -> bool:
    """Say whether the new result is of the same config, data and code, and loses no file."""
    if CONFIG in old["files"]:
        is_same_work = old["files"][CONFIG] == new["files"].get(CONFIG)
    else:
        is_same_work = old.get("command") == new.get("command")
    old_sources, new_sources = _sources(old), _sources(new)
    return (
        is_same_work
        and all(old.get(key) == new[key] for key in ("format", "rule_is_withdrawn", "data_hashes"))
        and len(old_sources) == len(new_sources)
        and all(map(Input.has_same_content, old_sources, new_sources))
        and old["files"].keys() <= new["files"].keys()
    )


def _sources(manifest: Json) -> list[Input]:
    """Return the data files and the user's source files that a manifest lists."""
    files = [*manifest.get("inputs", ()), *manifest.get("code", ())]
    return [
        Input(file["path"], file["sha256"], file.get("sha256_with_unix_line_ends"))
        for file in files
    ]


def _displaced_result(path: Path, new: Json) -> set[str]:
    """Name the files of the folder's result, unless the new result repeats it."""
    old = _manifest_in(path)
    if not old or old.get("committed") or _is_repeat(old, new):
        return set()
    if any(_is_repeat(attempt, new) for attempt in _unfinished_in(path)):
        return set()  # that attempt kept it, while it was still whole
    return {*old["files"], MANIFEST}


def _displaced_edits(path: Path, new: Json) -> set[str]:
    """Name the files that the new result would change, and that no manifest shows to be ours."""
    our_files = _our_files(path)
    names = set()
    for name, digest in {**new["files"], MANIFEST: ""}.items():
        file = path / name
        if name not in our_files and file.is_file() and content_with_hash(file, digest) is None:
            names.add(name)
    return names


def _keep_earlier_files(path: Path, new: Json) -> None:
    """Copy into a dated folder whatever would be lost to the new result."""
    result, edits = _displaced_result(path, new), _displaced_edits(path, new)
    if not result and not edits:
        return
    kept = _new_folder(path, f"{EARLIER}{time.strftime(DATE)}")
    for file in path.iterdir():
        if file.name in result | edits and file.is_file():
            shutil.copy2(file, kept)
    if result:
        log.info("%s held another result, which is kept whole in %s", path, kept)
    else:
        log.info("%s held another %s, now kept in %s", path, ", ".join(sorted(edits)), kept)


def _replace_files(path: Path, files: Mapping[str, bytes], manifest: Json) -> None:
    """Replace a folder's result, so that a rerun can mend it wherever this stops."""
    stale_names = _our_files(path) - {*files, MANIFEST}
    attempts = [*_unfinished_in(path), manifest]
    write_whole({path / UNFINISHED: json.dumps(attempts).encode()})
    write_whole({path / name: content for name, content in files.items()})
    for name in stale_names:
        (path / name).unlink(missing_ok=True)
    write_whole({path / MANIFEST: manifest_file(manifest)})
    (path / UNFINISHED).unlink(missing_ok=True)
