"""How an experiment's data files were read: kept in its manifest, and followed when it is repeated.

The reader guesses which columns are features, and a later release may guess better. A stored
folder must still get the data that it had.
"""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path

from kkexp.config.overrides import Overrides
from kkexp.config.settings import READING, Settings, without
from kkexp.data.read.reading import Fact
from kkexp.errors import InputError
from kkexp.runner.datasets import RecordedFile
from kkexp.store.manifest import MANIFEST, input_entry, is_same_input
from kkexp.store.stored import CONFIG, StoredFolder

log = logging.getLogger("kkexp")

FIRST_FORMAT_WITH_READINGS = 3
"""Earlier folders recorded no reading. They were all read by version 1 of the reader's rules."""

UNUSED_FACTS = ("row_names",)
"""An experiment names no rows, so a repeat must not depend on these columns."""


def with_readings(provenance: Settings, readings: Mapping[Path, dict[str, Fact]]) -> Settings:
    """Return a provenance in which each data file has the facts of its readings."""
    inputs = []
    for file in provenance["inputs"]:
        by_options = readings[Path(file["path"])]
        kept = {options: without(facts, UNUSED_FACTS) for options, facts in by_options.items()}
        inputs.append(file | {"readings": kept})
    return provenance | {"inputs": inputs}


def recorded_files(
    config: Path, files: Collection[Path], overrides: Overrides
) -> dict[Path, RecordedFile]:
    """If this is a stored folder's own config, return how that folder read each of the files."""
    stored = _folder_of(config) if files else None
    if stored is None:
        return {}
    is_read_otherwise = any(key in overrides.settings for key in (*READING, "features"))
    recorded = {}
    for file in files:
        entry = _entry_of(stored, file)
        if entry is None:
            continue
        if stored.format >= FIRST_FORMAT_WITH_READINGS:
            recorded[file] = RecordedFile(entry.get("readings", {}))
        elif not is_read_otherwise:
            log.info("%s is read by the rules of the release that wrote %s", file, stored.path)
            recorded[file] = RecordedFile(version=1)
    return recorded


def _folder_of(config: Path) -> StoredFolder | None:
    """Return the folder that stored this config, unless the config or the manifest has changed."""
    if config.name != CONFIG or not config.with_name(MANIFEST).is_file():
        return None
    try:
        stored = StoredFolder(config.parent)
        stored.content(CONFIG)
    except InputError:  # repeating its config is how a damaged folder is made again
        log.info("%s has changed since it was written, so its data is read anew", config.parent)
        return None
    return stored


def _entry_of(stored: StoredFolder, file: Path) -> Settings | None:
    """Return the manifest's entry of a file that has the same path, or else the same content."""
    if "inputs" not in stored.provenance:  # format 1 lists no files, so any may be its own
        return {}
    if not file.is_file():
        return None
    entries: list[Settings] = stored.provenance["inputs"]
    for entry in entries:
        if Path(entry["path"]).resolve() == file.resolve():
            return entry
    today = input_entry(file)
    return next((entry for entry in entries if is_same_input(entry, today)), None)
