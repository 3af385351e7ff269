"""Read one YAML file, and have Hydra follow its `defaults:` list.

To Hydra, `dataset` and `algorithm` are groups of files. To kkexp they are settings, whose values
may also be registered or defined inline. So Hydra sees each file through `_load`, and the option
`dataset/moons` as a config that says `dataset: moons`.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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

ENDINGS = (".yml", ".yaml")
GROUPS = ("dataset", "algorithm")

HYDRA_REMEDY = (
    "kkexp does not use Hydra's own settings. Remove them: write a sweep as a list, such as "
    "`h: [0.5, 1.0]`, and pass the folder as out=DIR and the number of workers as jobs=N."
)


def composed(path: Path, folders: list[Path]) -> DictConfig:
    """Return a config, unresolved. Its `defaults:` may name files beside it or in `folders`."""
    config = _load(path)
    if "defaults" not in config or "format" in config:
        return config  # without Hydra, which is slow to start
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
