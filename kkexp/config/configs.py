"""Find YAML files, the user's before the shipped ones, and compose them with Hydra."""

import logging
import re
import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import OmegaConf

from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.files import user_path

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent
"""Where conf/ and experiments/ are: inside a wheel, or at the top of a checkout."""

ENDINGS = (".yml", ".yaml")
PUBLISHED = ROOT / "experiments" / "published.csv"


def shipped_file(group: str, name: str) -> Path | None:
    """Return the defaults of a built-in dataset or algorithm, or None for any other name."""
    return {file.stem: file for file in (ROOT / "conf" / group).glob("*.yaml")}.get(name)


@contextmanager
def _hydra(folder: Path) -> Iterator[None]:
    """Start Hydra in `folder`, setting aside the Hydra of a program that calls us."""
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(folder), version_base="1.3"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        GlobalHydra.instance().hydra = outer


class Configs:
    """The experiments, datasets and algorithms that have a YAML file."""

    def __init__(self, user_folders: Sequence[str | Path] = ()) -> None:
        self.user_folders = [user_path(folder).resolve() for folder in user_folders]
        for folder in self.user_folders:
            if not folder.is_dir():
                raise InputError(f"--config-dir {folder} is not a folder. Check the path.")
        self._read: dict[Path, Settings] = {}

    def folders(self, group: str) -> list[Path]:
        """Return where to look for an experiment, dataset or algorithm, in order."""
        places = [group, f"{group}s", "."] if group == "experiment" else [group, f"{group}s"]
        shipped = ROOT / "experiments" if group == "experiment" else ROOT / "conf" / group
        folders = [folder / place for folder in self.user_folders for place in places]
        return [folder for folder in (*folders, shipped) if folder.is_dir()]

    def files(self, group: str) -> dict[str, Path]:
        """Return the file for each name."""
        files = [
            f for d in reversed(self.folders(group)) for end in ENDINGS for f in d.glob(f"*{end}")
        ]
        return dict(sorted({file.stem: file for file in files}.items()))

    def read(self, path: Path, group: str | None = None) -> Settings:
        """Compose a file. Its `defaults:` list may name any other file of its group."""
        if path not in self._read:
            self._read[path] = self._compose(path, self.folders(group) if group else [])
        return deepcopy(self._read[path])

    @staticmethod
    def _compose(path: Path, folders: list[Path]) -> Any:
        try:
            config: Any = OmegaConf.load(path)
            if not OmegaConf.is_dict(config):
                raise ValueError("it is a list, and must be lines of `key: value`")
            if "defaults" in config and "format" not in config:
                config = _with_defaults(path, folders)  # starting Hydra costs 0.1 s
            as_written: Any = OmegaConf.to_container(config)
            if "format" in config:  # a stored config is plain data
                return _with_texts(as_written, lambda text: text.replace(r"\${", "${"))
            for name in dict.fromkeys(
                re.findall(r"(?<!\\)\$\{\s*oc\.env\s*:\W*(\w+)", str(as_written))
            ):
                logging.getLogger("kkexp").info("%s reads the environment variable %s", path, name)
            for key, value in as_written.items():  # a dotted key is flat here, so a cell follows it
                if re.fullmatch(r"\$\{(dataset|algorithm)\.\w+\}", str(value)):
                    config[key] = f"\\{value}"
            return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        except Exception as error:  # YAML, OmegaConf and Hydra share no base class
            reason = " ".join(str(error).split("Config search path")[0].split())
            raise InputError(f"cannot read {path}: {reason}") from error


def _with_defaults(path: Path, folders: list[Path]) -> Any:
    """Compose a file with Hydra, which reads no .yml and so is given copies named .yaml."""
    with TemporaryDirectory() as scratch:
        places = []
        for number, folder in enumerate([path.parent.resolve(), *folders]):
            places += [folder, copies := Path(scratch, str(number))]
            copies.mkdir()
            for file in folder.glob("*.yml"):
                shutil.copyfile(file, copies / f"{file.stem}.yaml")
        first = places.pop(0 if path.suffix == ".yaml" else 1)  # it must hold the file itself
        found = [QuotedString(f"file://{place}", Quote.single).with_quotes() for place in places]
        with _hydra(first):
            return compose(f"{path.stem}.yaml", [f"hydra.searchpath=[{','.join(found)}]"])


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def to_yaml(config: Settings) -> str:
    """Write a config so that it reads back the same, even where its text holds `${`."""
    return OmegaConf.to_yaml(_with_texts(config, lambda text: text.replace("${", r"\${")))
