"""Tables of many forms read back as written. KKEXP_TABLES=100000 makes it a long run."""

import csv
import io
import os

import numpy as np
import pytest
from readers import read_dataset, read_table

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
    """Return a file's bytes, and the values, names and lines that it holds."""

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
    return out.getvalue().replace("\n", end).encode(encoding), X, names, lines[named:]


def outcome(seed, path):
    """Read one table. Say whether it was right, refused, or read with a doubt that is due."""
    content, X, names, lines = written(np.random.default_rng(seed))
    path.write_bytes(content)
    try:
        data = read_dataset(path)
    except InputError:
        return "refused"
    if ReadWarning("two_columns") in data.reading.warnings and X.shape[1] == 1:
        return "doubted"
    varies = np.ptp(X, axis=0) > 0
    assert data.X.tolist() == X[:, varies].tolist(), seed
    assert read_table(path).values.index.tolist() == lines, seed
    if data.features != tuple(np.array(names)[varies]):
        assert data.reading.form.guessed, seed
        return "doubted"
    return "right"


@pytest.mark.slow
def test_a_table_is_read_back_or_refused(tmp_path):
    seeds = range(int(os.environ.get("KKEXP_TABLES", 200)))
    outcomes = [outcome(seed, tmp_path / "t.csv") for seed in seeds]
    assert outcomes.count("right") > 0.95 * len(seeds)
