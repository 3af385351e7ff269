"""Every setting's name, type and range.

Settings come in layers: an algorithm's defaults, a dataset's, the experiment's and a case's. In a
layer, a list is a sweep. A cell has one value for each setting that it uses.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from kkexp.core.kernels import KERNELS
from kkexp.core.kinds import ANY, AS_TYPED, FLAG, NAMES, POSITIVE, TEXT, Kind, number, one_of, whole
from kkexp.core.method import METHOD_SETTINGS
from kkexp.core.solvers import SOLVERS
from kkexp.data.preparation import SCALES
from kkexp.errors import InputError, unknown

Settings = dict[str, Any]

MAX_CELLS = 100_000
MAX_RUNS = 10_000_000
"""A larger sweep is taken for a typing mistake. Its results alone would fill the memory."""

MISSING = ("error", "drop", "impute", "mean")
SEPARATOR_NAMES = ("tab", "semicolon", "comma", "pipe", "space")


def _is_separator(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    return value in (*SEPARATOR_NAMES, r"\t") or (len(value) == 1 and value not in '"\r\n')


def _figure_kinds(value: Any) -> bool | tuple[str, ...]:
    if isinstance(value, bool):
        return value
    return tuple(FIGURE.check("figure", kind) for kind in values_of("figures", value))


def _one_or_several(value: Any) -> str | tuple[str, ...]:
    names = tuple(dict.fromkeys(map(str, value)))
    return names[0] if len(names) == 1 else names


DATA = {
    "features": NAMES.also(None),
    "scale": one_of(*SCALES),
    "poly_features": whole(1, 100),
    "sample": whole(2).also(None),
}
"""How a dataset is prepared."""

READING = {
    "label": replace(TEXT.also(None), verbatim=True),
    "exclude": NAMES.also(None),
    "describe": NAMES.also(None),
    "missing": one_of(*MISSING),
    "header": Kind(
        "true, false or a line number", lambda value: FLAG.accepts(value) or whole(1).accepts(value)
    ),
    "sep": Kind(
        f"one character, or one of {', '.join(SEPARATOR_NAMES)}",
        _is_separator,
        lambda value: "tab" if value == r"\t" else value,
        verbatim=True,
    ),
    "decimal": Kind("point or comma", lambda v: v in ("point", "comma", ".", ","), verbatim=True),
    "encoding": AS_TYPED,
    "sheet": AS_TYPED,
}
"""How a file is read."""

PARAMETERS = {
    "dataset.path": TEXT,
    "dataset.n_samples": whole(2, 10**15),
    "dataset.seed": whole(0, 2**32 - 1),
    "dataset.noise": number("a number from 0 up", lambda value: value >= 0),
    "dataset.r2": POSITIVE,
    "dataset.factor": number("a number between 0 and 1", lambda value: 0 < value < 1),
    "dataset.n_features": whole(1),
    "dataset.centers": whole(1),
}
"""The built-in datasets' parameters. A registered function's are whatever it accepts."""

METHOD = {
    "k": whole(1).also("auto", None),
    **{name: setting.kind for name, setting in METHOD_SETTINGS.items()},
    "affinity": one_of("rbf", "nearest_neighbors"),
    "n_neighbors": whole(2),
    "batch_size": whole(1),
}
"""What an algorithm may use. The core declares those of kernel k-means."""

SOLVER_PARAMETERS = {
    f"solver.{name}": parameter.kind
    for solver in SOLVERS.values()
    for name, parameter in solver.parameters.items()
}
"""The built-in solvers' parameters. A registered solver's are whatever it accepts."""

KERNEL_KMEANS_DEFAULTS = {
    name: setting.default
    for name, setting in METHOD_SETTINGS.items()
    if setting.default is not None and name != "gamma"  # which h already gives
}

RUNS = {
    "seeds": whole(1, MAX_RUNS),
    "first_seed": whole(0),
    "best_of": whole(1).also(None),
    "success_ari": number("a number from -1 up to, but not, 1", lambda value: -1 <= value < 1),
    "nmi_norm": one_of("arithmetic", "geometric", "max", "min"),
}
"""How a cell is run and scored."""

FIGURE = one_of(
    "partitions",
    "kernel",
    "score",
    "success",
    "objective",
    "optimum",
    "runs",
    "rounds",
    "box",
    "time",
    "choose_k",
)


OPTIONS = {
    "experiment": AS_TYPED,
    "out": AS_TYPED,
    "published": AS_TYPED,
    "columns": NAMES,
    "figures": Kind(
        "true, false or some kinds",
        lambda value: FLAG.accepts(value) or isinstance(value, str | list),
        _figure_kinds,
    ),
    "report": FLAG,
    "lang": one_of("en", "zh"),
    "score": replace(NAMES, convert=_one_or_several),
    "pivot": TEXT,
    "pool": NAMES,
    "best": NAMES,
    "jobs": Kind(
        "a whole number from 1 to 10,000, or -1 for every core",
        lambda value: whole(-1, 10_000).accepts(value) and value != 0,
        int,
    ),
    "scheduler": AS_TYPED,
    "memory": number("a number of GB above 0, such as 2", lambda value: value > 0),
    "cache": FLAG,
    "prove": FLAG,
    "prove_steps": whole(1),
    "prove_gap": number("a share between 0 and 1, such as 1e-4", lambda value: 0 < value < 1),
}
"""These say what to do with the cells, and change no run."""

PIVOT_OPTIONS = ("score", "pivot", "pool", "best")
FILE_OPTIONS = ("figures", "report", "lang")
OUTPUT_OPTIONS = ("columns", *PIVOT_OPTIONS, *FILE_OPTIONS)
"""The options that change what is made of the runs, so that `show` takes them too."""

MACHINE_OPTIONS = ("jobs", "scheduler", "memory", "cache")
"""The options that say where cells run, and change no number."""

SETTINGS = {
    "dataset": TEXT,
    "algorithm": TEXT,
    **DATA,
    **READING,
    **PARAMETERS,
    **METHOD,
    **SOLVER_PARAMETERS,
    **RUNS,
    # A stored folder opens without the user's code, so these names are looked up only for a run.
    "kernel": replace(TEXT, names=tuple(KERNELS)),
    "solver": replace(TEXT, names=tuple(SOLVERS)),
}

PARAMETER_PREFIXES = ("dataset.", "algorithm.", "kernel.", "solver.")
"""A key that starts so is a parameter of that function."""

BRANCHES = ("dataset", "algorithm", "kernel", "affinity")
"""These decide which other settings matter, so they are swept first."""

LISTS = ("features", "exclude", "describe", "columns", "score", "pool", "best")
"""The settings whose list is one value, not a sweep."""

BANDWIDTH = ("h", "gamma")
"""Two spellings of one setting. A layer of settings gives one of them, and a cell records both."""


def spellings(key: str) -> tuple[str, ...]:
    """Return every key that gives the same setting as this one, itself included."""
    return BANDWIDTH if key in BANDWIDTH else (key,)


def without(settings: Settings, keys: Iterable[str]) -> Settings:
    """Return the settings less some keys, in any spelling."""
    dropped = {spelling for key in keys for spelling in spellings(key)}
    return {key: value for key, value in settings.items() if key not in dropped}


def overlaid(settings: Settings, stronger: Settings) -> Settings:
    """Return the settings under a stronger layer, whose h also replaces gamma, and the reverse."""
    replaced = {spelling for key in stronger for spelling in spellings(key)} - stronger.keys()
    return {key: value for key, value in settings.items() if key not in replaced} | stronger


def with_bandwidth(settings: Settings) -> Settings:
    """Return a cell's settings with both h and gamma, if its kernel has a bandwidth."""
    family = KERNELS.get(settings.get("kernel", "gaussian"))
    return family.with_h_and_gamma(settings) if family else settings


def replaced_by(key: str, kernel: Any) -> tuple[str, ...]:
    """Return the keys that an override of `key` replaces in a layer with this kernel.

    In a kernel that has no bandwidth, such as the polynomial, gamma is a setting of its own.
    """
    family = KERNELS.get(str(kernel))
    if family and "gamma" in family.parameters:
        return (key,)
    return spellings(key)


def kind_of(key: str, known: dict[str, Kind]) -> Kind:
    """Look up a setting. A function's parameters are checked once the cells are known."""
    if key.startswith(PARAMETER_PREFIXES):
        return ANY
    if key not in known:
        raise misspelt(key, known)
    return known[key]


ADVICE_FOR_CHAPTER_NAMES = {
    "n_init": "Give seeds= for the number of runs, of which the best counts.",
    "iters": "Give max_iter= to limit a run's rounds.",
}
"""What the chapter's code calls some settings, and what does their job."""


def misspelt(key: str, known: Iterable[str]) -> InputError:
    """Make the error for an unknown key, which may be the chapter's or have the wrong prefix."""
    if key in ADVICE_FOR_CHAPTER_NAMES:
        return InputError(f"unknown setting '{key}'. {ADVICE_FOR_CHAPTER_NAMES[key]}")
    for name in known:
        if name.rpartition(".")[2] == key.rpartition(".")[2]:
            return InputError(f"unknown setting '{key}'. Did you mean '{name}'?")
    return unknown("setting", key, known)


def is_sweep(key: str, value: Any) -> bool:
    """Say whether a setting holds several values to try."""
    if not isinstance(value, list):
        return False
    return key not in LISTS or all(isinstance(item, list | tuple) for item in value)


def values_of(key: str, value: Any) -> list[Any]:
    """Return the values to try, be they one or several."""
    return list(value) if is_sweep(key, value) else [value]


def referenced_setting(key: str, value: Any) -> str | None:
    """Return the setting whose value `key` takes in each cell, if it is written ${setting}."""
    takes_text = key in (*BRANCHES, *READING, "dataset.path") or key in OPTIONS
    if takes_text or not isinstance(value, str):
        return None
    reference = re.fullmatch(r"\$\{([\w.]+)\}", value)
    return reference[1] if reference else None


def checked(layer: Settings, known: dict[str, Kind] = SETTINGS) -> Settings:
    """Check one layer of settings, and return it with each value in its one form."""
    result = {key: _checked_value(str(key), value, known) for key, value in layer.items()}
    if all(key in result for key in BANDWIDTH):
        raise InputError("h and gamma are two ways to give the bandwidth. Give only one of them.")
    return result


def _checked_value(key: str, value: Any, known: dict[str, Kind]) -> Any:
    kind = kind_of(key, known)
    if referenced := referenced_setting(key, value):
        kind_of(referenced, SETTINGS)  # which refuses an unknown one
        return value
    if key in LISTS and isinstance(value, str):  # a file may give one name without brackets
        value = [value]
    if key in OPTIONS or not is_sweep(key, value):
        return kind.check(key, value)
    if not value:
        raise InputError(f"{key}=[] sweeps nothing. Give at least one value.")
    return [kind.check(key, item) for item in value]
