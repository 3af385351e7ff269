"""Paths, hashes, and files that appear whole or not at all."""

import hashlib
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kkexp.errors import InputError

EARLIER = "earlier-"
"""Starts the name of a result that a later one displaced. Its paths start at the folder above."""


def write_whole(files: Mapping[Path, bytes]) -> None:
    """Write every file under a temporary name, and only then give each its own."""
    drafts = {path: path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp") for path in files}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(files[path])
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def ignored_folder(folder: Path) -> None:
    """Make a folder that git ignores, whichever repository it is in."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        write_whole({folder / ".gitignore": b"*\n"})


def user_path(text: str | Path) -> Path:
    """Return the path that a user typed, with ~ for a home folder."""
    path = os.path.expanduser(text)
    if path.startswith("~") and not os.path.lexists(path):
        raise InputError(
            f"{text} starts with the home folder of an unknown user. Write ~/{path[1:]} for your "
            f"own, or ./{path} for a name that starts with ~."
        )
    return Path(path)


def relative(file: str | Path, folder: Path) -> str:
    """Return a file's path from a folder, starting with a dot, as `resolved` reads it."""
    try:
        path = os.path.relpath(file, folder)
        if os.path.realpath(folder / path) != os.path.realpath(file):  # a link lies between them
            path = os.path.relpath(os.path.realpath(file), os.path.realpath(folder))
    except ValueError:  # Windows has no relative path from one drive to another
        return os.path.abspath(file)
    path = Path(path).as_posix()
    return path if path.startswith("../") else f"./{path}"


def resolved(stored_path: str, folder: Path) -> str:
    """Return the path, from the working directory, that `relative` gave for this folder."""
    if not stored_path.startswith(("./", "../")):
        return stored_path
    start = folder.resolve()
    if start.name.startswith(EARLIER) and not (start / stored_path).exists():
        start = start.parent
    path = os.path.normpath(start / stored_path)
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path


def sha256(content: bytes | Path) -> str:
    """Return the hash of some bytes, or of a file."""
    if isinstance(content, Path):
        content = content.read_bytes()
    return hashlib.sha256(content).hexdigest()


def npz(arrays: Mapping[str, Any], *, compressed: bool = True) -> bytes:
    """Return arrays as an .npz file."""
    file = io.BytesIO()
    save = np.savez_compressed if compressed else np.savez
    save(file, **arrays)
    return file.getvalue()
