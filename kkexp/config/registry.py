"""The user's own code: the functions that a config may name, and the files that they come from.

They come from `kkexp.register`, or from the entry points of installed packages. A config itself can
never import code.
"""

import ast
import os
import re
import shlex
import sys
import sysconfig
import traceback
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from kkexp.config.configs import PACKAGE, shipped_files
from kkexp.config.settings import SETTINGS
from kkexp.core.kernels import KERNELS
from kkexp.core.scores import SCORES
from kkexp.core.solvers import SOLVERS
from kkexp.errors import InputError, described, unknown
from kkexp.files import user_path

GROUPS = ("algorithm", "dataset", "kernel", "solver", "score")
"""What can be registered. The entry points of a group are under `kkexp.<group>s`."""

RUN_COLUMNS = (
    *("cell", "classes", "h_chosen", "gamma_chosen", "seed", "objective_true"),
    *("converged", "clusters", "success", "selected", "time_setup"),
)
"""The columns of runs.csv that are neither settings nor scores."""

_SYSTEM_FOLDERS = tuple(
    os.path.join(folder, "")
    for folder in (PACKAGE, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
)


@dataclass
class Registration:
    """What was registered, and the file of `--import` that did it."""

    function: Any
    file: Path | None = None


REGISTRATIONS: dict[tuple[str, str], Registration] = {}
"""By group and name."""


def register(
    name: str,
    *,
    algorithm: Any = None,
    dataset: Any = None,
    kernel: Any = None,
    solver: Any = None,
    score: Any = None,
) -> None:
    """Make one function of your own available by name, in this process.

    An installed package can offer the same through entry points, in the groups `kkexp.algorithms`,
    `kkexp.datasets`, `kkexp.kernels`, `kkexp.solvers` and `kkexp.scores`.

    Parameters
    ----------
    name : str
        What a config or an override calls it, as in `kernel=NAME`.
    algorithm : a scikit-learn-style clusterer: an instance, a class, or a function that returns one
        Its parameters become the settings `algorithm.NAME`.
    dataset : function(**parameters), which returns `(X, y)` or X alone
        Its parameters become the settings `dataset.NAME`.
    kernel : function(X, **parameters), which returns the n × n matrix
        X is an array, or a `scipy.sparse.csr_array` if the data is sparse. Its parameters become
        the settings `kernel.NAME`.
    solver : function(K, k, seed, **parameters), which returns n labels
        A parameter is set as solver.NAME. One named `start` gets the labels of init=.
        K is the kernel matrix. kkexp computes the objective of the labels itself.
    score : function(truth, labels), which returns a number
        Higher is better.

    Examples
    --------
    >>> import kkexp
    >>> kkexp.register("power", kernel=lambda X, p=2: (X @ X.T) ** p)
    >>> len(kkexp.run("kernel=power", "kernel.p=2,4", "seeds=3").runs)
    6
    """
    offered = {
        "algorithm": algorithm,
        "dataset": dataset,
        "kernel": kernel,
        "solver": solver,
        "score": score,
    }
    given = {group: function for group, function in offered.items() if function is not None}
    if len(given) != 1:
        keywords = ", ".join(f"{group}=" for group in offered)
        raise InputError(f"register('{name}') needs exactly one of {keywords}.")
    ((group, function),) = given.items()
    _check_name(group, name)
    if group == "algorithm":
        if not callable(function) and not is_model(function):
            raise InputError(
                f"cannot register {function!r}. Give a clusterer, a class or a function."
            )
    elif not callable(function):
        raise InputError(f"cannot register {function!r} as a {group}. Give a function.")
    REGISTRATIONS[group, name] = Registration(function)


def _check_name(group: str, name: str) -> None:
    if not isinstance(name, str) or not name:
        raise InputError(f"a {group}'s name must be text, not {name!r}. Give it first, in quotes.")
    if name in built_in(group):
        raise InputError(f"'{name}' is a built-in {group}. Register yours under another name.")
    if group != "score":
        return
    if name in SETTINGS or name in RUN_COLUMNS:
        raise InputError(f"runs.csv has a column '{name}'. Register your score under another name.")
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"a score cannot be called '{name}'. Use letters, digits, _ and -.")


def is_model(candidate: Any) -> bool:
    """Say whether something can be fitted."""
    return hasattr(candidate, "fit") or hasattr(candidate, "fit_predict")


def built_in(group: str) -> Collection[str]:
    """Return the names that kkexp itself has in a group."""
    if group == "kernel":
        return (*KERNELS, "precomputed")
    if group == "solver":
        return SOLVERS
    if group == "score":
        return SCORES
    return shipped_files(group)


def registered(group: str) -> list[str]:
    """Return the user's names in a group, in the order in which they were registered."""
    in_process = [name for its_group, name in REGISTRATIONS if its_group == group]
    return list(dict.fromkeys([*in_process, *sorted(_entry_points(group))]))


def names(group: str) -> list[str]:
    """Return a group's names, built-in and registered."""
    return sorted({*built_in(group), *registered(group)})


def unregistered(group: str, name: str, known: Collection[str]) -> InputError:
    """Make the error for an unknown name that the user's own code could register."""
    error = unknown(group, name, known)
    if group == "dataset" and os.path.isfile(name):
        path = shlex.quote(f"dataset.path={name}")
        return InputError(f"dataset= takes a name. To read that file, give dataset=file {path}")
    return InputError(f"{error} For your own, pass its file with --import FILE.py.")


def find(group: str, name: str) -> Any:
    """Return what a registered name stands for. An entry point is loaded when it is first used."""
    if name not in registered(group):
        raise unregistered(group, name, names(group))
    if (group, name) not in REGISTRATIONS:
        entry_point = _entry_points(group)[name]
        try:
            REGISTRATIONS[group, name] = Registration(entry_point.load())
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the installed {group} '{name}' does not load: {error!r}. Reinstall its package."
            ) from error
    return REGISTRATIONS[group, name].function


@cache
def _entry_points(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"kkexp.{group}s")}


def source_file(group: str, name: str) -> Path | None:
    """Return the file of `--import` that registered a name, if one did."""
    registration = REGISTRATIONS.get((group, name))
    return registration.file if registration else None


def import_file(text: str) -> None:
    """Run a Python file as a module, with its folder on the path, as `python FILE` has it.

    Its code then travels with each task, so that workers need no copy of it.
    """
    import cloudpickle

    file = user_path(text).absolute()
    if not file.is_file():
        raise InputError(f"--import {text} is not a file. Check the path.")
    loaded_before, registered_before = set(sys.modules), dict(REGISTRATIONS)
    module = ModuleType(_module_name(file))
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(file.parent))
    sys.dont_write_bytecode = True  # stale bytecode could hide an edit made within a second
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        where = f" on line {lines[-1]}" if lines else ""
        fault = described(error).removesuffix(".")
        raise InputError(f"--import {text} stopped{where}: {fault}. Correct the file.") from error
    for key, registration in REGISTRATIONS.items():
        if registration is not registered_before.get(key):
            registration.file = file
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
