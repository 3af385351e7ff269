"""Collect each task's own warnings, even where several tasks run in the threads of one process.

Python has one warning hook for all threads, so `warnings.catch_warnings` alone would mix them up.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

_task_texts: ContextVar[list[str]] = ContextVar("task_texts")


def _show_warning(outside_tasks: Callable[..., None], message: object, *where: Any) -> None:
    texts = _task_texts.get(None)
    if texts is None:
        outside_tasks(message, *where)
    elif str(message) not in texts:
        texts.append(str(message))


class _SharedHook:
    """Installs `_show_warning` when the first task starts, and removes it when the last ends."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.n_tasks = 0
        self.undo = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.n_tasks:
                self.undo.enter_context(warnings.catch_warnings())
                warnings.simplefilter("always", UserWarning)
                warnings.simplefilter("always", append=True)  # or only the first task would hear
                warnings.showwarning = partial(_show_warning, warnings.showwarning)
            self.n_tasks += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.n_tasks -= 1
            if not self.n_tasks:
                self.undo.close()


_hook = _SharedHook()


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """Give the list of the distinct warnings that this thread raises, or its `parallel_map`."""
    texts: list[str] = []
    token = _task_texts.set(texts)
    try:
        with _hook:
            yield texts
    finally:
        _task_texts.reset(token)
