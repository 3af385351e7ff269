"""A command's overrides, from `key=value` words or from Python's keywords.

In a word, numbers, lists and ranges follow Hydra's grammar.
"""

import math
import os
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, Glob, Quote, QuotedString
from hydra.errors import HydraException

from kkexp.config import registry
from kkexp.config.settings import (
    LISTS,
    MAX_CELLS,
    OPTIONS,
    SETTINGS,
    Settings,
    checked,
    kind_of,
)
from kkexp.core.kinds import show
from kkexp.errors import InputError
from kkexp.files import user_path

ALIASES = {"hydra.run.dir": "out", "hydra.sweep.dir": "out"}
KNOWN = SETTINGS | OPTIONS

ESCAPE = re.compile(r"\\([,=])" if os.name == "nt" else r"\\([\\()\[\]{}:=, \t])")
"""Hydra's escapes outside quotes. On Windows most of them could be part of a path."""

LIST_ITEM = re.compile(rf"""\s*("[^"]*"|'[^']*'|(?:{ESCAPE.pattern}|[^,])+)""")
"""One item of a list: quoted, or up to the next comma that is not escaped."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to do with the cells. `settings.OPTIONS` has their ranges, and None is "not given"."""

    experiment: str | None = None
    out: Path | None = None
    published: Path | None = None
    columns: tuple[str, ...] = ()
    figures: bool | tuple[str, ...] = False
    report: bool | None = None
    lang: str | None = None
    score: str | tuple[str, ...] | None = None
    pivot: str | None = None
    pool: tuple[str, ...] | None = None
    best: tuple[str, ...] | None = None
    jobs: int | None = None
    scheduler: str | None = None
    memory: float | None = None
    cache: bool | Literal["built-in only"] | None = None
    prove: bool | None = None
    prove_steps: int | None = None
    prove_gap: float | None = None

    @property
    def figure_kinds(self) -> tuple[str, ...]:
        """The kinds that figures= names; none if it is true or false."""
        return self.figures if isinstance(self.figures, tuple) else ()

    @property
    def language(self) -> str:
        """The language of pages and figures."""
        return self.lang or "en"


@dataclass(frozen=True)
class Overrides:
    """A command's overrides. `settings` decide the cells, and `options` what is done with them."""

    settings: Settings
    options: Options
    typed: dict[str, str]  # each value, as a command line has it
    globs: dict[str, Glob] = field(default_factory=dict)  # of datasets and algorithms, unmatched

    def words(self, keys: Container[str] | None = None) -> list[str]:
        """Return the words of a command that gives these keys' overrides, or all of them."""
        return [f"{key}={text}" for key, text in self.typed.items() if keys is None or key in keys]

    def allow(self, command: str, *keys: str) -> None:
        """Refuse any override but these."""
        self.forbid(command, *(key for key in self.typed if key not in keys))

    def forbid(self, command: str, *keys: str) -> None:
        """Refuse the overrides that `command` would otherwise ignore."""
        for key in keys:
            if key in self.typed:
                raise InputError(f"{key}= has no effect on `{command}`. Leave it out.")


def parse(words: Sequence[str] = (), keywords: Mapping[str, Any] | None = None) -> Overrides:
    """Read overrides. Of two with the same key, the last wins, and keywords come after words.

    >>> parse(["h=0.5,1", "jobs=2"], {"k": range(2, 4)}).settings
    {'h': [0.5, 1.0], 'k': [2, 3]}
    """
    typed = dict(map(_key_and_text, words))
    values = {key: _read_value(key, text) for key, text in typed.items()}
    for key, value in (keywords or {}).items():
        if isinstance(value, str) and not kind_of(key, KNOWN).verbatim:  # as in h="range(1,4)"
            values[key], typed[key] = _read_value(key, value), value
        elif not _leaves_default(key, value):
            values[key] = _keyword_value(key, value)
            typed[key] = _as_typed(key, values[key])

    globs = {key: values.pop(key) for key in list(values) if isinstance(values[key], Glob)}
    values = checked(values, KNOWN)
    if "out" in values:
        values["out"] = user_path(_output_path(values["out"]))
    if "published" in values:
        values["published"] = user_path(values["published"])
    settings = {key: value for key, value in values.items() if key not in OPTIONS}
    options = Options(**{key: value for key, value in values.items() if key in OPTIONS})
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
    value = _read_with_hydra(key, text)
    if isinstance(value, Glob) and key not in ("dataset", "algorithm"):  # those need the configs
        return _matching_names(key, text, value)
    return value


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
    if key in registry.GROUPS:
        names += registry.registered(key)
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


def _leaves_default(key: str, value: Any) -> bool:
    """Say whether a keyword asks for nothing, as `out=None` and `exclude=[]` do."""
    kind = kind_of(key, KNOWN)
    if value is None:
        return kind.verbatim or not kind.accepts(None)
    is_empty = _is_list(value) and not len(value)
    return is_empty and key in LISTS and key != "features"  # no feature at all is an error


def _is_list(value: Any) -> bool:
    """Say whether a value is a list, a tuple, a range, an array, a pandas Index or the like."""
    if isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0:
        return False
    return hasattr(value, "__len__")


def _keyword_value(key: str, value: Any) -> Any:
    """Return a keyword's value as a word would give it. A list sweeps, unless it is of names."""
    if value is None:
        return None
    if kind_of(key, KNOWN).verbatim:
        return _name(key, value)
    if key in LISTS:
        return tuple(_name(key, name) for name in (value if _is_list(value) else [value]))
    return _builtin_value(key, value)


def _name(key: str, name: Any) -> str:
    """Return the text that names a column, a sheet or a file."""
    if isinstance(name, tuple) and key in ("label", *LISTS):  # a column with levels of names
        return " ".join(map(str, name))
    if _is_list(name):
        raise InputError(
            f"{key}= cannot take a value of type {type(name).__name__}. Give one name."
        )
    return str(os.fspath(name) if isinstance(name, os.PathLike) else name)


def _builtin_value(key: str, value: Any) -> Any:
    """Return a value in the types that YAML and JSON can hold."""
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):  # by its digits, since a float32's 0.1 is not quite 0.1
        return float(str(value) if isinstance(value, np.floating) else value)
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Mapping):
        return {str(name): _builtin_value(key, item) for name, item in value.items()}
    if _is_list(value):
        return [_builtin_value(key, item) for item in value]
    raise InputError(
        f"{key}= cannot take a value of type {type(value).__name__}. Give numbers or text."
    )


def override_word(key: str, value: Any) -> str:
    """Return the word that gives a setting this value, for a command that is shown."""
    return f"{key}={_as_typed(key, value)}"


def _as_typed(key: str, value: Any) -> str:
    if value is None:
        return "null"
    if kind_of(key, KNOWN).verbatim:
        text = str(value)
        return text if _read_text(text.rstrip("\r\n")) == text else _quoted(text)
    items = value if isinstance(value, list | tuple) else [value]
    if key in (*LISTS, "dataset.path"):
        return ",".join(_quoted(str(item)) for item in items)
    if len(items) > 1 and not any(map(_is_list, items)):
        return ",".join(map(_in_hydras_grammar, items))
    return _in_hydras_grammar(value)


def _quoted(name: str) -> str:
    """Write a name so that `_read_names` takes it whole."""
    if re.fullmatch(r"\w[\w./:-]*", name) and name != "null":
        return name
    for quote in "\"'":
        if quote not in name:
            return f"{quote}{name}{quote}"
    return name.replace(",", r"\,")


def _in_hydras_grammar(value: Any) -> str:
    if isinstance(value, dict):
        pairs = [f"{name}:{_in_hydras_grammar(item)}" for name, item in value.items()]
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_in_hydras_grammar, value)) + "]"
    plain_word = r"(?!(?i:true|false|null|inf|nan)$)[A-Za-z][\w+-]*"
    if isinstance(value, str) and not re.fullmatch(plain_word, value, re.ASCII):
        return QuotedString(value, Quote.double).with_quotes()
    return show(value)
