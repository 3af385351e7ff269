"""Python values as overrides: `k=[2, 3]` becomes the word `k=2,3`.

Keywords take the same path as the command line, so a folder records a command that repeats them.
"""

import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from hydra.core.override_parser.types import Quote, QuotedString

from kkexp.config.overrides import parse
from kkexp.config.settings import LISTS, OPTIONS, SETTINGS, kind_of
from kkexp.core.kinds import show
from kkexp.errors import InputError


def override_words(words: Iterable[str], keywords: Mapping[str, Any]) -> list[str]:
    """Return some overrides, and then a word for each keyword.

    None is `null` where a setting takes that. Elsewhere it leaves the default, as in `out=None`.
    """
    words = list(words)
    for key, value in keywords.items():
        if not _leaves_default(key, value):
            words.append(override_word(key, value))
    return words


def _leaves_default(key: str, value: Any) -> bool:
    """Say whether a keyword asks for nothing, as `out=None` and `exclude=[]` do."""
    kind = kind_of(key, SETTINGS | OPTIONS)
    if value is None:
        return kind.verbatim or not kind.accepts(None)
    is_empty = _is_list(value) and not len(value)
    return is_empty and key in LISTS and key != "features"  # no feature at all is an error


def override_word(key: str, value: Any) -> str:
    """Return the word that gives a setting this value. A list sweeps, unless it is of names.

    Text means what it does on the command line, as in `h="range(1,4)"` or `exclude="id,name"`.
    """
    if value is None:
        return f"{key}=null"
    if kind_of(key, SETTINGS | OPTIONS).verbatim:
        return _verbatim_word(key, value)
    if isinstance(value, str):
        return f"{key}={value}"
    if key in LISTS:
        return _names_word(key, value)
    if key == "dataset.path":
        paths = value if _is_list(value) else [value]
        return f"{key}={','.join(_quoted(_plain_text(key, path)) for path in paths)}"
    if _is_list(value) and len(value) > 1 and not any(map(_is_list, value)):
        return f"{key}={','.join(_literal(key, item) for item in value)}"
    return f"{key}={_literal(key, value)}"


def _is_list(value: Any) -> bool:
    """Say whether a value is a list, a tuple, a range, an array, a pandas Index or the like."""
    if isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0:
        return False
    return hasattr(value, "__len__")


def _names_word(key: str, value: Any) -> str:
    """Write a list of names, each of which may hold commas or quotes."""
    names = tuple(_name(key, name) for name in (value if _is_list(value) else [value]))
    word = f"{key}={','.join(map(_quoted, names))}"
    parsed = parse([word])
    if (parsed.settings | parsed.options)[key] != names:
        raise InputError(f"{key}= cannot spell {list(names)}. Give the columns by position.")
    return word


def _name(key: str, name: Any) -> str:
    if isinstance(name, tuple):  # a column with several levels of names, joined as the reader does
        return " ".join(map(str, name))
    return _plain_text(key, name)


def _verbatim_word(key: str, value: Any) -> str:
    """Write the value of a setting that is taken as typed, but for quotes around it."""
    text = _name(key, value) if key == "label" else _plain_text(key, value)
    if text.startswith(("'", '"')) or text.endswith(("\r", "\n")):
        text = _quoted(text)
    return f"{key}={text}"


def _plain_text(key: str, value: Any) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if _is_list(value):
        raise InputError(
            f"{key}= cannot take a value of type {type(value).__name__}. Give one name."
        )
    return str(value)


def _quoted(text: str) -> str:
    """Put text in quotes, unless it is a plain word."""
    if re.fullmatch(r"\w[\w./:-]*", text) and text != "null":
        return text
    quote = Quote.single if '"' in text else Quote.double
    return QuotedString(text, quote).with_quotes()


def _literal(key: str, value: Any) -> str:
    """Write a value in Hydra's grammar."""
    if value is None:
        return show(None)
    if isinstance(value, bool | np.bool_):
        return show(bool(value))
    if isinstance(value, Real):
        return str(value)
    if isinstance(value, str | os.PathLike):
        text = os.fspath(value)
        if re.fullmatch(r"(?!(?i:true|false|null|inf|nan)$)[A-Za-z][\w+-]*", text, re.ASCII):
            return text
        return QuotedString(text, Quote.double).with_quotes()
    if isinstance(value, Mapping):
        pairs = [f"{name}:{_literal(key, item)}" for name, item in value.items()]
        return "{" + ",".join(pairs) + "}"
    if _is_list(value):
        return "[" + ",".join(_literal(key, item) for item in value) + "]"
    raise InputError(
        f"{key}= cannot take a value of type {type(value).__name__}. Give numbers or text."
    )
