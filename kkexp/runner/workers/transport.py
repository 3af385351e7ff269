"""Send a task to a worker, and its value back. Whatever goes wrong on the way loses that task only.

A task is any callable that cloudpickle can serialise. It travels as bytes, because neither joblib
nor Dask would always heed `register_pickle_by_value`, which carries the user's code along.
"""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from kkexp.store.code import differences, versions


@dataclass(frozen=True)
class Lost:
    """Stands for the value of a task that failed in the pool itself."""

    reason: str


def described(error: BaseException) -> str:
    """Return an error's type and message."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def pack(task: Callable[[], object]) -> bytes:
    """Serialise a task, or else one that returns `Lost`."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(task))
    except Exception as error:
        return pickle.dumps(partial(Lost, f"it cannot be sent to a worker ({described(error)})"))


def perform(packed: bytes, required_versions: dict[str, str]) -> bytes:
    """On a worker, run a packed task, and return its pickled value."""
    import cloudpickle

    if mismatch := differences(required_versions, versions()):
        reason = f"its worker has {mismatch}. Install the same there, and restart it"
        return pickle.dumps(Lost(reason))
    failure = "its worker cannot load it"
    try:
        task = pickle.loads(packed)
        failure = "it stopped on its worker"
        value = task()
        failure = "its worker cannot send the result"
        return bytes(cloudpickle.dumps(value))
    except (Exception, SystemExit) as error:
        return pickle.dumps(Lost(f"{failure} ({described(error)})"))


def unpack(result: bytes) -> Any:
    """Return the value that `perform` sent, or `Lost`."""
    try:
        return pickle.loads(result)
    except Exception as error:
        return Lost(f"its result cannot be read ({described(error)})")
