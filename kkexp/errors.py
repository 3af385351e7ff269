"""The one error that means "the command or the input is wrong"."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A setting or a file cannot be used. The message names the value and the remedy."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Make the error for a name that is not among `known`, suggesting the closest one."""
    names = sorted(known)
    lowered = {option.lower(): option for option in names}
    close = get_close_matches(str(name).lower(), lowered, n=1)
    hint = f" Did you mean '{lowered[close[0]]}'?" if close else ""
    return InputError(f"unknown {kind} '{name}'.{hint} Choose from: {', '.join(names)}.")
