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
from kkexp.config.settings import LISTS, OPTIONS, SETTINGS, kind_of, show
from kkexp.errors import InputError


def override_words(words: Iterable[str], keywords: Mapping[str, Any]) -> list[str]:
    """Return some overrides, and then a word for each keyword.

    None is `null` where a setting takes that. Elsewhere it leaves the default, as in `out=None`.
    """
    words = list(words)
    for key, value in keywords.items():
        kind = kind_of(key, SETTINGS | OPTIONS)
        if key in LISTS and key != "features" and _is_list(value) and not len(value):
            continue  # as in exclude=[]. To cluster by no feature stays an error
        if value is None and (kind.verbatim or not kind.accepts(None)):
            continue
        words.append(override_word(key, value))
    return words


def override_word(key: str, value: Any) -> str:
    """Return the word that gives a setting this value. A list sweeps, unless it is of names."""
    if value is None:
        return f"{key}=null"
    if key in LISTS:
        return _names_word(key, value)
    if kind_of(key, SETTINGS | OPTIONS).verbatim:
        return _verbatim_word(key, value)
    if isinstance(value, str):  # as it would be typed, so that h="range(1,4)" sweeps too
        return f"{key}={value}"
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
    """Write a list of names. A string among the table's columns is one name, commas or not."""
    if isinstance(value, str) and key in OPTIONS:
        return f"{key}={value}"
    names = tuple(_name(key, name) for name in (value if _is_list(value) else [value]))
    word = f"{key}={','.join(map(_quoted, names))}"
    parsed = parse([word])
    if (parsed.settings | parsed.options)[key] != names:
        raise InputError(f"{key}= cannot spell {list(names)}. Give the columns by position.")
    return word


def _name(key: str, name: Any) -> str:
    if isinstance(name, tuple):  # a column with several levels of names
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
        return os.fspath(value)
    if _is_list(value):
        raise InputError(f"{key}={value!r} is not allowed: {key} cannot be swept.")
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
        f"{key}= cannot take a {type(value).__name__}. Give a number, text, or a list of them."
    )
