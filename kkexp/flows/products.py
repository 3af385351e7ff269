"""The two products, experiments and clusterings, and the one place that chooses between them.

Every command starts with `plan`, and then calls the steps of `product_of(experiment)`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from kkexp.config.configs import Configs
from kkexp.config.overrides import Overrides
from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.runner import run as experiments
from kkexp.runner.cache import BUILT_IN_ONLY
from kkexp.runner.cells import Plan, refuse_or_drop_unused
from kkexp.runner.experiment import Experiment, load
from kkexp.runner.globs import expanded
from kkexp.runner.tables.build import Table
from kkexp.store.differences import Audit
from kkexp.store.folder import Folder
from kkexp.store.stored import StoredFolder


class Product(Protocol):
    """The steps that the modules `flows.experiments` and `clustering.product` both offer.

    Each has its own type of result, which has an `experiment`, a `provenance` and `failures`.
    """

    def plan(self, experiment: Experiment, overrides: Overrides) -> Plan:
        """Return the cells. No data is loaded."""

    def check_input(self, plan: Plan) -> None:
        """Refuse what cannot run, before any work."""

    def file_names(self, plan: Plan) -> list[str]:
        """Name the files that are sure to be written."""

    def compute(self, plan: Plan, options: Settings, command: str) -> Any:
        """Return the result, which records the `command`."""

    def present(
        self,
        result: Any,
        get_plan: Callable[[], Plan],
        options: Settings,
        folder: Folder | None,
        echo: Callable[[str], object] | None = None,
    ) -> None:
        """Write the folder, and `echo` the text. Only a figure of the data calls `get_plan`."""

    def runs_of(self, result: Any) -> pd.DataFrame:
        """Return a row for each run."""

    def tables_of(self, result: Any) -> dict[str, Table]:
        """Return the tables, by name."""

    def read(self, stored: StoredFolder) -> Any:
        """Return the result that a folder holds."""

    def audit(self, stored: StoredFolder, plan: Plan, options: Settings) -> Audit:
        """Recompute a folder's numbers."""

    def compare(self, first: StoredFolder, second: StoredFolder) -> tuple[bool, list[str]]:
        """Return whether two folders' results are equal, and paragraphs on how they differ."""


def product_of(experiment: Experiment) -> Product:
    """Return the steps for a config. Clustering is imported only for one that asks for it."""
    if experiment.cluster:
        from kkexp.clustering import product

        return product
    return experiments


def plan(configs: Configs, names: Sequence[str], overrides: Overrides) -> list[Plan]:
    """Plan experiments, and refuse bad input before any cell runs or any file is written."""
    if overrides.globs:
        overrides = expanded(configs, names[0], overrides)
    plans = []
    for name in names:
        experiment = load(configs, name, overrides.settings)
        plans.append(product_of(experiment).plan(experiment, overrides))
        if "dataset.path" not in overrides.settings:
            _require_data_files(name, plans[-1])
    refuse_or_drop_unused(plans, overrides.settings)
    if "prove_steps" in overrides.options and not any(plan.experiment.prove for plan in plans):
        raise InputError("prove_steps= has no effect without prove=true. Give both.")
    for plan in plans:
        product_of(plan.experiment).check_input(plan)
    return plans


def _require_data_files(name: str, plan: Plan) -> None:
    absent = sorted(str(file) for file in plan.inputs() if not file.exists())
    if not absent:
        return
    remedy = "Say where it is now, with dataset.path=FILE."
    if len(plan.inputs()) > 1 and "dataset.path" not in plan.experiment.settings:
        remedy = "Put each file in its place."  # one dataset.path= would replace them all
    raise InputError(f"{name} reads {' and '.join(absent)}, and there is no such file. {remedy}")


def folder_for(plan: Plan, out: Path | None, *, committed: bool = False) -> Folder:
    """Return a plan's folder, or refuse before any work one that cannot take its files."""
    folder = Folder(out, plan.experiment.name, committed)
    folder.check(product_of(plan.experiment).file_names(plan), plan.inputs())
    return folder


def run(
    plan: Plan,
    options: Settings,
    command: str,
    folder: Folder | None,
    echo: Callable[[str], object] | None = None,
) -> Any:
    """Compute a plan, write its folder if it has one, and return its result.

    The cache is a folder too, so by default only a run that writes files of its own uses it.
    """
    if folder and not folder.committed:
        options = {"cache": BUILT_IN_ONLY} | options
    product = product_of(plan.experiment)
    result = product.compute(plan, options, command)
    product.present(result, lambda: plan, options, folder, echo)
    return result
