"""The user's own code: run a file that `--import` names, and find the files that it depends on."""

import ast
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from kkexp.config import registered
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.store.code import PACKAGE

_SYSTEM_FOLDERS = tuple(
    os.path.join(folder, "")
    for folder in (PACKAGE, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
)


def import_file(text: str) -> None:
    """Run a Python file as a module, with its folder on the path, as `python FILE` has it.

    Its code then travels with each task, so that workers need no copy of it.
    """
    import cloudpickle

    file = user_path(text).absolute()
    if not file.is_file():
        raise InputError(f"--import {text} is not a file. Check the path.")
    loaded_before = set(sys.modules)
    module = ModuleType(_module_name(file))
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(file.parent))
    sys.dont_write_bytecode = True  # stale bytecode could hide an edit made within a second
    try:
        with registered.registering_from(file):
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        where = f" on line {lines[-1]}" if lines else ""
        raise InputError(
            f"--import {text} stopped{where}: {type(error).__name__}: {error}. Correct the file."
        ) from error
    for name in {module.__name__} | (_loaded_user_files().keys() - loaded_before):
        cloudpickle.register_pickle_by_value(sys.modules[name])


def _module_name(file: Path) -> str:
    """Name a file's module so that it hides neither Python's nor an installed package's."""
    name = file.stem.replace(".", "_")
    system_path = [folder for folder in sys.path if not _is_user_file(Path(folder, name))]
    if name in sys.stdlib_module_names or PathFinder.find_spec(name, system_path):
        return f"imported_{name}"
    return name


def _is_user_file(file: Path) -> bool:
    """Say whether a file is neither Python's, kkexp's nor an installed package's."""
    is_installed = "site-packages" in file.parts or "dist-packages" in file.parts
    return not is_installed and not str(file.absolute()).startswith(_SYSTEM_FOLDERS)


def _loaded_user_files() -> dict[str, Path]:
    files = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")  # an attribute could load a lazy one
        if isinstance(file, str) and _is_user_file(Path(file)) and os.path.isfile(file):
            files[name] = Path(file)
    return files


def imported_by(file: Path) -> Iterator[str]:
    """Yield the top-level name of each import in a file, inside functions too."""
    with suppress(SyntaxError, ValueError, OSError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def user_files() -> dict[str, Path]:
    """Return the user's source files by module: those loaded, and those that they could import."""
    files = _loaded_user_files()
    unread = list(files.values())
    seen_names: set[str] = set()
    while unread:
        for name in set(imported_by(unread.pop())) - seen_names:
            seen_names.add(name)
            for module, file in _files_under(name).items():
                if module not in files and _is_user_file(file):
                    files[module] = file
                    unread.append(file)
    return dict(sorted(files.items()))


def _files_under(name: str) -> dict[str, Path]:
    """Return the file of a top-level module, and if it is the user's package, all those in it."""
    spec = PathFinder.find_spec(name)
    if spec is None:
        return {}
    files = {name: Path(spec.origin)} if spec.origin else {}
    for folder in map(Path, spec.submodule_search_locations or ()):
        if _is_user_file(folder):
            for file in folder.rglob("*.py"):
                parts = file.relative_to(folder.parent).with_suffix("").parts
                files[".".join(parts).removesuffix(".__init__")] = file
    return files
