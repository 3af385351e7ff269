"""A sweep's scores as samples: a cell's runs, or under pool= the means of several cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kkexp.config.experiment import Experiment
from kkexp.config.settings import Settings, show, values_of
from kkexp.core.arrays import Floats
from kkexp.runner.results import CellResult

LOWER_IS_BETTER = ("objective", "iterations", "time")


@dataclass
class Sample:
    """Values of a score, and the swept settings that they share. It lacks those it does not use."""

    settings: Settings
    values: Floats

    @property
    def deviation(self) -> float:
        """The standard deviation, or NaN for a single value."""
        shifted = self.values - self.values[0]  # so that equal values give exactly 0
        return float(shifted.std(ddof=1)) if len(shifted) > 1 else np.nan


def label(settings: Settings, without: Iterable[str] = (), separator: str = " ") -> str:
    """Write some settings as overrides."""
    return separator.join(f"{k}={show(v)}" for k, v in settings.items() if k not in without)


def samples(
    experiment: Experiment, cells: Iterable[CellResult], keys: Sequence[str]
) -> list[Sample]:
    """Return a sample for each combination of `keys` that has the score, pooled as asked."""
    pool, layers = experiment.pool or (), [experiment.settings, *experiment.cases.values()]
    nullable = {k for layer in layers for k, v in layer.items() if None in values_of(k, v)}
    groups: dict[str, tuple[Settings, list[Floats]]] = {}
    for one in cells:
        given = one.cell.settings
        settings = {
            k: given.get(k) for k in keys if k not in pool and (k in given or k in nullable)
        }
        values = np.array([run[experiment.score or "ari"] for run in one.runs], float)
        if len(values := values[~np.isnan(values)]):
            part = values.mean(keepdims=True) if pool else values
            groups.setdefault(label(settings), (settings, []))[1].append(part)
    return [Sample(settings, np.concatenate(parts)) for settings, parts in groups.values()]
