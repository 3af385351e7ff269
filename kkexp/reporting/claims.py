"""The texts' claims, and verdicts on them that are computed from the experiments' tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd
from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from kkexp.config.configs import PUBLISHED, ROOT, Configs
from kkexp.reporting import published
from kkexp.reporting.language import N_, _
from kkexp.reporting.published import Tables
from kkexp.reporting.tables import Table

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
class Judged:
    """A claim, its verdict, and the numbers that decide it."""

    number: int
    claim: Claim
    verdict: str
    evidence: str


class _MissingError(Exception):
    """Overrides have removed what a claim needs."""


@dataclass
class _Reader:
    """The functions that a claim's expressions may call."""

    tables: Tables
    own: str

    def _tables(self, experiment: str | None) -> Mapping[str, Table]:
        if not self.tables.get(experiment or self.own):
            raise _MissingError(f"experiment={experiment or self.own}")
        return self.tables[experiment or self.own]

    def cells(self, column: str, experiment: str | None = None, **where: Any) -> list[Any]:
        """Return a column's values where the settings are as given, in the order given."""
        tables = [table for table in self._tables(experiment).values() if column in table.frame]
        listed = any(isinstance(value, list) for value in where.values())
        values = []
        for combination in product(*(v if isinstance(v, list) else [v] for v in where.values())):
            wanted = dict(zip(where, combination, strict=True))
            found = [
                value
                for table in tables
                for value, cell in zip(table.frame[column].tolist(), table.cells, strict=True)
                if cell.matches(wanted)
            ]
            if not found or any(map(pd.isna, found)) or (listed and len(found) > 1):
                raise _MissingError(" ".join([column, *(f"{k}={v}" for k, v in wanted.items())]))
            values += found
        return values

    def cell(self, column: str, experiment: str | None = None, **where: Any) -> Any:
        """Return the one such value."""
        return self.cells(column, experiment, **{key: [v] for key, v in where.items()})[0]

    def as_published(self) -> list[bool]:
        """Say whether each published number matches in the table of the same name."""
        tables = {name: {name: table} for name, table in self._tables(None).items()}
        numbers = [one for one in published.read_published(PUBLISHED) if one.table in tables]
        return [one.matches for one in published.compare(numbers, tables)]


def _judge(claim: Claim, tables: Tables) -> tuple[str, str]:
    reader = _Reader(tables, claim.experiment)
    sandbox = SandboxedEnvironment(undefined=StrictUndefined)
    names = {"cell": reader.cell, "cells": reader.cells, "as_published": reader.as_published}

    def value(expression: str) -> Any:
        return sandbox.compile_expression(expression, undefined_to_none=False)(names)

    try:
        for name, expression in claim.values.items():
            names[name] = value(expression)
        refuted = claim.fails_if is None or value(claim.fails_if)
        verdict = HOLDS if value(claim.holds_if) else FAILS if refuted else UNDECIDED
    except _MissingError as error:
        return UNTESTED, _("It needs {what}, which this run does not single out.", what=error)
    return verdict, _(claim.evidence).format_map(names)


def judge_all(tables: Tables) -> list[Judged]:
    """Judge each claim whose experiment has run."""
    claims = enumerate((Claim(**entry) for entry in Configs().read(CLAIMS)["claims"]), 1)
    return [Judged(i, one, *_judge(one, tables)) for i, one in claims if one.experiment in tables]
