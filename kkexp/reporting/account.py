"""The reader's findings as sentences."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from kkexp.data.read.reading import Fact
from kkexp.reporting.language import N_, _, listed

FORMS = {
    "text": N_("{sep}-separated, {encoding}"),
    "arff": N_("ARFF, {encoding}"),
    "workbook": N_("sheet '{sheet}'"),
    "npy": N_("NumPy array"),
}
TRAITS = {
    "guessed": N_("a guess that encoding= overrules"),
    "ragged": N_("a run of tabs or spaces counts as one tab"),
    "no_header": N_("no header"),
    "decimal_comma": N_("decimal comma"),
}
COLUMNS = {
    "empty": N_("Left out column '{column}': empty."),
    "formulas": N_("Left out column '{column}': its formulas were never calculated."),
    "text": N_("Left out column '{column}': text, such as '{example}'."),
    "id": N_("Left out column '{column}': an ID."),
    "counter": N_("Left out column '{column}': a row number or an ID."),
    "constant": N_("Left out column '{column}': the same in every row."),
    "not_named": N_("Left out column '{column}': not in features=."),
    "excluded": N_("Left out column '{column}': in exclude=."),
    "not_needed": N_("Left out column '{column}': the model does not use it."),
}
ROWS = {
    "blank": N_("Left out {lines}: blank."),
    "formulas": N_("Left out {lines}: formulas that were never calculated."),
    "continued": N_("Read {lines} as part of a quoted cell that starts higher up."),
    "beside": N_("Left out what stands apart, beside the table, on {lines}."),
    "stray": N_("Left out {lines}: a lone cell under the table."),
    "above": N_("Left out {lines}: above the table."),
    "units": N_("Left out {lines}: a second header, or units."),
    "misfit": N_("Left out {lines}: {names} names for {width} columns."),
    "header": N_("Left out {lines}: the header again."),
    "comment": N_("Left out {lines}: a comment."),
    "note": N_("Left out {lines}: a note under the table."),
    "total": N_("Left out {lines}: a total."),
    "missing": N_("Left out {lines}: a value is missing."),
}
DOUBTS = {
    "stray_quote": N_(
        "a quote opens a cell on {lines} and does not close it. It is read as part of "
        "the text, and each line as a row."
    ),
    "formulas": N_(
        "the formulas on {lines} were never calculated, and so have no values. To use "
        "them, open the workbook in a spreadsheet and save it."
    ),
    "weights": N_("the weights on {lines} are not used: every row counts once."),
    "two_columns": N_(
        "this is read as two columns. For one with decimal commas, give sep=semicolon."
    ),
    "negative": N_(
        "line {line}, column '{column}': '{cell}' is read as {number}, and its like as "
        "negative too. If they are not, write them as plain numbers."
    ),
    "unit": N_("'{column}' is left out as text. To use it, write plain numbers, not '{example}'."),
    "spaced": N_(
        "'{column}' is left out as text. If '{example}' is several numbers, give sep=space."
    ),
    "by_position": N_("it has no header, so its columns are taken to be {columns}, in that order."),
    "maybe_id": N_(
        "'{column}' is a feature, though its whole numbers all differ, as IDs do. If it is "
        "an ID, give exclude={exclude}."
    ),
    "maybe_label": N_(
        "'{column}' is a feature. If it holds the true classes, give label='{column}'."
    ),
    "few_values": N_(
        "with so few values in {columns}, the gaps between them may be taken for "
        "clusters. To leave out a code or a year, give exclude={exclude}."
    ),
    "unlabelled": N_("no label on {lines}: clustered, but not scored."),
    "spellings": N_(
        "the labels {labels} count as different classes. If they are one, spell them alike."
    ),
    "spread": N_(
        "the spread of '{column}' dwarfs the rest. To weigh all features alike, give "
        "scale=standard."
    ),
}
SEPARATORS = (N_("comma"), N_("semicolon"), N_("tab"), N_("pipe"), N_("space"))


def _lines(numbers: Sequence[int]) -> str:
    one, several = N_("line {numbers}"), N_("lines {numbers}")
    return _(several if len(numbers) > 1 else one, numbers=listed(sorted(numbers)))


def _quoted(names: Iterable[str]) -> list[str]:
    return [f"'{name}'" for name in names]


LISTS: dict[str, Callable[[Any], str]] = {
    "lines": _lines,
    "columns": lambda names: listed(_quoted(names), 30),
    "labels": lambda names: _(" and ").join(_quoted(names)),
}


def account(facts: Fact) -> list[str]:
    """Say what was read and what was left out, from a reading's facts."""
    form, columns, rows = facts["form"], facts["columns_left_out"], facts["rows_left_out"]
    said = [_source(facts), _("Features: {columns}.", columns=listed(facts["features"], 100))]
    if texts := [name for name, kind in facts["features"].items() if kind == "text"]:
        said.append(
            _("Text features, each weighing as one column: {columns}.", columns=listed(texts, 100))
        )
    if facts["label"]:
        said.append(_("True labels, for scoring only: {column}.", column=facts["label"]))
    said += [_(COLUMNS[why["code"]], column=name, **why) for name, why in columns.items()]
    said += [_(ROWS[code], lines=_lines(at), **form) for code, at in rows.items()]
    if gaps := [_("{n:,} in '{column}'", n=n, column=name) for name, n in facts["gaps"].items()]:
        said.append(_("Missing values that are filled in: {gaps}.", gaps=listed(gaps, 100)))
    return said


def doubts(facts: Fact) -> list[str]:
    """Say what may have been misread, each with its remedy."""
    return [
        _(DOUBTS[doubt["code"]], **{k: LISTS.get(k, str)(v) for k, v in doubt.items()})
        for doubt in facts["doubts"]
    ]


def _source(facts: Fact) -> str:
    form, n = facts["form"], facts["n_rows"]
    rows = _("1 row") if n == 1 else _("{n:,} rows", n=n)
    if form["kind"] == "frame":
        return _("Read {rows} from a DataFrame.", rows=rows)
    form = form | ({"sep": _(form["sep"])} if form.get("sep") in SEPARATORS else {})
    how = [_(FORMS[form["kind"]], **form), *(_(TRAITS[key]) for key in TRAITS if form.get(key))]
    return _("Read {rows} from {file} ({how}).", rows=rows, file=facts["file"], how=listed(how))
