"""Tables of many forms read back as written. KKEXP_TABLES=100000 makes it a long run."""

import csv
import io
import os

import numpy as np
import pytest
from readers import read_table

from kkexp import InputError
from kkexp.data.reading import ReadWarning

WORDS = {
    "ascii": ["size", "leaf mass", "x;y", "it's", "a|b", "p,q"],
    "utf-8": ["σ²", "Δt (°C)", "é", "价格", "≥5", "😀"],
    "utf-8-sig": ["price €", "größe"],
    "utf-16": ["σ²", "长度", "size"],
    "utf-16-le": ["größe", "size"],
    "cp1252": ["Größe", "Länge", "température"],
    "cp1251": ["длина", "ширина", "возраст"],
    "gb18030": ["花萼长度", "花瓣宽度", "品种"],
}
NOTES = [
    "plain",
    "two words",
    "a, b; c|d",
    'a 12" nail',
    '"so"',
    "a tab\there",
    "one\nmore, 2",
    "'",
]
STRAY = ['"big', '12"', '"', "n", "n", "n"]


def written(rng):
    """Return a file's bytes, its separator, whether its quotes are stray, and what it holds."""

    def pick(options):
        return options[rng.integers(len(options))]

    n, d = pick([3, 5, 12, 40, 40, 450]), pick([1, 2, 2, 3, 3, 5, 8, 30])
    n, d = (min(n, 12), 250) if rng.random() < 0.05 else (n, d if n < 400 else min(d, 5))
    sep, encoding, end = pick(",;\t| "), pick(list(WORDS)), pick(["\n", "\r\n", "\r"])
    mark, form = pick(".,"), pick(["{!r}", "{:.2f}", "{:.4e}", "{:+.1f}", "{:.3f}"])
    text = pick([None, NOTES, STRAY]) if d > 1 else None
    if sep == " " or (text is STRAY and sep == ","):
        mark = "."
    X = rng.normal(size=(n, d)) * 10.0 ** rng.integers(0, 4, d)
    rows = [[form.format(value) for value in row] for row in X.tolist()]
    X = np.array(rows, float)
    rows = [[cell.replace(".", mark) for cell in row] for row in rows]
    header = [f"{pick(WORDS[encoding])}_{i}" for i in range(d)]
    if text is STRAY or d == 1:  # an unquoted p,q over 1,5 is a table of two columns
        header = [name.replace(",", "_").replace(sep, "_") for name in header]
    names = list(header)
    if text:
        place = rng.integers(d + 1)
        header.insert(place, "note")
        for row in rows:
            row.insert(place, pick(text))
    if not (named := rng.random() < 0.8):
        names = [f"x{i + 1}" for i, name in enumerate(header) if name != "note"]
    out, lines = io.StringIO(), []
    quoting = pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(out, delimiter=sep, quoting=quoting, lineterminator="\n")
    line = 1
    for row in [header] * named + rows:
        start = out.tell()
        out.write(sep.join(row) + "\n") if text is STRAY else writer.writerow(row)
        out.write("\n" * (rng.random() < 0.5 / n))
        out.seek(start)
        lines.append(line)
        line += out.read().count("\n")
    content = out.getvalue().replace("\n", end).encode(encoding)
    return content, sep, text is STRAY, X, names, lines[named:]


def read_with_sep_if_asked(path, sep):
    try:
        return read_table(path)
    except InputError as error:
        if "Name the separator with sep=" not in str(error):
            raise
    return read_table(path, sep=sep)


def outcome(seed, path):
    """Read one table. Say whether it was right, refused, or read with a doubt that is due."""
    content, sep, has_stray_quotes, X, names, lines = written(np.random.default_rng(seed))
    path.write_bytes(content)
    try:
        loaded = read_with_sep_if_asked(path, sep)
    except InputError as error:
        return "stray quote" if "has a quote" in str(error) and has_stray_quotes else "refused"
    if ReadWarning("two_columns") in loaded.reading.warnings and X.shape[1] == 1:
        return "doubted"
    varies = np.ptp(X, axis=0) > 0
    assert loaded.values.to_numpy().tolist() == X[:, varies].tolist(), seed
    assert loaded.values.index.tolist() == lines, seed
    if tuple(loaded.values) != tuple(np.array(names)[varies]):
        assert loaded.reading.form.guessed, seed
        return "doubted"
    return "right"


@pytest.mark.slow
def test_a_table_is_read_back_or_refused(tmp_path):
    seeds = range(int(os.environ.get("KKEXP_TABLES", 200)))
    outcomes = [outcome(seed, tmp_path / "t.csv") for seed in seeds]
    assert outcomes.count("right") > 0.95 * (len(seeds) - outcomes.count("stray quote"))
