"""Encodings, separators, quotes and ARFF."""

import csv
import gc
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from readers import read_dataset, read_table

from kkexp import InputError
from kkexp.data.account import warning_sentences
from kkexp.data.read.source import rows_of

X = np.random.default_rng(0).normal(size=(40, 2)).round(2).tolist()
LINES = list(range(2, 42))


def table(sep=",", header="a,b,name", names=None, name="n"):
    rows = [[str(a), str(b), (names or {}).get(i, name)] for i, (a, b) in enumerate(X)]
    return "".join(sep.join(row) + "\n" for row in [header.split(","), *rows])


@pytest.mark.parametrize("sep", ",;\t| ")
@pytest.mark.parametrize(("n", "d"), [(30, 200), (3, 1200)])
def test_wide_tables(write, sep, n, d):
    wide = np.random.default_rng(0).normal(size=(n, d)).tolist()
    text = "".join(sep.join(map(repr, row)) + "\n" for row in wide)
    assert read_dataset(write("t.csv", text)).X.tolist() == wide


@pytest.mark.parametrize("form", ["{}", '"{}"'])
def test_a_long_cell_is_read_and_the_process_is_left_as_it_was(write, form):
    limit = csv.field_size_limit()
    text = table(names={15: form.format("word " * 40_000)})
    assert read_dataset(write("t.csv", text)).X.tolist() == X
    assert (csv.field_size_limit(), gc.isenabled()) == (limit, True)


@pytest.mark.parametrize(
    ("encoding", "header", "name"),
    [
        ("utf-8", "price €,area m²,grade", "≥5"),
        ("utf-8", "σ²,Δt (°C),κ", "α"),
        ("utf-8", "a,b,pays", "é"),
        ("utf-8", "é,b,c", "\x1b[0mx"),
        ("utf-16-le", "größe,b,c", "x"),
        ("utf-32", "größe,b,c", "x"),
        ("cp1252", "Größe,Länge,Art", "x"),
        ("cp1252", "año,tamaño,país", "España"),
        ("cp1252", "a,b,name", "José"),
        ("cp1251", "рост,вес,пол", "м"),
        ("gb18030", "a,b,c", "是"),
        ("gb18030", "花萼长度 µm,花瓣宽度,品种", "山鸢尾"),
        ("big5", "身高,體重,性別", "男"),
        ("cp932", "身長,体重,性別", "男"),
    ],
)
def test_encodings(write, encoding, header, name):
    data = read_dataset(
        str(write("t.csv", table(header=header, name=name).encode(encoding))), label="2"
    )
    assert ([*data.features, data.reading.label], data.classes) == (header.split(","), (name,))


STRAY_QUOTES = [
    {5: '"big', 9: '12"'},
    {5: '"big', 6: '12"'},
    {5: '"big'},
    {0: '"big', 39: '"small'},
    dict.fromkeys(range(1, 40), '"'),
]


@pytest.mark.parametrize("sep", "\t|")
@pytest.mark.parametrize("names", STRAY_QUOTES)
def test_stray_quotes_between_tabs_or_pipes_are_text(write, sep, names):
    loaded = read_table(write("t.csv", table(sep, names=names)))
    assert (loaded.values.to_numpy().tolist(), loaded.values.index.tolist()) == (X, LINES)
    assert loaded.reading.warnings[0].lines[0] == min(names) + 2


@pytest.mark.parametrize("sep", ",; ")
@pytest.mark.parametrize("names", STRAY_QUOTES)
def test_a_quote_that_swallows_rows_is_refused(write, sep, names):
    with pytest.raises(InputError, match=f"line {min(names) + 2} has a quote"):
        read_table(write("t.csv", table(sep, names=names)))


def under_120_rows(sep, names):
    head, *rows = table(sep).splitlines(keepends=True)
    return head + "".join(rows) * 3 + table(sep, names=names).removeprefix(head)


@pytest.mark.parametrize("sep", ",\t")
@pytest.mark.parametrize("names", STRAY_QUOTES)
def test_a_quote_that_swallows_rows_far_down_is_refused(write, sep, names):
    with pytest.raises(InputError, match=f"line {min(names) + 122} has a quote"):
        read_table(write("t.csv", under_120_rows(sep, names)))


@pytest.mark.parametrize("sep", ",;\t| ")
def test_the_first_quoted_cell_may_come_far_down(write, sep):
    text = under_120_rows(sep, {5: f'"Korea{sep} South"'})
    assert read_dataset(write("t.csv", text)).X.tolist() == X * 4


def test_a_quote_that_swallows_cells_is_refused(write):
    text = 'from,a,to,b\nx,1.5,y,3\n"big,2.5,12",4\nx,0.5,y,1\n'
    with pytest.raises(InputError, match="line 3 has a quote"):
        read_table(write("t.csv", text))


def test_a_null_character_in_a_cell_costs_no_row(write):
    assert read_dataset(write("t.csv", table(names={5: "a\0b"}))).X.tolist() == X


def test_the_separator_is_found_under_long_comments(write):
    text = "# measured by hand, in spring\n" * 99 + table(";")
    assert read_dataset(write("t.csv", text)).X.tolist() == X


def test_lines_that_can_be_cut_in_two_ways_need_sep(write):
    path = write("t.csv", "1.5;2|3\n2.5;4|7\n0.5;6|1\n")
    with pytest.raises(InputError, match="sep="):
        read_table(path)
    assert read_dataset(path, sep="pipe").X.tolist() == [[3], [7], [1]]


def test_a_line_break_in_a_quoted_cell_is_kept_and_stated(write):
    data = read_dataset(write("t.csv", table(names={5: '"Main St\nTown, State, 12345"'})))
    assert data.X.tolist() == X
    assert data.reading.rows_left_out == {"continued": [8]}


@pytest.mark.parametrize("rows", [[7], range(0, 40, 2), range(1, 40)])
@pytest.mark.parametrize("gap", ["\t\t", "\t \t\t", "  "])
def test_ragged_whitespace(write, rows, gap):
    head, *lines = table("\t").splitlines(keepends=True)
    lines = [line.replace("\t", gap, i in rows) for i, line in enumerate(lines)]
    is_mostly_spaced = gap == "  " and len(rows) > 20
    path = write("t.txt", head + "".join(lines))
    data = read_dataset(path, sep="space" if is_mostly_spaced else None)
    assert (data.X.tolist(), data.features) == (X, ("a", "b"))


def test_an_empty_cell_between_tabs_stays_a_missing_value(write):
    text = "leaf length\tb\tc\n1.5\t\t3\n2.5\t4\t\t5\n0.5\t6\t7\n3.5\t1\t2\n"
    data = read_dataset(write("t.txt", text), missing="drop")
    assert data.X.tolist() == [[2.5, 4, 5], [0.5, 6, 7], [3.5, 1, 2]]
    assert data.features == ("leaf length", "b", "c")


def test_rows_that_end_early_do_not_hide_the_separator(write):
    text = table().replace(",n\n", "\n", 17)
    assert read_dataset(write("t.csv", text)).X.tolist() == X


ARFF = r"""% Made up, 2024
@RELATION 'a garden'

@ATTRIBUTE 'leaf length' NUMERIC % in cm
@attribute "mass, dry"	real
@attribute note string
@attribute bed {1,2,3}
@attribute class { 'a b', c}
@DATA
% first batch
1.125,20,'it\'s 5%, or {so}',1,'a b'
2.250, -10, x, 2, c % checked
?,3,?,3,c
4.375	7	y	3	?

{0 9.625, 4 c}
{1 8}, {2.5}
"""


@pytest.mark.parametrize("name", ["t.arff", "t.txt"])
def test_arff(write, name):
    data = read_dataset(write(name, ARFF), label="class", missing="drop")
    assert data.features == ("leaf length", "mass, dry")
    assert data.X.tolist() == [[1.125, 20], [2.25, -10], [4.375, 7], [9.625, 0], [0, 8]]
    assert (data.classes, data.y.tolist()) == (("a b", "c"), [0, 1, -1, 1, 0])
    assert read_table(write(name, ARFF), missing="drop").values.index.tolist() == [
        11,
        12,
        14,
        16,
        17,
    ]
    assert "weights on line 17" in warning_sentences(data.reading.warnings)[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("?,3,?,3,c", "3,c", "line 13 has 2 values"),
        ("{0 9.625", "{5 9.625", "line 16 is no sparse row"),
        ("note string", "note relational", "line 6"),
        ("@DATA", "", "no @data"),
    ],
)
def test_a_fault_in_arff_is_named(write, old, new, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write("t.arff", ARFF.replace(old, new)))


PUBLISHED = [
    ["table", "row", "column", "value"],
    ["moons", "dataset=moons;h=0.5", "ari", "0.070"],
    ["moons", "dataset=moons;h=1", "verdict", "gelöst"],
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(("sep", "mark"), [(",", "."), (";", ","), ("\t", ",")])
@pytest.mark.parametrize("kept", [[0, 1], [0, 2], [0, 1, 2], [0] + [1] * 30, [0] + [2] * 30])
def test_rows_of_gives_the_cells_as_written(tmp_path, encoding, sep, mark, kept):
    rows = [[*PUBLISHED[i][:3], PUBLISHED[i][3].replace(".", mark)] for i in kept]
    with open(tmp_path / "p.csv", "w", encoding=encoding, newline="") as out:
        csv.writer(out, delimiter=sep).writerows([[], *rows])
    assert rows_of(tmp_path / "p.csv") == dict(enumerate(rows, 2))


def test_rows_of_a_plain_file_imports_nothing_heavy(write):
    code = (
        "import sys; from kkexp.data.read.source import rows_of; rows_of(sys.argv[1]); "
        "assert not {'openpyxl', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, write("p.csv", table())], check=True)


def test_an_unknown_home_is_a_missing_file():
    with pytest.raises(InputError, match="no such file"):
        read_dataset("~no-such-user/t.csv")


def test_a_vast_sparse_table_is_refused(write):
    header = "".join(f"@attribute a{i} real\n" for i in range(10_000))
    with pytest.raises(InputError, match="5,001 rows of 10,000 columns"):
        read_dataset(write("t.arff", header + "@data\n" + "{0 1}\n" * 5001))


@pytest.mark.parametrize("header", ["", "a,b", "bill_length_mm,body_mass_g", "~{ab~},b"])
def test_plain_ascii_is_no_guess(write, header):
    text = "\n".join([header, *(f"{a},{b}" for a, b in X)])
    form = read_dataset(write("t.csv", text)).reading.form
    assert (form.encoding, form.guessed) == ("ascii", False)


@pytest.mark.parametrize("rows", [[5], [0], [39], range(40)])
@pytest.mark.parametrize("cell", ["sizes:\n10, 12, 14", "in cm\n1.5, 2.5, 3.5"])
def test_a_quoted_cell_stands_though_its_lines_have_commas(write, cell, rows):
    data = read_dataset(write("t.csv", table(names=dict.fromkeys(rows, f'"{cell}"'))))
    assert (data.X.tolist(), data.reading.warnings) == (X, [])


@pytest.mark.parametrize("cell", ["sizes:\n10,12,14", "a\n1,2,3\n4,5,6\n7,8,9"])
def test_a_quoted_cell_that_may_hold_a_row_is_refused(write, cell):
    with pytest.raises(InputError, match="line 7 has a quote"):
        read_table(write("t.csv", table(names={5: f'"{cell}"'})))


def test_a_quoted_cell_stands_among_whole_numbers_and_among_words(write):
    text = "a,b,c\n" + "3,7,x\n4,1,y\n" * 3 + '5,2,"sizes:\n10, 12, 14"\n'
    assert len(read_dataset(write("t.csv", text)).X) == 7
    text = "a,b\n" + "no,x\nyes,y\n" * 6 + 'no,"Main St\nTown, State"\n'
    assert len(read_dataset(write("t.csv", text)).X) == 13


def test_an_arff_category_called_na_is_a_value(write):
    header = "@attribute x real\n@attribute region {NA,EU}\n@data\n"
    path = str(write("t.arff", header + "1.5,NA\n2.5,EU\n0.5,?\n7.5,NA\n"))
    data = read_dataset(path, label="region")
    assert (data.classes, data.y.tolist()) == (("EU", "NA"), [1, 0, -1, 1])


@pytest.mark.parametrize("sep", [" ", ",", "\t"])
@pytest.mark.parametrize(
    ("n", "d", "size"),
    [
        (75, 2, "75 2"),
        (500, 2, "500 2"),
        (9, 4, "9 4"),
        (9, 3, "9 3 2"),
        (9, 3, "9 2"),
        (9, 4, "9 2"),
        (9, 2, "9"),
        (9, 1, "9"),
    ],
)
def test_a_first_line_with_the_tables_size_is_no_point(write, sep, n, d, size):
    points = np.random.default_rng(0).normal(size=(n, d)).round(3).tolist()
    lines = [size.split(), *points]
    data = read_dataset(
        str(write("t.txt", "".join(sep.join(map(str, row)) + "\n" for row in lines)))
    )
    assert data.X.tolist() == points
    assert data.reading.rows_left_out == {"size": [1]}


@pytest.mark.parametrize(
    ("top", "options"), [("41 2\n", {}), ("a b\n40 2\n", {}), ("40 2\n", {"header": False})]
)
def test_any_other_first_row_is_a_point(write, top, options):
    text = top + "".join(f"{a} {b}\n" for a, b in X)
    assert len(read_dataset(write("t.txt", text), **options).X) == 41


def distances():
    points = np.array(X[:12])
    return np.linalg.norm(points[:, None] - points, axis=2).round(3)


@pytest.mark.parametrize("other_half", [np.nan, 0])
@pytest.mark.parametrize(
    ("triangle", "offset"), [(np.tril, 0), (np.tril, -1), (np.triu, 0), (np.triu, 1)]
)
def test_half_a_table_of_distances_is_refused(write, triangle, offset, other_half):
    names = [f"s{i}" for i in range(12)]
    half = np.where(triangle(np.ones((12, 12)), offset), distances(), other_half)
    frame = pd.DataFrame(half, names, names)
    for source in (
        frame,
        write("t.csv", frame.to_csv()),
        write("u.csv", frame.to_csv(index=False)),
    ):
        with pytest.raises(InputError, match="looks like a table of distances"):
            read_table(source, missing="impute")


@pytest.mark.parametrize("sep", [" ", ",", "\t"])
def test_a_ragged_triangle_is_refused(write, sep):
    rows = [[f"s{i}", *map(str, row[:i])] for i, row in enumerate(distances())]
    with pytest.raises(InputError, match=r"table of distances|line \d+ has"):
        read_table(
            write("t.txt", "12\n" + "".join(sep.join(row) + "\n" for row in rows)), missing="impute"
        )


@pytest.mark.parametrize("other_half", [np.nan, 0])
def test_a_triangle_is_refused_with_a_hole_or_in_another_order(other_half):
    half = np.where(np.tri(12), distances(), other_half)
    with_hole = half.copy()
    with_hole[9, 3] = other_half
    for table in (with_hole, np.random.default_rng(0).permutation(half)):
        with pytest.raises(InputError, match="looks like a table of distances"):
            read_table(table, missing="impute")


@pytest.mark.parametrize("n", [5, 8, 20])
def test_a_square_table_with_many_zeros_is_no_triangle(n):
    rng = np.random.default_rng(0)
    for _ in range(40):
        counts = rng.poisson(rng.uniform(0.3, 2), size=(n, n)) * rng.uniform(1, 2, size=(n, n))
        assert len(read_table(counts).values) == n


def test_a_whole_table_of_distances_or_similarities_is_doubted():
    blank_diagonal = np.where(np.eye(12), np.nan, distances())
    for table in (distances(), blank_diagonal, np.exp(-distances())):
        assert read_table(table, missing="impute").reading.warnings[0].code == "distances"


def sales(north, south):
    """Two groups of three rows, whose sums are (7.5, 12) and (16.5, 9), in the given places."""
    north_rows = "north,1.5,7\nnorth,2.5,1\nnorth,3.5,4"
    south_rows = "south,4.5,2\nsouth,5.5,6\nsouth,6.5,1"
    return "\n".join(["region,a,b", north.format(north_rows), south.format(south_rows)])


@pytest.mark.parametrize(
    ("north", "south", "totals"),
    [
        ("{}\nnorth Total,7.5,12", "{}\nsouth Total,16.5,9\nGrand Total,24,21", [5, 9, 10]),
        ("{}\n小计,7.5,", "{}\n小计,16.5,\n,24,21", [5, 9, 10]),
        ("Subtotal,7.5,12\n{}", "Subtotal,16.5,9\n{}", [2, 6]),
        ("Total,24,21\n{}", "{}", [2]),
        ("{}\nTotal,7.5,11", "{}", None),
    ],
)
def test_a_row_called_a_total_is_left_out_where_it_is_one(write, north, south, totals):
    loaded = read_table(write("t.csv", sales(north, south)))
    assert loaded.reading.rows_left_out.get("total") == totals
    assert len(loaded.values) == (6 if totals else 7)


def test_a_category_called_total_keeps_its_rows():
    rng = np.random.default_rng(0)
    damage = rng.choice(["total", "partial"], 200)
    frame = pd.DataFrame({"damage": damage, "claims": rng.integers(1, 4, 200)})
    assert len(read_table(frame).values) == 200


@pytest.mark.parametrize("row", [3, 25, 29])
def test_a_table_of_words_keeps_its_rows_wherever_a_number_is(write, row):
    rows = [[["yes", "no"][i % 2], ["none", "one", "two"][i % 3]] for i in range(30)]
    rows[row][1] = "3"
    loaded = read_table(write("t.csv", "\n".join(map(",".join, [["car", "children"], *rows]))))
    assert (list(loaded.values), loaded.values.to_numpy().tolist()) == (["car", "children"], rows)


def test_a_matrix_market_file_is_not_taken_for_three_columns(write):
    with pytest.raises(InputError, match=r"\.mtx files are not read"):
        read_table(write("t.mtx", "%%MatrixMarket matrix coordinate\n2 2 2\n1 1 0.5\n2 2 1.5\n"))


@pytest.mark.parametrize("header", ["price;share\n", ""])
def test_a_table_of_nothing_but_amounts(write, header):
    text = header + "1.234,5 €;12,5 %\n7,25 €;50 %\n3 €;25 %\n9,5 €;75 %\n"
    values = read_table(write("t.csv", text)).values.to_numpy().tolist()
    assert values == [[1234.5, 0.125], [7.25, 0.5], [3, 0.25], [9.5, 0.75]]
