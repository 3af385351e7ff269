"""Identify the code that computes a result, kkexp's and the user's, for the cache and workers."""

import hashlib
import inspect
import marshal
import pickle
import sys
from collections.abc import Iterator
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

from kkexp.config.configs import PACKAGE
from kkexp.config.registry import user_files

BOOKKEEPING = {
    *("__builtins__", "__loader__", "__spec__", "__warningregistry__"),
    *("__dict__", "__weakref__", "__slotnames__", "_abc_impl"),
}
"""What Python itself keeps in a module or a class."""


@cache
def code_hash() -> str:
    """Hash kkexp's source. That is the same wherever it lies, and for either kind of line end."""
    digest = hashlib.sha256()
    for parts in sorted(file.relative_to(PACKAGE).parts for file in PACKAGE.rglob("*.py")):
        if all(part.removesuffix(".py").isidentifier() for part in parts):  # no editor's backup
            source = PACKAGE.joinpath(*parts).read_bytes().replace(b"\r\n", b"\n")
            digest.update(b"\0".join(["/".join(parts).encode(), source, b""]))
    return digest.hexdigest()


@cache
def versions() -> dict[str, str]:
    """Return what a worker must share with the run that records its results."""
    return {
        "kkexp code": code_hash()[:12],
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }


def hash_of_user_code(code: Any) -> str | None:
    """Hash registered code, or return None if it has no source file or cannot be pickled.

    That covers the values that it reaches, its own package, the user's files, and the version of
    every installed package.
    """
    digest = hashlib.sha256()
    try:
        module = _module_of(code)
        files = user_files()
        installed = {path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")}
        sources = [file.read_bytes() for file in (*_package_files(module), *files.values())]
        user_packages = {"__main__", *(name.partition(".")[0] for name in files)}
        pickler = _ValuePickler(SimpleNamespace(write=digest.update), module, user_packages)
        pickler.dump([code, sorted(installed), sources])
    except Exception:  # whatever cannot be hashed is not cached
        return None
    return digest.hexdigest()


def _module_of(code: Any) -> str:
    return _module_of(code.func) if isinstance(code, partial) else str(code.__module__)


def _package_files(module: str) -> list[Path]:
    """Return the source files of a module's package, or the module's own if it is in none."""
    file = Path(inspect.getfile(sys.modules[module.partition(".")[0]]))
    return sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else [file]


class _ValuePickler(pickle.Pickler):
    """Pickles the user's functions, classes and modules by what they hold, and not by their names.

    cloudpickle does so too, but its bytes differ from one process to the next.
    """

    def __init__(self, file: Any, own_module: str, user_packages: set[str]) -> None:
        super().__init__(file, protocol=4)
        self._own_module = own_module
        self._user_packages = user_packages
        self._places: dict[Any, int] = {}  # of those seen so far, since they refer to each other

    def persistent_id(self, value: Any) -> Any:
        """Return what to pickle in place of a value, or None to pickle it as usual."""
        if isinstance(value, FunctionType | ModuleType | type):
            if value in self._places:
                return self._places[value]
            self._places[value] = len(self._places)
            return self._contents(value)
        if type(value) in (set, frozenset) and all(isinstance(item, str) for item in value):
            return ["set", sorted(value)]  # whose order differs from one process to the next
        if isinstance(value, MappingProxyType):
            return dict(value)
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, cached_property):
            return [value.func]
        if callable(value) and self._is_library(type(value).__module__):
            wrapped = getattr(value, "__wrapped__", None)  # as by staticmethod or functools.cache
            return None if wrapped is None else [type(value), wrapped]
        return None

    def _is_library(self, module: str | None) -> bool:
        """Say whether a module is covered by its package's version."""
        if module is None or module not in sys.modules or module == self._own_module:
            return False
        return module.partition(".")[0] not in self._user_packages

    def _contents(self, value: FunctionType | ModuleType | type) -> list[Any]:
        if isinstance(value, FunctionType):
            return self._function_contents(value)
        module = value.__module__ if isinstance(value, type) else value.__name__
        if self._is_library(module):
            return [module, value.__name__]
        members = {name: member for name, member in vars(value).items() if name not in BOOKKEEPING}
        return [value.__name__, getattr(value, "__bases__", ()), members]

    def _function_contents(self, function: FunctionType) -> list[Any]:
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        contents = [function.__qualname__, function.__defaults__, function.__kwdefaults__, closure]
        module = function.__globals__.get("__name__")
        if self._is_library(module):
            return [module, *contents]
        names = sorted(set(_names_in(function.__code__)))
        read = {name: function.__globals__[name] for name in names if name in function.__globals__}
        modules = [name for name in names if name in sys.modules and not self._is_library(name)]
        imported = [sys.modules[name] for name in modules]
        return [marshal.dumps(function.__code__, 2), vars(function), read, imported, *contents]


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield each name that some code, or a function inside it, may look up or import."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str):  # as in globals()["WIDTH"]
            yield constant
