"""Weka's ARFF format to a table. SciPy's reader has no strings, sparse rows or line numbers."""

import re
from dataclasses import dataclass, replace

from kkexp.data.read.table import RawTable, Rows, check_cells
from kkexp.data.reading import Form, ReadWarning
from kkexp.errors import InputError

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
NOT_PLAIN = re.compile(r"""['"%{]""")


@dataclass(frozen=True)
class Attribute:
    """A column. `default` is its value where a sparse row leaves it out."""

    name: str
    numeric: bool
    default: str


def is_arff(lines: list[str]) -> bool:
    """Say whether the first line that is not a comment opens an ARFF header."""
    first = next((line for line in map(str.strip, lines) if line and line[0] != "%"), "")
    return bool(re.match(r"@(relation|attribute)\s", first, re.IGNORECASE))


def arff_table(lines: list[str], form: Form) -> RawTable:
    """Read the declared columns. One that is not declared numeric is text, even {0, 1}."""
    attributes, data_line = _header(lines)
    check_cells(len(lines) - data_line, len(attributes))
    rows: Rows = {}
    weighted_lines = []
    for line, text in enumerate(map(str.strip, lines[data_line:]), data_line + 1):
        if text and not text.startswith("%"):
            rows[line], has_weight = _row(line, text, attributes)
            if has_weight:
                weighted_lines.append(line)
    warnings = [ReadWarning("weights", lines=weighted_lines)] if weighted_lines else []

    names = [attribute.name for attribute in attributes]
    table = RawTable.of_rows(names, rows, replace(form, kind="arff"))
    columns = zip(table.cells, attributes, strict=True)
    types = {name: "nominal" for name, attribute in columns if not attribute.numeric}
    return replace(table, warnings=warnings, types=types, decimal=".")


def _header(lines: list[str]) -> tuple[list[Attribute], int]:
    """Return the declared columns, and the line that says @data."""
    attributes: list[Attribute] = []
    for line, text in enumerate(lines, 1):
        keyword, *rest = _tokens(text) or [""]
        if keyword.lower() == "@data":
            return attributes, line
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(line, rest))
    raise InputError("it has an ARFF header and no @data line. Put one above the rows.")


def _row(line: int, text: str, attributes: list[Attribute]) -> tuple[list[str], bool]:
    """Return a line's cells, and whether it ends in a weight such as {2.5}."""
    cells = list(map(str.strip, text.split(",")))
    if len(cells) == len(attributes) and not NOT_PLAIN.search(text):
        return cells, False
    tokens = _tokens(text)
    has_weight = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"
    if has_weight:
        tokens = tokens[:-3]
    if tokens[:1] == ["{"]:
        return _sparse_row(line, tokens, attributes), has_weight
    if len(tokens) != len(attributes):
        raise InputError(
            f"line {line} has {len(tokens)} values and the header declares {len(attributes)}. "
            "Correct the line."
        )
    return list(map(_unquoted, tokens)), has_weight


def _tokens(text: str) -> list[str]:
    """Cut a line into values and braces, without its comment."""
    return [token for token in TOKEN.findall(text) if not token.startswith("%")]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token

    def unescaped(escape: re.Match[str]) -> str:
        return " " if escape[1] in "nrt" else escape[1]

    return re.sub(r"\\(.)", unescaped, token[1:-1]).strip()


def _attribute(line: int, tokens: list[str]) -> Attribute:
    if len(tokens) < 2 or tokens[1].lower() == "relational":
        raise InputError(
            f"line {line} declares no plain column. Write it like @attribute length numeric."
        )
    name, kind, *values = map(_unquoted, tokens)
    if kind.lower().startswith(("numeric", "real", "integer")):
        return Attribute(name, True, "0")
    if kind == "{" and values:
        return Attribute(name, False, values[0])
    return Attribute(name, False, "")


def _sparse_row(line: int, tokens: list[str], attributes: list[Attribute]) -> list[str]:
    """Write out a row such as {0 1.5, 3 yes}."""
    cells = [attribute.default for attribute in attributes]
    positions, values = tokens[1:-1:2], tokens[2:-1:2]
    positions_exist = all(
        position.isdecimal() and int(position) < len(cells) for position in positions
    )
    if not positions_exist or len(positions) != len(values) or tokens[-1] != "}":
        raise InputError(
            f"line {line} is no sparse row of {len(cells)} columns. Write it like {{0 1.5, 2 7}}."
        )
    for position, value in zip(positions, values, strict=True):
        cells[int(position)] = _unquoted(value)
    return cells
