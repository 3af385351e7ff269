"""Published numbers: what each is about, and how a file of them is read."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import zip_longest
from pathlib import Path

from kkexp.config.configs import PUBLISHED
from kkexp.core.kinds import show
from kkexp.core.scores import SCORES
from kkexp.errors import InputError
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.experiment import Experiment
from kkexp.runner.tables.columns import columns_of, scores_behind

FIELDS = ["table", "row", "column", "value"]
SPREAD_FIELDS = ["sd", "runs"]

RECORD_SIGNS = {"<=": -1, "≤": -1, ">=": 1, "≥": 1}
"""What a record starts with, and the sign of a difference that beats it."""

SETTING_TOLERANCE = 1e-11
"""How near, for its size, a setting must be to the row's. Tables print settings to 12 digits."""


def as_decimal(text: str) -> Decimal | None:
    """Return a number with as many decimals as it was written with, or None for other text."""
    try:
        number = Decimal(text.replace("−", "-"))
    except InvalidOperation:
        return None
    return number if number.is_finite() and math.isfinite(number) else None


@dataclass(frozen=True)
class Published:
    """One printed value. `table` names an experiment, and `row` is like dataset=moons;h=0.5.

    The mean of some random runs may have their standard deviation, `sd`, and their number.
    A value such as <=38.3137 is a record, which we may also beat.
    """

    table: str
    row: str
    column: str
    value: str
    sd: str = ""
    runs: str = ""

    @property
    def better_side(self) -> int:
        """-1 if a lower number beats this record, 1 if a higher one does, and 0 if it is none."""
        return sum(side for sign, side in RECORD_SIGNS.items() if self.value.startswith(sign))

    @property
    def printed(self) -> str:
        """The value without the sign of a record."""
        for sign in RECORD_SIGNS:
            if self.value.startswith(sign):
                return self.value.removeprefix(sign).strip()
        return self.value

    @property
    def settings(self) -> list[str]:
        """The parts of the row, each like h=0.5."""
        return [setting.strip() for setting in self.row.split(";") if setting.strip()]

    @property
    def score_bounds(self) -> tuple[float, float] | None:
        """The least and the greatest value of a mean's score, if it has them."""
        score = SCORES.get(self.column.removesuffix("_mean"))
        return score.bounds if score else None

    def is_about(self, cell: Cell) -> bool:
        """Say whether the cell has each of the row's settings."""
        for setting in self.settings:
            key, _equals, text = setting.partition("=")
            if not _is_written_as(cell.settings.get(key.strip()), text.strip()):
                return False
        return True


def _is_written_as(value: object, text: str) -> bool:
    number = as_decimal(text)
    if number is None or isinstance(value, bool) or not isinstance(value, int | float):
        return show(value) == text
    return abs(value - float(number)) <= SETTING_TOLERANCE * abs(value)


def chapter_numbers() -> list[Published]:
    """Return the numbers that the chapter prints."""
    lines = PUBLISHED.read_text(encoding="utf-8").splitlines()
    return [Published(**fields) for fields in csv.DictReader(lines)]


def read_published(path: Path) -> list[Published]:
    """Read a text table or a workbook with the columns FIELDS, and perhaps SPREAD_FIELDS."""
    from kkexp.data.read.source import rows_of  # the chapter's own commands need no reader

    header: list[str] = []
    numbers = []
    for line, row in rows_of(path).items():
        if not set(FIELDS) <= set(header):  # a title or a spreadsheet's sep= line may come first
            header = [cell.lower() for cell in row]
            continue
        fields = dict(zip_longest(header, row, fillvalue=""))
        place = [fields[name] for name in ("table", "row", "column")]
        values = [_with_decimal_point(fields.get(name, "")) for name in ("value", *SPREAD_FIELDS)]
        number = Published(*place, *values)
        fault = _fault(number, has_extra_cells=any(row[len(header) :]))
        if fault:
            raise InputError(f"line {line} of {path} is '{','.join(row)}'. {fault}")
        numbers.append(number)
    if not numbers:
        raise InputError(f"{path} needs the header {','.join(FIELDS)} and at least one number.")
    return numbers


def _with_decimal_point(text: str) -> str:
    """Undo the decimal comma with which some spreadsheets save a number."""
    return text.replace(",", ".") if re.fullmatch(r"[<>=≤≥ ]*[-+−]?\d+,\d+", text) else text


def _fault(number: Published, *, has_extra_cells: bool) -> str | None:
    """Say what is wrong with a line, and the remedy."""
    if has_extra_cells or not (number.table and number.column and number.value):
        return "It should be like bandwidth,h=0.5,ari_max,0.175."
    looks_like_record = number.value[0] in "<>=≤≥"
    if looks_like_record and (as_decimal(number.printed) is None or number.sd or number.runs):
        return "A record is like <=38.3137 or >=0.96, and has no sd or runs."
    if not number.sd and not number.runs:
        return None
    if not number.column.endswith("_mean"):
        return (
            f"Only a mean, such as ari_mean, has sd and runs. Leave both blank for {number.column}."
        )
    sd, runs = as_decimal(number.sd), as_decimal(number.runs)
    if as_decimal(number.value) is None or sd is None or runs is None:
        return (
            "Give its value, sd and runs as plain numbers, such as 0.412,0.023,20. For an exact "
            "comparison, leave both sd and runs blank."
        )
    if sd < 0 or runs < 2 or runs != runs.to_integral_value():
        return "Its sd must be from 0 up, and its runs a whole number from 2 up."
    if number.score_bounds:
        low, high = number.score_bounds
        greatest_sd = (high - low) / 2 * math.sqrt(runs / (runs - 1))  # with half at each end
        if sd > greatest_sd:
            return (
                f"Its score lies between {low:g} and {high:g}, so its sd cannot be {number.sd}. "
                "Write 2.29% as 0.0229."
            )
    return None


def scores_needed(numbers: Iterable[Published], experiment: Experiment) -> tuple[str, ...]:
    """Return the scores that an experiment's runs must record for its published numbers."""
    names = [number.column for number in numbers if number.table == experiment.name]
    return scores_behind(names, columns_of(experiment))


def published_first(plans: Sequence[Plan], numbers: Sequence[Published]) -> list[Plan]:
    """Order plans as the published numbers name them, and then the others."""
    names = [number.table for number in numbers] + [plan.experiment.name for plan in plans]
    return sorted(plans, key=lambda plan: names.index(plan.experiment.name))
