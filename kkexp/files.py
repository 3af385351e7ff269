"""Write files so that each appears whole or not at all."""

import os
from collections.abc import Mapping
from pathlib import Path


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
