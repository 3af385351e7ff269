"""`kkexp check`: recompute the experiments that a file of published numbers names."""

import logging
from dataclasses import replace

from kkexp.config.configs import Configs
from kkexp.config.overrides import Overrides
from kkexp.config.settings import FILE_OPTIONS
from kkexp.errors import unknown
from kkexp.runner.paper.comparison import Comparison, compare_published
from kkexp.runner.paper.published import Published, chapter_numbers, read_published
from kkexp.runner.run import compute, plan_experiments
from kkexp.runner.tables.build import cell_tables

log = logging.getLogger("kkexp")


def check_published(configs: Configs, overrides: Overrides) -> tuple[list[Comparison], list[str]]:
    """Return each number beside what is computed without the cache, and the failed cells."""
    overrides.forbid("check", "out", *FILE_OPTIONS)
    options = replace(overrides.options, cache=False)
    if not options.published and configs.user_folders:
        log.warning("no published= is given, so these are the chapter's numbers")
    numbers = read_published(options.published) if options.published else chapter_numbers()
    if options.experiment:
        numbers = _only_of(numbers, options.experiment.split(","))
    chosen = [configs.experiment(name) for name in _known_experiments(configs, numbers)]
    plans = plan_experiments(configs, chosen, overrides) if chosen else []

    tables, failures = {}, []
    for plan in plans:
        result = compute(plan, options)
        tables[plan.experiment.name] = cell_tables(result)
        failures += result.failures
    return compare_published(numbers, tables), failures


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
