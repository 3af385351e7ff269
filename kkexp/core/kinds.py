"""The kinds of value that a setting can take, and how a value is written."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from kkexp.errors import InputError, unknown


@dataclass(frozen=True)
class Kind:
    """The values that a setting takes."""

    wanted: str  # completes the sentence "it must be ..."
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value
    names: tuple[str, ...] = ()  # the built-in values, for a glob or a suggestion
    verbatim: bool = False  # whether an override is one text, and never a sweep

    def check(self, key: str, value: Any) -> Any:
        """Return the value in its one form, so that h=1 and h=1.0 are the same cell."""
        if self.accepts(value):
            return self.convert(value)
        if self.names:
            raise unknown(key, value, self.names)
        raise InputError(f"{key}={show(value)} is not allowed: {key} must be {self.wanted}.")

    def also(self, *words: str | None) -> "Kind":
        """Allow some words, or null, as well."""
        return Kind(
            ", or ".join([self.wanted, *map(show, words)]),
            lambda value: _among(value, words) or self.accepts(value),
            lambda value: value if _among(value, words) else self.convert(value),
        )


@dataclass(frozen=True)
class Parameter:
    """A setting of a method: the values that it takes, and the one that it has unless given."""

    kind: Kind
    default: Any


def show(value: Any) -> str:
    """Write a value as it would be typed in an override."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple):
        return ",".join(map(show, value))
    return str(value)


def _among(value: Any, words: Iterable[str | None]) -> bool:
    return (value is None or isinstance(value, str)) and value in words


def _is_number(value: Any) -> bool:
    is_real: bool = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and -math.inf < value < math.inf


def number(wanted: str, within: Callable[[float], bool]) -> Kind:
    """A finite number for which `within` holds."""
    return Kind(wanted, lambda value: _is_number(value) and within(value), float)


def whole(least: int, most: int = 2**31 - 1) -> Kind:
    """A whole number; 1e5 counts as one."""
    return Kind(
        f"a whole number from {least} to {most:,}",
        lambda value: _is_number(value) and value % 1 == 0 and least <= value <= most,
        int,
    )


def one_of(*names: str) -> Kind:
    """One of a few names."""
    return Kind(f"one of {', '.join(names)}", lambda value: _among(value, names), names=names)


POSITIVE = number("a number above 0, such as 1.0", lambda value: value > 0)
FLAG = Kind("true or false", lambda value: isinstance(value, bool))
TEXT = Kind("text that is not empty", lambda v: isinstance(v, str | Integral) and v != "", str)
NAMES = Kind(
    "a list of names",
    lambda value: isinstance(value, list | tuple) and bool(value) and all(map(TEXT.accepts, value)),
    lambda value: tuple(map(str, value)),
)
AS_TYPED = replace(TEXT, verbatim=True)
ANY = Kind("any value", lambda value: True)
