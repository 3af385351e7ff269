"""Find YAML files, the user's before the shipped ones, and compose them with Hydra."""

import logging
import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from kkexp.config.composing import ENDINGS as ENDINGS
from kkexp.config.composing import composed
from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.files import user_path

log = logging.getLogger("kkexp")

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent
"""Where conf/ and experiments/ are: inside a wheel, or at the top of a checkout."""

PUBLISHED = ROOT / "experiments" / "published.csv"


@cache
def shipped_files(group: str) -> dict[str, Path]:
    """Return the file of defaults of each built-in dataset or algorithm."""
    return {file.stem: file for file in (ROOT / "conf" / group).glob("*.yaml")}


class Configs:
    """The experiments, datasets and algorithms that have a YAML file. Each of these is a group."""

    def __init__(self, user_folders: Sequence[str | Path] = ()) -> None:
        self.user_folders = [user_path(folder).resolve() for folder in user_folders]
        for folder in self.user_folders:
            if not folder.is_dir():
                raise InputError(f"--config-dir {folder} is not a folder. Check the path.")
        self._composed: dict[Path, Settings] = {}

    def folders(self, group: str) -> list[Path]:
        """Return where to look for a group's files. The first folder that has a name wins."""
        subfolders = [group, f"{group}s"]
        shipped = ROOT / "conf" / group
        if group == "experiment":
            subfolders.append(".")
            shipped = ROOT / "experiments"
        folders = [folder / name for folder in self.user_folders for name in subfolders]
        return [folder for folder in (*folders, shipped) if folder.is_dir()]

    def files(self, group: str) -> dict[str, Path]:
        """Return the file for each name, in alphabetical order."""
        files: dict[str, Path] = {}
        for folder in reversed(self.folders(group)):
            for ending in ENDINGS:
                files |= {file.stem: file for file in folder.glob(f"*{ending}")}
        return dict(sorted(files.items()))

    def read(self, path: Path, group: str | None = None) -> Settings:
        """Compose a file. Its `defaults:` list may name any other file of its group."""
        if path not in self._composed:
            folders = self.folders(group) if group else []
            try:
                self._composed[path] = _compose(path, folders)
            except Exception as error:  # YAML, OmegaConf and Hydra share no base class
                reason = " ".join(str(error).split("Config search path")[0].split())
                raise InputError(f"cannot read {path}: {reason}") from error
        return deepcopy(self._composed[path])


def _compose(path: Path, folders: list[Path]) -> Any:
    config: Any = composed(path, folders)
    as_written: Any = OmegaConf.to_container(config)
    if "format" in config:  # a stored config is plain data
        return _map_texts(as_written, lambda text: text.replace(r"\${", "${"))

    variables = re.findall(r"(?<!\\)\$\{\s*oc\.env\s*:\W*(\w+)", str(as_written))
    for name in dict.fromkeys(variables):
        log.info("%s reads the environment variable %s", path, name)
    for key, value in as_written.items():
        # OmegaConf would look for a nested key. Escaped, it is resolved later for each cell.
        if re.fullmatch(r"\$\{(dataset|algorithm|kernel)\.\w+\}", str(value)):
            config[key] = f"\\{value}"
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def to_yaml(config: Settings) -> str:
    """Write a config so that it reads back the same, even where its text holds `${`."""
    return OmegaConf.to_yaml(_map_texts(config, lambda text: text.replace("${", r"\${")))
