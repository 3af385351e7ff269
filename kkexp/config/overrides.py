"""Read the `key=value` words of a command. Numbers, lists and ranges follow Hydra's grammar."""

import math
import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, Glob, QuotedString
from hydra.errors import HydraException

from kkexp.config import registered
from kkexp.config.settings import (
    LISTS,
    MAX_CELLS,
    OPTIONS,
    SETTINGS,
    Settings,
    checked,
    kind_of,
)
from kkexp.errors import InputError
from kkexp.files import user_path

ALIASES = {"hydra.run.dir": "out", "hydra.sweep.dir": "out"}
KNOWN = SETTINGS | OPTIONS

ESCAPE = re.compile(r"\\([,=])" if os.name == "nt" else r"\\([\\()\[\]{}:=, \t])")
"""Hydra's escapes outside quotes. On Windows most of them could be part of a path."""

LIST_ITEM = re.compile(rf"""\s*("[^"]*"|'[^']*'|(?:{ESCAPE.pattern}|[^,])+)""")
"""One item of a list: quoted, or up to the next comma that is not escaped."""


@dataclass(frozen=True)
class Overrides:
    """A command's overrides. `settings` decide the cells, and `options` what is done with them."""

    settings: Settings
    options: Settings
    typed: dict[str, str]  # each value as it was typed
    globs: dict[str, Glob] = field(default_factory=dict)  # left for runner/globs.py to match

    def words(self, keys: Container[str]) -> list[str]:
        """Return these keys' overrides as they were typed."""
        return [f"{key}={text}" for key, text in self.typed.items() if key in keys]

    def path(self, option: str) -> Path | None:
        """Return the file or folder that an option names."""
        return user_path(self.options[option]) if option in self.options else None

    def allow(self, command: str, *keys: str) -> None:
        """Refuse any override but these."""
        others = [key for key in self.typed if key not in keys]
        if others:
            advice = f" It takes {_named(keys)}." if keys else ""
            raise InputError(_no_effect(others, command) + advice)

    def forbid(self, command: str, *options: str) -> None:
        """Refuse the options that `command` would otherwise ignore."""
        given = [option for option in options if option in self.options]
        if given:
            raise InputError(_no_effect(given, command))


def _named(keys: Sequence[str]) -> str:
    return ", ".join(f"{key}=" for key in keys)


def _no_effect(keys: Sequence[str], command: str) -> str:
    if len(keys) == 1:
        return f"{_named(keys)} has no effect on `{command}`. Leave it out."
    return f"{_named(keys)} have no effect on `{command}`. Leave them out."


def parse(words: Sequence[str]) -> Overrides:
    """Read overrides. As in Hydra, the last of two with the same key wins.

    >>> parse(["h=0.5,1", "jobs=2"]).settings
    {'h': [0.5, 1.0]}
    """
    typed = dict(map(_key_and_text, words))
    values: Settings = {}
    globs = {}
    for key, text in typed.items():
        value = _read_value(key, text)
        if not isinstance(value, Glob):
            values[key] = value
        elif key in ("dataset", "algorithm"):
            globs[key] = value
        else:
            values[key] = _matching_names(key, text, value)
    values = checked(values, KNOWN)
    if "out" in values:
        values["out"] = _output_path(values["out"])
    settings = {key: value for key, value in values.items() if key not in OPTIONS}
    options = {key: value for key, value in values.items() if key in OPTIONS}
    return Overrides(settings, options, typed, globs)


def _key_and_text(word: str) -> tuple[str, str]:
    key, equals, text = str(word).rstrip("\r\n").partition("=")
    if not equals or key.startswith("~"):
        raise InputError(f"'{word}' is not an override. Write key=value, as in h=0.5,1.0.")
    key = key.lstrip("+")
    return ALIASES.get(key, key), text


def _read_value(key: str, text: str) -> Any:
    """Names and paths are read here, since Hydra's grammar refuses é, 数据, = and (."""
    if kind_of(key, KNOWN).verbatim:
        return _read_text(text)
    if key == "dataset.path":
        return _read_paths(text)
    if key in LISTS:
        return _read_names(text)
    return _read_with_hydra(key, text)


def _read_text(text: str) -> str:
    """Take what is in quotes as it stands, and otherwise resolve the escapes."""
    quote = text[:1]
    if quote in ("'", '"') and len(text) > 1 and text.find(quote, 1) == len(text) - 1:
        return text[1:-1]
    return ESCAPE.sub(r"\1", text)


def _read_names(text: str) -> tuple[str, ...] | None:
    """Read one list, with or without brackets. Quotes or a backslash protect a name's comma."""
    if text == "null":
        return None
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return tuple(_read_text(item[1].strip()) for item in LIST_ITEM.finditer(text))


def _read_paths(text: str) -> str | list[str]:
    """Read one path, or a sweep if its commas part the names of files."""
    if os.path.exists(text):
        return text
    parts = list(_read_names(text) or ())
    if len(parts) > 1 and any(os.path.isfile(part) for part in parts):
        return parts
    return _read_text(text)


def _matching_names(key: str, text: str, glob: Glob) -> list[str]:
    """Expand a glob of a setting whose values are names, the registered ones included."""
    names = list(kind_of(key, KNOWN).names)
    if not names:
        raise InputError(f"{key}={text} has no names to match. Write a list of values.")
    if key in registered.GROUPS:
        names += registered.names(key)
    matches: list[str] = glob.filter(names)
    if not matches:
        raise InputError(f"{key}={text} matches nothing. Choose from: {', '.join(names)}.")
    return matches


def _output_path(text: str) -> str:
    """Resolve the two interpolations that Hydra's users put in an output path."""
    now = datetime.now()

    def resolve(match: re.Match[str]) -> str:
        inside, closing_brace = match.groups()
        name, _, argument = (part.strip() for part in inside.partition(":"))
        if closing_brace and name == "now" and argument and "${" not in argument:
            return now.strftime(_read_text(argument))
        if closing_brace and (name, argument) == ("hydra", "runtime.cwd"):
            return os.getcwd()
        raise InputError(
            f"cannot resolve {match[0]} in the output path {text}. Only ${{now:%H-%M-%S}} and "
            "${hydra:runtime.cwd} are resolved there: write the rest out."
        )

    return re.sub(r"\$\{([^}]*)(\}?)", resolve, text)


def _exact_range(
    start: int | float, stop: int | float | None = None, step: int | float = 1
) -> ChoiceSweep:
    """Stand in for Hydra's range, which can include its stop, and changes values when reversed."""
    if stop is None:
        start, stop = 0, start
    first, end, stride = (Decimal(repr(number)) for number in (start, stop, step))
    if not stride or (end - first) / stride > MAX_CELLS:
        raise InputError(f"makes more than {MAX_CELLS:,} cells. Use a larger step.")
    count = math.ceil((end - first) / stride)
    is_whole = all(isinstance(number, int) for number in (start, stop, step))
    convert = int if is_whole else float
    return ChoiceSweep(list=[convert(first + place * stride) for place in range(count)])


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    functions.functions["range"] = _exact_range  # Hydra has no public way to replace a function
    return OverridesParser(functions)


def _read_with_hydra(key: str, text: str) -> Any:
    """Return a value, a list of values to sweep, or a `Glob`."""
    try:
        override = _parser().parse_override(f"value={text}")
    except (HydraException, ValueError, OverflowError) as error:
        cause: BaseException = error
        while cause.__cause__:  # Hydra wraps what a function raises
            cause = cause.__cause__
        if isinstance(cause, InputError):
            raise InputError(f"{key}={text} {cause}") from error
        if text.isascii():
            raise InputError(
                f"cannot read {key}={text}. Write one value, a list such as 1,2,3, "
                "or range(start,stop,step)."
            ) from error
        names = list(_read_names(text) or ())
        return names[0] if len(names) == 1 else names
    value: Any = override.value()
    if isinstance(value, Glob):
        return value
    if isinstance(value, ChoiceSweep):
        return _without_quotes(list(value.list))
    if override.is_sweep_override():
        raise InputError(f"{key}={text} has no list of values. Write a list or a range().")
    return value


def _without_quotes(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_quotes(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_quotes(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
