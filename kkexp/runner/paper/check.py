"""`kkexp check`: recompute the experiments that a file of published numbers names."""

import logging

from kkexp.config.configs import PUBLISHED, Configs
from kkexp.config.overrides import Overrides
from kkexp.errors import unknown
from kkexp.flows import products
from kkexp.runner.paper import published
from kkexp.runner.paper.published import Comparison, Published
from kkexp.runner.tables.results import FILE_OPTIONS

log = logging.getLogger("kkexp")


def check_published(configs: Configs, overrides: Overrides) -> tuple[list[Comparison], list[str]]:
    """Return each number beside what is computed without the cache, and the failed cells."""
    overrides.forbid("check", "out", *FILE_OPTIONS)
    if "published" not in overrides.options and configs.user_folders:
        log.warning("no published= is given, so these are the chapter's numbers")
    numbers = published.read_published(overrides.path("published") or PUBLISHED)
    if "experiment" in overrides.options:
        numbers = _only_of(numbers, overrides.options["experiment"].split(","))
    names = _known_experiments(configs, numbers)
    plans = products.plan(configs, names, overrides) if names else []

    tables, failures = {}, []
    for plan in plans:
        product = products.product_of(plan.experiment)
        options = overrides.options | {"cache": False}
        result = product.compute(plan, options, "")
        tables[plan.experiment.name] = product.tables_of(result)
        failures += result.failures
    return published.compare(numbers, tables), failures


def _only_of(numbers: list[Published], names: list[str]) -> list[Published]:
    tables = {number.table for number in numbers}
    for name in names:
        if name not in tables:
            raise unknown("published table", name, tables)
    log.info("checking only the numbers of %s", ",".join(names))
    return [number for number in numbers if number.table in names]


def _known_experiments(configs: Configs, numbers: list[Published]) -> list[str]:
    """Return the experiments that the numbers name, and warn of any that has no config."""
    known = configs.files("experiment")
    names = []
    for name in dict.fromkeys(number.table for number in numbers):
        if name in known:
            names.append(name)
        else:
            log.warning("%s Add its folder with --config-dir.", unknown("experiment", name, known))
    return names
