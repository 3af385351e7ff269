"""manifest.json: what made a folder, and the hash of each of its files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kkexp.files import sha256

MANIFEST = "manifest.json"

UNFINISHED = ".unfinished.json"
"""Lies in a folder only while its files are being replaced, and has the hashes of the new ones."""

OWN_HASH = "sha256"
"""The key of the manifest's hash of all its other keys."""

BINARY_ENDINGS = (".npz", ".npy", ".png", ".pdf", ".xlsx", ".mat", ".parquet")
"""git changes the line ends of any other file."""


def with_unix_line_ends(name: str, content: bytes) -> bytes:
    """Undo what git does to a text file on Windows."""
    if name.lower().endswith(BINARY_ENDINGS):
        return content
    return content.replace(b"\r\n", b"\n")


def as_written(file: Path, digest: str) -> bytes | None:
    """Return the content that has this hash, or None if more than the line ends have changed."""
    content = file.read_bytes()
    for version in (content, with_unix_line_ends(file.name, content)):
        if sha256(version) == digest:
            return version
    return None


def manifest_file(facts: Mapping[str, Any]) -> bytes:
    """Return the manifest of some facts, with a hash of them, so that an edit of it shows."""
    facts = {key: value for key, value in facts.items() if key != OWN_HASH}
    digest = sha256(json.dumps(facts).encode())
    return (json.dumps(facts | {OWN_HASH: digest}, indent=2) + "\n").encode()


def is_as_written(content: bytes) -> bool:
    """Say whether a manifest is unedited. Before format 3 it had no hash of its own to tell."""
    facts = json.loads(content)
    if facts["format"] < 3 and OWN_HASH not in facts:
        return True
    return manifest_file(facts) == with_unix_line_ends(MANIFEST, content)


def input_entry(file: Path) -> dict[str, str]:
    """Return what a manifest records of a data file."""
    content = file.read_bytes()
    entry = {"path": str(file), "sha256": sha256(content)}
    plain_content = with_unix_line_ends(file.name, content)
    if plain_content != content:
        entry["sha256_with_unix_line_ends"] = sha256(plain_content)
    return entry


def is_same_input(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    """Say whether two such entries are of the same content, line ends aside."""
    keys = ("sha256", "sha256_with_unix_line_ends")
    first_hashes = {first[key] for key in keys if key in first}
    return any(second.get(key) in first_hashes for key in keys)
