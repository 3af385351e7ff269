"""The user's functions that a config may name. A config itself can never import code.

They come from `kkexp.register`, or from the entry points of installed packages.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from kkexp.errors import InputError

GROUPS = ("algorithm", "dataset", "kernel", "solver", "score")
"""What can be registered. The entry points of a group are under `kkexp.<group>s`."""


@dataclass
class Registration:
    """What was registered, and the file of `--import` that did it."""

    function: Any
    file: Path | None = None


REGISTRATIONS: dict[tuple[str, str], Registration] = {}
"""By group and name."""


def add(group: str, name: str, function: Any) -> None:
    """Keep a function, in place of any of the same group and name."""
    REGISTRATIONS[group, name] = Registration(function)


@contextmanager
def registering_from(file: Path) -> Iterator[None]:
    """Note `file` as the source of whatever is registered meanwhile."""
    before = dict(REGISTRATIONS)
    yield
    for key, registration in REGISTRATIONS.items():
        if registration is not before.get(key):
            registration.file = file


def source_file(group: str, name: str) -> Path | None:
    """Return the file of `--import` that registered a name, if one did."""
    registration = REGISTRATIONS.get((group, name))
    return registration.file if registration else None


@cache
def _entry_points(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"kkexp.{group}s")}


def names(group: str) -> list[str]:
    """Return a group's names, in the order in which they were registered."""
    in_process = [name for its_group, name in REGISTRATIONS if its_group == group]
    return list(dict.fromkeys([*in_process, *sorted(_entry_points(group))]))


def find(group: str, name: str) -> Any:
    """Return what one of `names` stands for. An entry point is loaded when it is first used."""
    if (group, name) not in REGISTRATIONS:
        entry_point = _entry_points(group)[name]
        try:
            add(group, name, entry_point.load())
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the installed {group} '{name}' does not load: {error!r}. Reinstall its package."
            ) from error
    return REGISTRATIONS[group, name].function
