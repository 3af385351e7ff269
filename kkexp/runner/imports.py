"""The user's own code: running a file that `--import` names, and finding what lies under it."""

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

from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.parallel.code import PACKAGE
from kkexp.runner import registry

_HOMES = tuple(
    os.path.join(home, "")
    for home in (PACKAGE, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
)


def import_file(text: str) -> None:
    """Run a Python file as a module, with its folder on the path, as `python FILE` has it.

    Its code then travels with each task, so that workers need no copy of it.
    """
    import cloudpickle

    file = user_path(text).absolute()
    if not file.is_file():
        raise InputError(f"--import {text} is not a file. Check the path.")
    name = file.stem.replace(".", "_")
    taken = PathFinder.find_spec(name, [one for one in sys.path if not _is_users(Path(one, name))])
    name = f"imported_{name}" if taken or name in sys.stdlib_module_names else name
    module, before = ModuleType(name), set(sys.modules)
    module.__file__, sys.modules[name] = str(file), module
    sys.path.insert(0, str(file.parent))
    sys.dont_write_bytecode = True  # stale bytecode could hide an edit made within a second
    try:
        with registry.registering_from(file):
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            at.lineno
            for at in traceback.extract_tb(error.__traceback__)
            if at.filename == str(file)
        ]
        where = f" on line {lines[-1]}" if lines else ""
        raise InputError(
            f"--import {text} stopped{where}: {type(error).__name__}: {error}. Correct the file."
        ) from error
    for one in {name} | (_loaded().keys() - before):
        cloudpickle.register_pickle_by_value(sys.modules[one])


def _is_users(file: Path) -> bool:
    """Say whether a file is neither Python's, kkexp's nor an installed package's."""
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return not installed and not str(file.absolute()).startswith(_HOMES)


def _loaded() -> dict[str, Path]:
    files = {
        name: getattr(one, "__dict__", {}).get("__file__") for name, one in [*sys.modules.items()]
    }
    paths = {name: Path(file) for name, file in files.items() if isinstance(file, str)}
    return {name: path for name, path in paths.items() if _is_users(path) and path.is_file()}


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
    found = _loaded()
    todo = list(found.values())
    seen: set[str] = set()
    for file in todo:
        for name in set(imported_by(file)) - seen:
            seen.add(name)
            if not (spec := PathFinder.find_spec(name)):
                continue
            files = {name: Path(spec.origin)} if spec.origin else {}
            for folder in filter(_is_users, map(Path, spec.submodule_search_locations or ())):
                for one in folder.rglob("*.py"):
                    parts = one.relative_to(folder.parent).with_suffix("").parts
                    files[".".join(parts).removesuffix(".__init__")] = one
            new = {key: one for key, one in files.items() if key not in found and _is_users(one)}
            found |= new
            todo += new.values()
    return dict(sorted(found.items()))
