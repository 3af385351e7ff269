"""The reader's findings as sentences."""

from collections.abc import Callable
from typing import Any

from kkexp.data.read.reading import Fact, Reading, listed

FORMS = {
    "text": "{sep}-separated, {encoding}",
    "arff": "ARFF, {encoding}",
    "workbook": "sheet '{sheet}'",
    "npy": "NumPy array",
}
TRAITS = {
    "guessed": "a guess that encoding= overrules",
    "ragged": "a run of tabs or spaces counts as one tab",
    "no_header": "no header",
    "decimal_comma": "decimal comma",
}
COLUMNS = {
    "empty": "Left out column '{column}': empty.",
    "formulas": "Left out column '{column}': its formulas were never calculated.",
    "text": "Left out column '{column}': text, such as '{example}'.",
    "id": "Left out column '{column}': an ID.",
    "counter": "Left out column '{column}': a row number or an ID.",
    "constant": "Left out column '{column}': the same in every row.",
    "not_named": "Left out column '{column}': not in features=.",
    "excluded": "Left out column '{column}': in exclude=.",
    "not_needed": "Left out column '{column}': the model does not use it.",
}
ROWS = {
    "blank": "Left out {lines}: blank.",
    "formulas": "Left out {lines}: formulas that were never calculated.",
    "continued": "Read {lines} as part of a quoted cell that starts higher up.",
    "beside": "Left out what stands apart, beside the table, on {lines}.",
    "stray": "Left out {lines}: a lone cell under the table.",
    "above": "Left out {lines}: above the table.",
    "units": "Left out {lines}: a second header, or units.",
    "misfit": "Left out {lines}: {names} names for {width} columns.",
    "header": "Left out {lines}: the header again.",
    "comment": "Left out {lines}: a comment.",
    "note": "Left out {lines}: a note under the table.",
    "total": "Left out {lines}: a total.",
    "missing": "Left out {lines}: a value is missing.",
}
DOUBTS = {
    "stray_quote": "a quote opens a cell on {lines} and does not close it. It is read as part of "
    "the text, and each line as a row.",
    "formulas": "the formulas on {lines} were never calculated, and so have no values. To use "
    "them, open the workbook in a spreadsheet and save it.",
    "weights": "the weights on {lines} are not used: every row counts once.",
    "two_columns": "this is read as two columns. For one with decimal commas, give sep=semicolon.",
    "negative": "line {line}, column '{column}': '{cell}' is read as {number}, and its like as "
    "negative too. If they are not, write them as plain numbers.",
    "unit": "'{column}' is left out as text. To use it, write plain numbers, not '{example}'.",
    "spaced": "'{column}' is left out as text. If '{example}' is several numbers, give sep=space.",
    "by_position": "it has no header, so its columns are taken to be {columns}, in that order.",
    "maybe_id": "'{column}' is a feature, though its whole numbers all differ, as IDs do. If it is "
    "an ID, give exclude={exclude}.",
    "maybe_label": "'{column}' is a feature. If it holds the true classes, give label='{column}'.",
    "few_values": "with so few values in {columns}, the gaps between them may be taken for "
    "clusters. To leave out a code or a year, give exclude={exclude}.",
    "unlabelled": "no label on {lines}: clustered, but not scored.",
    "spellings": "the labels {labels} count as different classes. If they are one, spell them "
    "alike.",
    "spread": "the spread of '{column}' dwarfs the rest. To weigh all features alike, give "
    "scale=standard.",
}
LISTS: dict[str, Callable[[Any], str]] = {
    "lines": listed,
    "columns": lambda names: ", ".join(f"'{name}'" for name in names),
    "labels": lambda names: " and ".join(f"'{name}'" for name in names),
}


def account(read: Reading | Fact) -> list[str]:
    """Say what was read and what was left out, from a reading or its facts."""
    facts = _facts(read)
    form, columns, rows = facts["form"], facts["columns_left_out"], facts["rows_left_out"]
    texts = [name for name, kind in facts["features"].items() if kind == "text"]
    gaps = ", ".join(f"{count:,} in '{name}'" for name, count in facts["gaps"].items())
    return [
        _source(facts),
        f"Features: {', '.join(facts['features'])}.",
        *([f"Text features, each weighing as one column: {', '.join(texts)}."] if texts else []),
        *([f"True labels, for scoring only: {facts['label']}."] if facts["label"] else []),
        *(COLUMNS[why["code"]].format(column=name, **why) for name, why in columns.items()),
        *(ROWS[code].format(lines=listed(at), **form) for code, at in rows.items()),
        *([f"Missing values that are filled in: {gaps}."] if gaps else []),
    ]


def doubts(read: Reading | Fact) -> list[str]:
    """Say what may have been misread, each with its remedy."""
    return [
        DOUBTS[doubt["code"]].format(**{k: LISTS.get(k, str)(v) for k, v in doubt.items()})
        for doubt in _facts(read)["doubts"]
    ]


def _facts(read: Reading | Fact) -> Fact:
    return read.facts() if isinstance(read, Reading) else read


def _source(facts: Fact) -> str:
    form, rows = facts["form"], f"{facts['n_rows']:,} row{'s' * (facts['n_rows'] != 1)}"
    if form["kind"] == "frame":
        return f"Read {rows} from a DataFrame."
    how = [FORMS[form["kind"]].format(**form), *(TRAITS[key] for key in TRAITS if form.get(key))]
    return f"Read {rows} from {facts['file']} ({', '.join(how)})."
