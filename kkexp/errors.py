"""The errors that a user can mend, and the wording that they share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

NO_MEMORY = "out of memory. Give a smaller memory= (in GB), n_landmarks=, sample= or fewer jobs=."

NEAR_MATCH = 0.75
"""The least similarity of a suggested name. difflib's own 0.6 offers 'iris' for 'rings'."""


class InputError(ValueError):
    """A setting or a file cannot be used. The message names the value and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """Return what a notebook shows in place of the traceback. IPython documents this hook."""
        return [f"InputError: {self}"]


class DiskFullError(InputError):
    """A folder's files did not fit on the disk, though the command was right."""


class UserResultError(ValueError):
    """A registered function returned something unusable. That fails its cell, and no other."""


def described(error: BaseException) -> str:
    """Return an error's type and message."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def one_line(text: str) -> str:
    """Replace line breaks and control characters, which would break a row or drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Make the error for a name that is not among `known`. It names a near match, or else all."""
    names = sorted(known)
    lowered = {option.lower(): option for option in names}
    close = get_close_matches(str(name).lower(), lowered, n=1, cutoff=NEAR_MATCH)
    hint = f"Did you mean '{lowered[close[0]]}'?" if close else f"Choose from: {', '.join(names)}."
    return InputError(f"unknown {kind} '{name}'. {hint}")
