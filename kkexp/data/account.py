"""Sentences about how a table was read, made from its `Reading`.

The tables here are keyed by the reading's codes.
No sentence quotes a cell of a column that is left out, since the page may be sent to others.
"""

import logging
from collections.abc import Iterable, Sequence

from kkexp.data.reading import Conversion, Reading, ReadWarning
from kkexp.render.language import N_, _, listed

log = logging.getLogger("kkexp")

FORMS = {
    "text": N_("{sep}-separated, {encoding}"),
    "arff": N_("ARFF, {encoding}"),
    "workbook": N_("sheet '{sheet}'"),
    "npy": N_("NumPy array"),
    "npz": N_("NumPy arrays"),
    "mat": N_("MATLAB file"),
    "parquet": N_("Parquet file"),
    "libsvm": N_("LIBSVM file"),
}
FORM_DETAILS = {
    "guessed": N_("a guess that encoding= overrules"),
    "ragged": N_("a run of tabs or spaces counts as one tab"),
    "no_header": N_("no header"),
    "decimal_comma": N_("decimal comma"),
    "sparse": N_("sparse"),
    "merged": N_("a merged cell counts in each of its rows"),
    "hidden_sheets": N_("hidden sheets are passed over"),
}
COLUMNS = {
    "empty": N_("Left out column '{column}': empty."),
    "formulas": N_("Left out column '{column}': its formulas were never calculated."),
    "text": N_("Left out column '{column}': text."),
    "id": N_("Left out column '{column}': an ID."),
    "code": N_("Left out column '{column}': a code, and no quantity."),
    "counter": N_("Left out column '{column}': a row number or an ID."),
    "constant": N_("Left out column '{column}': the same in every row."),
}
COLUMN_LISTS = {
    "not_named": N_("Left out, since not in features=: {columns}."),
    "excluded": N_("Left out by exclude=: {columns}."),
    "not_needed": N_("Left out, since the model does not use them: {columns}."),
    "described": N_("These describe the clusters, and do not shape them: {columns}."),
}
ROWS = {
    "blank": N_("Left out {lines}: blank."),
    "formulas": N_("Left out {lines}: formulas that were never calculated."),
    "continued": N_("Read {lines} as part of a quoted cell that starts higher up."),
    "beside": N_("Left out what stands apart, beside the table, on {lines}."),
    "stray": N_("Left out {lines}: a lone cell under the table."),
    "above": N_("Left out {lines}: above the table."),
    "size": N_("Left out {lines}: the size of the table."),
    "units": N_("Left out {lines}: a second header, or units."),
    "misfit": N_("Left out {lines}: {names} names for {width} columns."),
    "header": N_("Left out {lines}: the header again."),
    "comment": N_("Left out {lines}: a comment."),
    "note": N_("Left out {lines}: a note under the table."),
    "total": N_("Left out {lines}: a total."),
    "missing": N_("Left out {lines}: a value is missing."),
    "no_feature": N_("Left out {lines}: every feature is missing, in {n:,} of the rows."),
}
WARNINGS = {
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
        "line {line}, column '{column}': '{cell}' is read as {number}, and so on for others "
        "like it. If they are not negative, write them as plain numbers."
    ),
    "unit": N_(
        "'{column}' is left out as text, since its numbers have a unit. To use it, write plain "
        "numbers."
    ),
    "spaced": N_(
        "'{column}' is left out as text. If its cells are several numbers, give sep=space."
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
        "with so few values in {columns}, the empty space between them may pass for "
        "clusters. To leave out a code or a year, give exclude={exclude}."
    ),
    "unlabelled": N_("no label on {lines}: clustered, but not scored."),
    "spellings": N_(
        "the labels {labels} count as different classes. If they are one, spell them alike."
    ),
    "serial": N_(
        "'{column}' is a feature, though its numbers look like a spreadsheet's dates. If they are, "
        "give exclude={exclude}."
    ),
    "zero_padded": N_(
        "'{column}' is a feature, though its numbers start with zeros, as codes do. If it is a "
        "code, give exclude={exclude}."
    ),
    "merged": N_("in '{column}', {labels} count as one value. If they differ, rename one."),
    "unseen": N_(
        "'{column}' has values that the model does not know, in {n_rows} of the rows: {values}. "
        "They count as none of its categories."
    ),
    "percent": N_(
        "'{column}' has percent signs either here or in the fitted table, but not in both. 5% is "
        "read as 0.05, so check that '{example}' is on the same scale."
    ),
    "other_width": N_(
        "it has no header, and {width} columns, unlike the fitted table. Check that {columns}, "
        "counted from the left, are still the features."
    ),
    "distances": N_(
        "it looks like a table of distances or similarities. Each row is taken as a point, and "
        "those numbers as its features."
    ),
    "hidden_rows": N_("the workbook hides {lines}. Hidden rows are used like any other."),
    "hidden_columns": N_("the workbook hides the columns {columns}. They are read like any other."),
    "spread": N_(
        "the spread of '{column}' dwarfs the rest. To weigh all features alike, give "
        "scale=standard."
    ),
}
SEPARATORS = (N_("comma"), N_("semicolon"), N_("tab"), N_("pipe"), N_("space"))

EXPECTED_ROW_CODES = ("blank", "continued", "missing")
"""These lines hold nothing, or are read as part of a row, or were dropped by missing=drop."""

MOST_COLUMNS_LISTED = 100
"""A sentence lists this many columns and counts the rest. Users look their columns up here."""


def log_readings(readings: Sequence[Reading]) -> None:
    """Log what was read from each table, and then the warnings. Equal accounts are given once.

    What kkexp chose to leave out is a warning too, since Python shows nothing less by default.
    """
    omitted = {sentence for reading in readings for sentence in _omissions(reading)}
    for sentences in dict.fromkeys(tuple(account(reading)) for reading in readings):
        for sentence in sentences:
            level = logging.WARNING if sentence in omitted else logging.INFO
            log.log(level, "%s", sentence, extra={"is_account": True})
    for sentences in dict.fromkeys(tuple(warning_sentences(each.warnings)) for each in readings):
        for sentence in sentences:
            log.warning("%s", sentence)


def account(reading: Reading) -> list[str]:
    """Say what was read and what was left out."""
    sentences = [_source(reading), *_features(reading)]
    for name, conversion in reading.conversions.items():
        sentences.append(_conversion(name, conversion))
    if reading.label:
        sentences.append(_("True labels, for scoring only: {column}.", column=reading.label))
    sentences += _other_columns(reading)
    sentences += [_rows_left_out(reading, reason) for reason in reading.rows_left_out]
    counts = [_("{n:,} in '{column}'", n=n, column=name) for name, n in reading.gaps.items()]
    if counts:
        listing = listed(counts, MOST_COLUMNS_LISTED)
        sentences.append(_("Missing values that are filled in: {gaps}.", gaps=listing))
    return sentences


def warning_sentences(warnings: Iterable[ReadWarning]) -> list[str]:
    """Say what may have been misread, each with its remedy."""
    sentences = []
    for warning in warnings:
        lists = {
            "lines": _lines(warning.lines),
            "columns": listed(_quoted(warning.columns), 30),
            "values": listed(_quoted(warning.values), 30),
            "labels": _(" and ").join(_quoted(warning.labels)),
        }
        sentences.append(_(WARNINGS[warning.code], **vars(warning) | lists))
    return sentences


def _omissions(reading: Reading) -> list[str]:
    """Return those sentences of the account that say what kkexp itself chose to leave out."""
    sentences = []
    for name, reason in reading.columns_left_out.items():
        if reason in COLUMNS and name not in reading.described:
            sentences.append(_(COLUMNS[reason], column=name))
    for reason in reading.rows_left_out:
        if reason not in EXPECTED_ROW_CODES:
            sentences.append(_rows_left_out(reading, reason))
    return sentences


def _source(reading: Reading) -> str:
    form = reading.form
    rows = _("1 row") if reading.n_rows == 1 else _("{n:,} rows", n=reading.n_rows)
    if form.kind == "frame":
        return _("Read {rows} from a DataFrame.", rows=rows)
    sep = _(str(form.sep)) if form.sep in SEPARATORS else f"'{form.sep}'"
    how = [_(FORMS[form.kind], sep=sep, encoding=form.encoding, sheet=form.sheet)]
    how += [_(words) for flag, words in FORM_DETAILS.items() if getattr(form, flag)]
    return _("Read {rows} from {file} ({how}).", rows=rows, file=reading.file, how=listed(how))


def _features(reading: Reading) -> list[str]:
    form, kinds = reading.form, reading.features
    if form.variables:
        n_columns = len(kinds) or form.n_columns  # those of a sparse matrix are not listed
        names = listed(form.variables)
        return [_("Features: {n:,} columns of {variables}.", n=n_columns, variables=names)]
    numeric = [name for name, kind in kinds.items() if kind == "number"]
    texts = [name for name, kind in kinds.items() if kind == "text"]
    if not texts:
        return [_("Features: {columns}.", columns=listed(numeric, MOST_COLUMNS_LISTED))]

    sentences = []
    if numeric:
        names = listed(numeric, MOST_COLUMNS_LISTED)
        sentences.append(_("Numeric features: {columns}.", columns=names))
    names = listed(texts, MOST_COLUMNS_LISTED)
    sentences.append(_("Text features, each weighing as one column: {columns}.", columns=names))
    return sentences


def _other_columns(reading: Reading) -> list[str]:
    """Say what became of the columns that are not features. Each is named once."""
    sentences = []
    names_by_reason: dict[str, list[str]] = {reason: [] for reason in COLUMN_LISTS}
    for name, reason in reading.columns_left_out.items():
        if name in reading.described:
            names_by_reason["described"].append(name)
        elif reason in COLUMN_LISTS:
            names_by_reason[reason].append(name)
        else:
            sentences.append(_(COLUMNS[reason], column=name))
    for reason, names in names_by_reason.items():
        if names:
            sentences.append(_(COLUMN_LISTS[reason], columns=listed(names, MOST_COLUMNS_LISTED)))
    return sentences


def _rows_left_out(reading: Reading, reason: str) -> str:
    lines, form = reading.rows_left_out[reason], reading.form
    return _(ROWS[reason], lines=_lines(lines), n=len(lines), names=form.names, width=form.width)


def _conversion(name: str, conversion: Conversion) -> str:
    if conversion.code == "date":
        return _("Read the dates of '{column}' as days since 1970-01-01.", column=name)
    if conversion.code == "ordered":
        numbered = enumerate(conversion.levels, conversion.first)
        codes = listed(f"{level} = {code}" for code, level in numbered)
        return _("Read '{column}' in its order: {codes}.", column=name, codes=codes)
    if conversion.sign == "%":
        return _("Read the percentages of '{column}' as fractions: 5% is 0.05.", column=name)
    return _("Read '{column}' as amounts in {sign}.", column=name, sign=conversion.sign)


def _lines(numbers: Sequence[int]) -> str:
    if len(numbers) > 1:
        return _("lines {numbers}", numbers=listed(sorted(numbers)))
    return _("line {numbers}", numbers=listed(numbers))


def _quoted(names: Iterable[str]) -> list[str]:
    return [f"'{name}'" for name in names]
