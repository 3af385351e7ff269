"""Find YAML files, the user's before the shipped ones, and compose them with Hydra.

To Hydra, `dataset` and `algorithm` are groups of files. To kkexp they are settings, whose values
may also be registered or defined inline. So Hydra sees each file through `_load`, and the option
`dataset/moons` as a config that says `dataset: moons`.
"""

import logging
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import DictConfig, OmegaConf

from kkexp.config.settings import Settings
from kkexp.core.kinds import FLAG
from kkexp.errors import InputError, unknown
from kkexp.files import resolved, user_path

log = logging.getLogger("kkexp")

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parent
"""Where conf/ and experiments/ are: inside a wheel, or at the top of a checkout."""

PUBLISHED = ROOT / "experiments" / "published.csv"

CONFIG_FORMAT = 2
"""The `format:` of a stored config whose paths start at its folder. Any other stored one says 1."""

ENDINGS = (".yml", ".yaml")
GROUPS = ("dataset", "algorithm")

HYDRA_REMEDY = (
    "kkexp does not use Hydra's own settings. Remove them: write a sweep as a list, such as "
    "`h: [0.5, 1.0]`, and pass the folder as out=DIR and the number of workers as jobs=N."
)


@cache
def shipped_files(group: str) -> dict[str, Path]:
    """Return the file of defaults of each built-in dataset or algorithm."""
    return {file.stem: file for file in (ROOT / "conf" / group).glob("*.yaml")}


@dataclass(frozen=True)
class Config:
    """The composed file of an experiment or a clustering, with paths from the working directory."""

    name: str
    file: Path
    values: Settings

    @property
    def is_clustering(self) -> bool:
        """Whether it says `cluster: true`."""
        return bool(FLAG.check("cluster", self.values.get("cluster") or False))

    @property
    def is_stored(self) -> bool:
        """Whether kkexp wrote it."""
        return "format" in self.values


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

    def experiment(self, name: str) -> Config:
        """Return the config of this name, or of this YAML file."""
        is_path = name.endswith(ENDINGS)
        file = user_path(name) if is_path else self.files("experiment").get(name)
        if file is None:
            raise unknown("experiment", name, self.files("experiment"))
        values = self.read(file, "experiment")
        if values.get("format") not in (None, 1, CONFIG_FORMAT):
            raise InputError(
                f"in {file}: format {values['format']} is not known here. Upgrade kkexp."
            )
        if values.get("format") == CONFIG_FORMAT:
            values = with_paths(values, lambda path: resolved(path, file.parent))
        if is_path:
            name = str(values.get("name") or file.stem)
        return Config(name, file, values)

    def experiments(self, option: str | None, default: Iterable[str]) -> list[Config]:
        """Return the configs that the option experiment= names, or else the default ones."""
        if option is None:
            names = default
        elif option.endswith(ENDINGS):  # a path may hold a comma
            names = [option]
        else:
            names = dict.fromkeys(option.split(","))
        return [self.experiment(name) for name in names]


def with_paths(config: Settings, change: Callable[[str], str]) -> Settings:
    """Return a config with each path of a data file or an import changed."""
    path_key = "path" if config.get("function") == "file" else "dataset.path"
    result = {}
    for key, value in config.items():
        holds_paths = key in (path_key, "imports")
        if isinstance(value, dict):
            value = with_paths(value, change)
        elif holds_paths and isinstance(value, str):
            value = change(value)
        elif holds_paths and isinstance(value, list):
            value = [change(path) if isinstance(path, str) else path for path in value]
        result[key] = value
    return result


def to_yaml(config: Settings) -> str:
    """Write a config so that it reads back the same, even where its text holds `${`."""
    return OmegaConf.to_yaml(_map_texts(config, lambda text: text.replace("${", r"\${")))


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _compose(path: Path, folders: list[Path]) -> Any:
    """Return a file's values, with its `defaults:` followed and its interpolations resolved."""
    config: Any = _load(path)
    if "defaults" in config and "format" not in config:  # Hydra is slow to start
        config = _with_defaults(config, path, folders)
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


def _with_defaults(config: DictConfig, path: Path, folders: list[Path]) -> DictConfig:
    """Have Hydra follow a `defaults:` list, which may name files beside it or in `folders`."""
    Plugins.instance().register(_Folder)
    urls = [
        QuotedString(f"{_Folder.scheme()}://{folder}", Quote.single).with_quotes()
        for folder in (path.parent.resolve(), *folders)
    ]
    with TemporaryDirectory() as scratch, _hydra_in(scratch):
        OmegaConf.save(config, Path(scratch, f"{path.stem}.yaml"))
        return compose(f"{path.stem}.yaml", [f"hydra.searchpath=[{','.join(urls)}]"])


def _load(path: Path) -> DictConfig:
    """Read a file, with Hydra's ways to choose and adjust a dataset or an algorithm made ours."""
    config: Any = OmegaConf.to_container(OmegaConf.load(path))
    if not isinstance(config, dict):
        raise ValueError("it is a list, and must be lines of `key: value`")
    if "hydra" in config:
        raise ValueError(f"{path.name} has a `hydra:` block. {HYDRA_REMEDY}")
    for group in GROUPS:
        if isinstance(config.get(group), dict):
            config |= {f"{group}.{key}": value for key, value in config.pop(group).items()}
    if isinstance(config.get("defaults"), list):
        entries = [entry for written in config["defaults"] for entry in _entries_for(written)]
        config["defaults"] = sorted(entries, key=_is_override)  # Hydra wants those last
    return OmegaConf.create(config)


def _is_override(entry: Any) -> bool:
    return isinstance(entry, dict) and any(str(key).startswith("override ") for key in entry)


def _entries_for(entry: Any) -> list[Any]:
    """Turn `dataset: moons` or `override /dataset: moons` into the config `/dataset/moons`."""
    if not isinstance(entry, dict) or len(entry) != 1:
        return [entry]
    ((key, option),) = entry.items()
    group = re.sub(r"^((override|optional)\s+)*/?", "", str(key))
    if group.startswith("hydra/") and not group.endswith("logging"):
        raise ValueError(f"its defaults choose {group}. {HYDRA_REMEDY}")
    if group not in GROUPS:
        return [entry]
    if isinstance(option, list):
        raise ValueError(
            f"its defaults choose a list. To sweep, write `{group}: [...]` below them."
        )
    return [] if option is None else [f"/{group}/{option}"]


class _Folder(ConfigSource):
    """A folder on Hydra's search path. Unlike Hydra's own kind, it also reads .yml."""

    @staticmethod
    def scheme() -> str:
        return "kkexp"

    def _file(self, config_path: str) -> Path | None:
        files = [Path(self.path, config_path + ending) for ending in (*reversed(ENDINGS), "")]
        return next((file for file in files if file.suffix in ENDINGS and file.is_file()), None)

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, option = config_path.partition("/")
        if group in GROUPS and option:
            config = OmegaConf.create({group: option.removesuffix(".yaml")})
            header: dict[str, str | None] = {"package": "_global_"}
        else:
            file = self._file(config_path)
            assert file  # Hydra has asked `is_config`
            config = _load(file)
            header = self._get_header_dict(file.read_text(encoding="utf-8-sig"))
        return ConfigResult(self.provider, self.full_path(), config, header)

    def is_config(self, config_path: str) -> bool:
        group, _, option = config_path.partition("/")
        return bool(group in GROUPS and option) or self._file(config_path) is not None

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def available(self) -> bool:
        return True

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        files = Path(self.path, config_path).iterdir()
        return sorted(file.stem for file in files if file.suffix in ENDINGS)


@contextmanager
def _hydra_in(folder: str) -> Iterator[None]:
    """Start Hydra in `folder`, setting aside the Hydra of a program that calls us."""
    callers_hydra = GlobalHydra.instance().hydra  # there is no public way to get it back
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(folder, version_base="1.3"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        GlobalHydra.instance().hydra = callers_hydra
