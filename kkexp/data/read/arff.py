"""Weka's ARFF format to a table. SciPy's reader has no strings, sparse rows or line numbers."""

import re
from dataclasses import dataclass

from kkexp.data.read.reading import Fact, Reading
from kkexp.data.read.sheet import Rows, check_cells
from kkexp.data.read.table import RawTable
from kkexp.errors import InputError

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
NOT_PLAIN = re.compile(r"""['"%{]""")


@dataclass
class Attribute:
    """A column. `default` is its value where a sparse row leaves it out."""

    name: str
    numeric: bool
    default: str


def is_arff(lines: list[str]) -> bool:
    """Say whether the first line that is not a comment opens an ARFF header."""
    first = next((line for line in map(str.strip, lines) if line and line[0] != "%"), "")
    return bool(re.match(r"@(relation|attribute)\s", first, re.IGNORECASE))


def arff_table(lines: list[str], form: Fact, reading: Reading) -> RawTable:
    """Read the declared columns. One that is not declared numeric is text, even {0, 1}."""
    reading.form = {"kind": "arff", **form}
    numbered, attributes = enumerate(map(str.strip, lines), 1), []
    for line, text in numbered:
        keyword, *rest = _tokens(text) or [""]
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(line, rest))
    else:
        raise InputError("it has an ARFF header and no @data line. Put one above the rows.")
    check_cells(len(lines) - line, len(attributes))
    rows: Rows = {}
    weighted = []
    for line, text in numbered:
        if not text or text[0] == "%":
            continue
        cells = list(map(str.strip, text.split(",")))
        if NOT_PLAIN.search(text) or len(cells) != len(attributes):
            tokens = _tokens(text)
            if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
                weighted.append(line)
                tokens = tokens[:-3]
            sparse = tokens[:1] == ["{"]
            cells = _sparse(line, tokens, attributes) if sparse else list(map(_unquoted, tokens))
        if len(cells) != len(attributes):
            raise InputError(
                f"line {line} has {len(cells)} values and the header declares {len(attributes)}. "
                "Correct the line."
            )
        rows[line] = cells
    if weighted:
        reading.doubts.append({"code": "weights", "lines": weighted})
    table = RawTable.of_rows([attribute.name for attribute in attributes], rows)
    table.types = {
        name: "nominal" for name, a in zip(table.cells, attributes, strict=True) if not a.numeric
    }
    table.decimal = "."
    return table


def _tokens(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], token[1:-1]).strip()


def _attribute(line: int, tokens: list[str]) -> Attribute:
    if len(tokens) < 2 or tokens[1].lower() == "relational":
        raise InputError(
            f"line {line} declares no plain column. Write it like @attribute length numeric."
        )
    name, kind, *values = map(_unquoted, tokens)
    if kind.lower().startswith(("numeric", "real", "integer")):
        return Attribute(name, True, "0")
    return Attribute(name, False, values[0] if kind == "{" and values else "")


def _sparse(line: int, tokens: list[str], attributes: list[Attribute]) -> list[str]:
    """Write out a row such as {0 1.5, 3 yes}."""
    cells, places, values = [a.default for a in attributes], tokens[1:-1:2], tokens[2:-1:2]
    known = all(place.isdecimal() and int(place) < len(cells) for place in places)
    if not known or len(places) != len(values) or tokens[-1] != "}":
        raise InputError(
            f"line {line} is no sparse row of {len(cells)} columns. Write it like {{0 1.5, 2 7}}."
        )
    for place, value in zip(places, values, strict=True):
        cells[int(place)] = _unquoted(value)
    return cells
