"""Edits of a stored folder: plain ones, and ones that its hashes then vouch for."""

import json
from pathlib import Path

from kkexp.files import sha256
from kkexp.store.manifest import manifest_file


def replace(file, old, new, count=1):
    text = Path(file).read_text(encoding="utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new, count), encoding="utf-8")


def rehash(file):
    """Give a changed file a new hash, as if kkexp had written it so."""
    file = Path(file)
    manifest = json.loads(file.with_name("manifest.json").read_text())
    if file.name in manifest["files"]:
        manifest["files"][file.name] = sha256(file)
    file.with_name("manifest.json").write_bytes(manifest_file(manifest))


def forge(file, old, new, count=1):
    replace(file, old, new, count)
    rehash(file)
