"""The texts' claims, and verdicts on them that are computed from the experiments' tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal

import pandas as pd
from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from kkexp.config.configs import ROOT, Configs
from kkexp.config.settings import Settings
from kkexp.render.language import N_, _
from kkexp.runner.paper.comparison import Tables, compare_published
from kkexp.runner.paper.published import chapter_numbers
from kkexp.runner.tables.build import CellTable

CLAIMS = ROOT / "experiments" / "claims" / "claims.yaml"
HOLDS, FAILS, UNDECIDED, UNTESTED = N_("holds"), N_("fails"), N_("not decided"), N_("not tested")


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One entry of claims.yaml. `values`, `holds_if` and `fails_if` are Jinja expressions."""

    source: str
    claim: str
    experiment: str
    condition: str
    values: dict[str, str]
    evidence: str
    holds_if: str
    fails_if: str | None = None
    timing: bool = False


@dataclass(frozen=True)
class Judgement:
    """A claim, its verdict, and the numbers that decide it."""

    number: int
    claim: Claim
    verdict: str
    evidence: str
    values: dict[str, Any] = field(default_factory=dict)  # by their names in the claim


class _MissingError(Exception):
    """Overrides have removed what a claim needs."""


@dataclass
class _ClaimFunctions:
    """The functions that a claim's expressions may call."""

    tables: Tables
    default_experiment: str

    def _tables_of(self, experiment: str | None) -> Mapping[str, CellTable]:
        name = experiment or self.default_experiment
        if not self.tables.get(name):
            raise _MissingError(f"experiment={name}")
        return self.tables[name]

    def cells(self, column: str, experiment: str | None = None, **where: Any) -> list[Any]:
        """Return a column's values in the rows that have these settings.

        If a setting is given a list, each of its values must name one row, and sets the order.
        """
        has_list = any(isinstance(value, list) for value in where.values())
        choices = [value if isinstance(value, list) else [value] for value in where.values()]
        values = []
        for combination in product(*choices):
            settings = dict(zip(where, combination, strict=True))
            matching = self._values(column, experiment, settings)
            is_ambiguous = has_list and len(matching) > 1
            if not matching or is_ambiguous or any(map(pd.isna, matching)):
                overrides = [f"{key}={value}" for key, value in settings.items()]
                raise _MissingError(" ".join([column, *overrides]))
            values += matching
        return values

    def _values(self, column: str, experiment: str | None, settings: Settings) -> list[Any]:
        values = []
        for table in self._tables_of(experiment).values():
            if column in table.frame:
                rows = zip(table.cells, table.frame[column].tolist(), strict=True)
                values += [value for cell, value in rows if cell.matches(settings)]
        return values

    def cell(self, column: str, experiment: str | None = None, **where: Any) -> Any:
        """Return a column's value in the one row that has these settings."""
        as_lists = {key: [value] for key, value in where.items()}
        return self.cells(column, experiment, **as_lists)[0]

    def as_published(self) -> list[bool]:
        """Say whether each published number matches in the table of the same name."""
        tables = {name: {name: table} for name, table in self._tables_of(None).items()}
        numbers = [item for item in chapter_numbers() if item.table in tables]
        return [comparison.matches for comparison in compare_published(numbers, tables)]


def judge_all(tables: Tables, part: Literal["claims", "exercises"] = "claims") -> list[Judgement]:
    """Judge each of the claims, or of the exercises' predictions, whose experiment has run."""
    judgements = []
    for number, entry in enumerate(Configs().read(CLAIMS)[part], 1):
        claim = Claim(**entry)
        if claim.experiment in tables:
            judgements.append(_judge(number, claim, tables))
    return judgements


def _judge(number: int, claim: Claim, tables: Tables) -> Judgement:
    functions = _ClaimFunctions(tables, claim.experiment)
    names: dict[str, Any] = {
        "cell": functions.cell,
        "cells": functions.cells,
        "as_published": functions.as_published,
    }
    try:
        for name, expression in claim.values.items():
            names[name] = _evaluate(expression, names)
        verdict = _verdict(claim, names)
    except _MissingError as error:
        evidence = _("It needs {what}, which this run does not single out.", what=error)
        return Judgement(number, claim, UNTESTED, evidence)

    values = {name: names[name] for name in claim.values}
    evidence = _(claim.evidence).format_map(values)
    return Judgement(number, claim, verdict, evidence, values)


def _verdict(claim: Claim, names: Mapping[str, Any]) -> str:
    if _evaluate(claim.holds_if, names):
        return HOLDS
    if claim.fails_if is None or _evaluate(claim.fails_if, names):
        return FAILS
    return UNDECIDED


def _evaluate(expression: str, names: Mapping[str, Any]) -> Any:
    sandbox = SandboxedEnvironment(undefined=StrictUndefined)
    return sandbox.compile_expression(expression, undefined_to_none=False)(names)
