"""Which columns of a table are features, and their values."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.dataset import Dataset
from kkexp.data.preprocess import position
from kkexp.data.read.classes import classes_of
from kkexp.data.read.numbers import is_missing
from kkexp.data.read.reading import Fact, Reading, listed
from kkexp.data.read.table import Table
from kkexp.data.read.values import Values
from kkexp.errors import InputError

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|uid)|id[\W_].*|index|row([\W_]?(no|num|number))?|n[or]\.?|№"
    r"|unnamed: \d+)|.*[a-z]I[Dd]|.*(编号|序号|学号)"
)
LABEL_NAME = re.compile(r"\W*(labels?|class|target|cluster|species|标签|类别)", re.IGNORECASE)
WITH_UNIT = re.compile(r"[-(<>~]?[$€£¥]? ?-?\d[\d.,]* ?[^\d\s:/-]{0,3}")
LARGEST = 1e100
UNUSABLE = {
    "empty": "empty",
    "formulas": "formulas without values",
    "text": "text, such as '{example}'",
    "id": "an ID",
    "counter": "a row number or an ID",
    "constant": "the same in every row",
}


class Columns:
    """A table's columns, as text or as an array's numbers, each under a name of its own."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table, self.reading, self.values = table, reading, Values(table, reading)
        self.names, self.lines = list(table.cells), table.lines
        self.unnamed_first = self.names[0] in table.unnamed and table.unnamed != set(self.names)

    def _series(self, name: str) -> pd.Series:
        return pd.Series(self.table.cells[name], self.lines)

    def _numbers(self, names: list[str]) -> dict[str, Floats]:
        remedy = "Correct it" + (", or name the others with features=." if names[1:] else ".")
        return self.values.numbers(dict.fromkeys(names, remedy))

    def _why_text(self, name: str) -> Fact:
        example = next((c for c in map(str, self.table.cells[name]) if not is_missing(c)), None)
        if example is None and name in self.table.uncalculated:
            return {"code": "formulas"}
        if example and WITH_UNIT.fullmatch(example) and not ID_NAME.fullmatch(name):
            self.reading.doubts.append({"code": "unit", "column": name, "example": example})
        return {"code": "empty"} if example is None else {"code": "text", "example": example[:40]}

    def _is_id(self, name: str, values: Floats, *, first: bool) -> bool:
        """Whole numbers that count the rows, or that are named as an ID."""
        values = values[np.isfinite(values)]
        if len(values) < 2 or (values % 1).any():
            return False
        distinct = len(np.unique(values)) == len(values)
        if ID_NAME.fullmatch(name) or (name == self.names[0] and distinct and self.unnamed_first):
            return True
        if len(values) < 20:
            return len(values) > 4 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
        if distinct and (np.ptp(values) < len(values) or (first and (np.diff(values) > 0).all())):
            return True
        if distinct and first:
            self.reading.doubts.append({"code": "maybe_id", "column": name})
        return False

    def _features(self, label: str | None, wanted: Sequence[str] | None) -> dict[str, Floats]:
        """Return the features' values, and note why each other column is left out."""
        others, why = [name for name in self.names if name != label], self.reading.columns_left_out
        if wanted is not None:
            chosen = list(dict.fromkeys(self.names[position(n, self.names)] for n in wanted))
            if label in chosen:
                raise InputError(f"'{label}' is the label. Take it out of features=.")
            why |= {name: {"code": "not_named"} for name in others if name not in chosen}
            return self._numbers(chosen)
        why |= {name: self._why_text(name) for name in others if not self.values.is_numeric(name)}
        named = [name for name in others if name not in why and ID_NAME.fullmatch(name)]
        why |= {name: {"code": "id"} for name in named if self._mixed(name)}
        found = self._numbers([name for name in others if name not in why])
        for name, values in found.items():
            if self._is_id(name, values, first=name == others[0]):
                why[name] = {"code": "counter"}
            elif (values == values[0]).all():
                why[name] = {"code": "constant"}
        found = {name: values for name, values in found.items() if name not in why}
        self._doubt_codes(found, label)
        return found

    def _doubt_codes(self, features: dict[str, Floats], label: str | None) -> None:
        """Warn of features that look like classes or categories among measurements."""
        levels = {name: pd.Series(values).nunique() for name, values in features.items()}
        codes = [name for name, count in levels.items() if count <= 5]
        if named := [name for name in features if label is None and LABEL_NAME.fullmatch(name)]:
            self.reading.doubts.append({"code": "maybe_label", "column": named[0]})
        elif 0 < len(codes) <= 3 and max(levels.values()) >= 20:
            self.reading.doubts.append({"code": "few_values", "columns": codes})

    def _mixed(self, name: str) -> bool:
        """Say whether a column has codes such as 17b among its whole numbers."""
        cells = self._series(name).astype(str)
        return bool(cells.str.fullmatch(r"[\w-]*").all() and not cells.str.isdecimal().all())

    def dataset(self, label: str | None, features: Sequence[str] | None, *, drop: bool) -> Dataset:
        """Return the complete rows as a dataset, which carries the account of the rest."""
        reading = self.reading
        if len(self.lines) < 2:
            raise InputError("it has under two rows of data. Clustering needs at least two.")
        reading.label = label = None if label is None else self.names[position(label, self.names)]
        values = pd.DataFrame(self._features(label, features), self.lines)
        left_out = reading.columns_left_out
        codes = {name: why["code"] for name, why in left_out.items()}
        if values.empty:
            reasons = "; ".join(
                f"'{n}' is {UNUSABLE[codes[n]].format(**left_out[n])}" for n in codes
            )
            same = "its rows are identical, so " if "constant" in codes.values() else ""
            raise InputError(
                f"{same}no column is left to cluster by: {reasons}. It needs numbers that vary "
                "(features= overrules, and sep= names the separator)."
            )
        values = self._without_sum(values)
        for row, column in np.argwhere(values.abs().to_numpy() > LARGEST)[:1]:
            raise InputError(
                f"line {values.index[row]}, column '{values.columns[column]}': "
                f"{values.iat[row, column]:g} is infinite or too large. Correct or remove it."
            )
        kept = [n for n in codes if codes[n] in ("id", "counter") or ID_NAME.fullmatch(n)]
        kept += [label] if label else []
        reading.rows = pd.DataFrame({name: self._series(name) for name in kept}, values.index)
        reading.values = values = self._complete(values, drop)
        if (values == values.iloc[0]).all(axis=None):
            raise InputError("its rows are identical. Clustering needs rows that differ.")
        X, names = np.ascontiguousarray(values, float), tuple(values.columns)
        if label is None:
            return Dataset(X, None, names, reading=reading)
        y, classes = classes_of(self._series(label)[values.index], reading)
        return Dataset(X, y, names, classes, reading)

    def _without_sum(self, values: pd.DataFrame) -> pd.DataFrame:
        """Remove a last row that adds up all the others, whatever it is called."""
        last, above = values.iloc[-1], values.iloc[:-1]
        if (
            len(above) > 4
            and np.allclose(last, above.sum(), 1e-6, 0)
            and (last > above.max()).any()
        ):
            self.reading.rows_left_out.setdefault("total", []).append(last.name)
            return above
        return values

    def _complete(self, values: pd.DataFrame, drop: bool) -> pd.DataFrame:
        gaps = values.isna()
        lines = values.index[gaps.any(axis=1)].tolist()
        where = ", ".join(f"'{name}'" for name in values.columns[gaps.any()][:6])
        if lines and not drop:
            raise InputError(
                f"values of {where} are missing on {listed(lines)}. Fill them in, or give "
                "missing=drop to leave those rows out."
            )
        if len(values) - len(lines) < 2:
            raise InputError(f"under two rows have all of {where}. Choose columns with features=.")
        self.reading.rows_left_out["missing"] = lines
        return values.drop(index=lines)
