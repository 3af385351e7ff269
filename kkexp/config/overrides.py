"""`key=value` words to checked settings, with Hydra's grammar for numbers, lists and ranges."""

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

from kkexp.config.settings import LISTS, MAX_CELLS, OPTIONS, SETTINGS, Settings, checked, kind_of
from kkexp.errors import InputError
from kkexp.files import user_path

ALIASES = {"hydra.run.dir": "out", "hydra.sweep.dir": "out"}


@dataclass(frozen=True)
class Overrides:
    """What was typed: `settings` shape the cells, and `options` do not."""

    settings: Settings
    options: Settings
    typed: dict[str, str]
    globs: dict[str, Glob] = field(
        default_factory=dict
    )  # of datasets or algorithms, still to match

    def words(self, keys: Container[str]) -> list[str]:
        """Return these keys' overrides as they were typed."""
        return [f"{key}={text}" for key, text in self.typed.items() if key in keys]

    def path(self, option: str) -> Path | None:
        """Return the file or folder that an option names."""
        return user_path(self.options[option]) if option in self.options else None

    def allow(self, command: str, *keys: str) -> None:
        """Refuse any override but these."""
        for key in (key for key in self.typed if key not in keys):
            only = f" It takes {', '.join(f'{key}=' for key in keys)}." if keys else ""
            raise InputError(f"{key}= has no effect on `{command}`. Leave it out.{only}")

    def forbid(self, command: str, *options: str) -> None:
        """Refuse the options that `command` would otherwise ignore."""
        for option in options:
            if option in self.options:
                raise InputError(f"{option}= has no effect on `{command}`. Leave it out.")


def parse(words: Sequence[str]) -> Overrides:
    """Read overrides. As in Hydra, the last of two with the same key wins."""
    values: Settings = {}
    known, typed = SETTINGS | OPTIONS, {}
    for word in words:
        key, equals, text = str(word).rstrip("\r\n").partition("=")
        if not equals or key.startswith("~"):
            raise InputError(f"'{word}' is not an override. Write key=value, as in h=0.5,1.0.")
        key = key.lstrip("+")
        key = ALIASES.get(key, key)
        kind = kind_of(key, known)
        typed[key] = text
        if kind.verbatim:
            values[key] = _unquoted(text)
        elif key == "dataset.path":
            values[key] = _paths(text)
        else:
            values[key] = _names(text) if key in LISTS else _value(key, text)
    globs = {key: values.pop(key) for key in list(values) if isinstance(values[key], Glob)}
    for key in [key for key in globs if key not in ("dataset", "algorithm")]:
        if not (names := kind_of(key, known).names):
            raise InputError(f"{key}={typed[key]} has no names to match. Write a list of values.")
        values[key] = globs.pop(key).filter(list(names))
    values = checked(values, known)
    if "out" in values:
        values["out"] = _output_path(values["out"])
    return Overrides(
        {key: value for key, value in values.items() if key not in OPTIONS},
        {key: value for key, value in values.items() if key in OPTIONS},
        typed,
        globs,
    )


def _output_path(text: str) -> str:
    """Resolve the two interpolations that Hydra's users put in an output path."""
    now = datetime.now()

    def resolve(found: re.Match[str]) -> str:
        name, _, argument = (part.strip() for part in found[1].partition(":"))
        if found[2] and name == "now" and argument and "${" not in argument:
            return now.strftime(_unquoted(argument))
        if found[2] and (name, argument) == ("hydra", "runtime.cwd"):
            return os.getcwd()
        raise InputError(
            f"cannot resolve {found[0]} in the output path {text}. Only ${{now:%H-%M-%S}} and "
            "${hydra:runtime.cwd} are resolved there: write the rest out."
        )

    return re.sub(r"\$\{([^}]*)(\}?)", resolve, text)


def _unquoted(text: str) -> str:
    quoted = (
        len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]
    )
    return text[1:-1] if quoted else text


def _names(text: str) -> Any:
    """Read one list, with or without brackets. Quotes protect a comma in a name."""
    if text == "null":
        return None
    text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    names = re.findall(r"""\s*("[^"]*"|'[^']*'|[^,]+)""", text)
    return tuple(_unquoted(name.strip()) for name in names)


def _paths(text: str) -> str | list[str]:
    """Read one path, or a sweep if its commas part the names of files."""
    parts = list(_names(text) or ())
    is_list = not os.path.exists(text) and len(parts) > 1 and any(map(os.path.isfile, parts))
    return parts if is_list else _unquoted(text)


def _range(
    start: int | float, stop: int | float | None = None, step: int | float = 1
) -> ChoiceSweep:
    """Stand in for Hydra's range, which can include its stop, and changes values when reversed."""
    given = (0, start, step) if stop is None else (start, stop, step)
    first, end, stride = (Decimal(repr(number)) for number in given)
    if not stride or not (count := math.ceil((end - first) / stride)) <= MAX_CELLS:
        raise InputError(f"makes more than {MAX_CELLS:,} cells. Use a larger step.")
    kind = int if all(isinstance(number, int) for number in given) else float
    return ChoiceSweep(list=[kind(first + place * stride) for place in range(count)])


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    functions.functions["range"] = _range
    return OverridesParser(functions)


def _value(key: str, text: str) -> Any:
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
        return text.split(",") if "," in text else text
    sweep: Any = override._value
    if isinstance(sweep, Glob):
        return sweep
    if override.is_choice_sweep() and hasattr(sweep, "list"):
        return _plain(list(sweep.list))
    if override.is_sweep_override():
        raise InputError(f"{key}={text} has no list of values. Write a list or a range().")
    return _plain(sweep)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
