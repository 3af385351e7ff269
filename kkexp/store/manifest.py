"""manifest.json: what made a folder, and the hash of each of its files."""

import json
import platform
import subprocess
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions
from pathlib import Path
from typing import Any, Self

import numpy as np

from kkexp import __version__
from kkexp.config.code_hash import code_hash
from kkexp.config.configs import ROOT
from kkexp.config.registry import imported_by, user_files
from kkexp.config.settings import Settings
from kkexp.files import sha256

FORMAT = 4
"""The version of output folders. store/upgrade.py turns each earlier one into this one."""

MANIFEST = "manifest.json"
CONFIG = "config.yaml"

UNFINISHED = ".unfinished.json"
"""Lies in a folder only while its files are being replaced, and has the hashes of the new ones."""

OWN_HASH = "sha256"
"""The key of the manifest's hash of all its other keys."""

BINARY_ENDINGS = (".npz", ".npy", ".png", ".pdf", ".xlsx", ".mat", ".parquet")
"""git changes the line ends of any other file."""

PACKAGES = ("numpy", "pandas", "hydra-core", "scipy", "scikit-learn")
"""The libraries whose versions can move a number."""

Json = dict[str, Any]
"""A JSON object as a file has it, before it is given its type."""


@dataclass(frozen=True)
class Input:
    """A data file. An experiment's has each `Reading` of it, under the settings that gave it."""

    path: str
    sha256: str
    sha256_with_unix_line_ends: str | None = None
    readings: dict[str, Json] = field(default_factory=dict)

    @classmethod
    def of(cls, file: Path) -> Self:
        """Hash a file as it is now."""
        content = file.read_bytes()
        plain_content = with_unix_line_ends(file.name, content)
        if plain_content == content:
            return cls(str(file), sha256(content))
        return cls(str(file), sha256(content), sha256(plain_content))

    def has_same_content(self, other: "Input") -> bool:
        """Say whether two files are the same, line ends aside."""
        hashes = {self.sha256, self.sha256_with_unix_line_ends} - {None}
        return other.sha256 in hashes or other.sha256_with_unix_line_ends in hashes


@dataclass(frozen=True)
class SourceFile:
    """A file of the user's own code."""

    module: str
    path: str
    sha256: str

    @classmethod
    def of(cls, module: str, file: Path) -> Self:
        """Hash a source file as it is now, whichever line ends a clone gave it."""
        return cls(module, str(file), sha256(with_unix_line_ends(file.name, file.read_bytes())))


@dataclass(frozen=True)
class DataHash:
    """The hash of a dataset's prepared points and its classes."""

    dataset: str
    sha256: str


@dataclass(frozen=True)
class StoredCell:
    """What runs.csv cannot hold of an experiment's cell. The fields are those of `CellResult`."""

    settings: Settings
    cases: tuple[str, ...]
    n_points: int
    n_classes: int
    data_digest: str
    error: str | None = None
    proof: Json | None = None
    from_cache: bool = False
    kernel_sketch: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What made a result. Its paths start at the working directory, and in its file at the folder.

    Attributes
    ----------
    shown_by, repeated_by : str, optional
        The command that copied the result from another folder. The rest is of what first made it.
    rule_is_withdrawn : bool
        Whether a clustering was chosen by a rule that kkexp no longer has. Its model can still be
        verified, but its choice cannot be made again.
    committed : bool
        Whether the folder is one of `kkexp tables`.
    files : dict
        The hash of each of the folder's other files.
    """

    format: int = FORMAT
    versions: dict[str, str]
    blas: str
    machine: str
    commit: str | None
    dirty: bool | None
    code_hash: str | None = None
    command: str
    inputs: tuple[Input, ...] = ()
    code: tuple[SourceFile, ...] = ()
    data_hashes: tuple[DataHash, ...] = ()
    cells: tuple[StoredCell, ...] = ()
    shown_by: str | None = None
    repeated_by: str | None = None
    rule_is_withdrawn: bool = False
    committed: bool = False
    files: dict[str, str] = field(default_factory=dict)

    def input_for(self, file: Path) -> Input | None:
        """Return the data file that has this one's path, or else its content."""
        for known in self.inputs:
            if Path(known.path).resolve() == file.resolve():
                return known
        if not file.is_file():
            return None
        now = Input.of(file)
        return next((known for known in self.inputs if known.has_same_content(now)), None)

    def with_paths(self, change: Callable[[str], str]) -> Self:
        """Return the manifest with the path of each data file and source file changed."""
        inputs = tuple(replace(file, path=change(file.path)) for file in self.inputs)
        code = tuple(replace(file, path=change(file.path)) for file in self.code)
        return replace(self, inputs=inputs, code=code)


def new_manifest(
    command: str, inputs: Iterable[Path] = (), *, registered: bool = False
) -> Manifest:
    """Record a command, its data files and this installation, and any `registered` code."""
    source_files = user_files() if registered else {}
    blas = np.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
    commit, is_dirty = _commit()
    return Manifest(
        versions=_versions() | _versions_imported_by(source_files.values()),
        blas=f"{blas.get('name')} {blas.get('version')}",
        machine=f"{platform.system()} {platform.machine()}",
        commit=commit,
        dirty=is_dirty,
        code_hash=code_hash(),
        command=command,
        inputs=tuple(Input.of(file) for file in sorted(inputs)),
        code=tuple(SourceFile.of(module, file) for module, file in source_files.items()),
    )


@cache
def _versions() -> dict[str, str]:
    versions = {"kkexp": __version__, "python": platform.python_version()}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = distribution(name).version
    return versions


def _versions_imported_by(files: Iterable[Path]) -> dict[str, str]:
    """Return the version of each installed package that the user's files import."""
    versions = {}
    for module in sorted({module for file in files for module in imported_by(file)} - {"kkexp"}):
        for package in _installed_packages().get(module, ()):
            versions[package] = distribution(package).version
    return versions


@cache
def _installed_packages() -> Mapping[str, list[str]]:
    """Return the packages that hold each top-level module. Finding them takes seconds."""
    return packages_distributions()


@cache
def _commit() -> tuple[str | None, bool | None]:
    """Return kkexp's commit, of its checkout or of its git URL, and whether it has been edited."""
    try:
        if not (ROOT / ".git").exists():
            origin = json.loads(distribution("kkexp").read_text("direct_url.json") or "{}")
            return origin["vcs_info"]["commit_id"], False
        command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch"]
        status = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    except (OSError, subprocess.SubprocessError, KeyError, PackageNotFoundError):
        return None, None
    lines = status.stdout.splitlines()
    return lines[0].split()[-1].decode(), any(not line.startswith(b"#") for line in lines)


def manifest_file(facts: Json) -> bytes:
    """Return manifest.json, with a hash of its facts, so that an edit of it shows."""
    facts = {key: value for key, value in facts.items() if key != OWN_HASH}
    digest = sha256(json.dumps(facts).encode())
    return (json.dumps(facts | {OWN_HASH: digest}, indent=2) + "\n").encode()


def with_unix_line_ends(name: str, content: bytes) -> bytes:
    """Undo what git does to a text file on Windows."""
    if name.lower().endswith(BINARY_ENDINGS):
        return content
    return content.replace(b"\r\n", b"\n")


def content_with_hash(file: Path, digest: str) -> bytes | None:
    """Return the content that has this hash, or None if more than the line ends have changed."""
    content = file.read_bytes()
    for version in (content, with_unix_line_ends(file.name, content)):
        if sha256(version) == digest:
            return version
    return None
