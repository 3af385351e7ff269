import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from readers import read_dataset, read_rows, read_table

from kkexp import InputError
from kkexp.data.account import account, warning_sentences
from kkexp.data.read import source

X = [[1.5, 20.0], [2.25, -10.0], [0.5, 3000.5], [4.0, 7.0], [3.5, 8.0], [9.5, 2.0]]
NAMES = "aabbcc"


def table(sep=",", decimal=".", header=("length", "mass", "kind"), names=NAMES):
    rows = [
        [f"{v:g}".replace(".", decimal) for v in row] + [n] for row, n in zip(X, names, strict=True)
    ]
    return "".join(sep.join(row) + "\n" for row in ([header] if header else []) + rows)


PLAIN = table()
HEAD, BODY = PLAIN.split("\n", 1)
FORMS = {
    "plain": PLAIN,
    "numbered columns": f"{HEAD}\n(1),(2),(3)\n{BODY}",
    "tabs": table("\t"),
    "pipes": table("|"),
    "spaces": table("   "),
    "comma and space": table(", "),
    "decimal commas": table(";", ","),
    "decimal commas with tabs": table("\t", ","),
    "decimal commas with pipes": table("|", ","),
    "quoted decimal commas": '"' + table('","', ",").replace("\n", '"\n"')[:-1],
    "thousands": table(";").replace("3000.5", "3,000.5"),
    "thousands points": table(";", ",").replace("3000,5", "3.000,5"),
    "typographic": table(";").replace("-10", "−10").replace("3000", "3\u202f000"),
    "full width": PLAIN.replace("2.25", "２．２５"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": table("\t").encode("utf-16"),
    "title": 'Survey, spring; it\'s "final"\nExported,2024\n\n' + PLAIN,
    "padded title": "Survey,,\n,,\n" + PLAIN,
    "sep line": "sep=;\n" + table(";", ","),
    "units": f"{HEAD}\n(cm),(g),\n{BODY}",
    "dashes for units": f"{HEAD}\n-,-,\n{BODY}",
    "two headers": f"size,,\n{PLAIN}",
    "blank rows": PLAIN.replace("a\n", "a\n\n,,\n  \n"),
    "comments": "# made by hand\n" + PLAIN.replace("a\n0.5", "a\n# second batch\n0.5"),
    "numpy header": "# " + table(" "),
    "remarks among spaces": table(" ").replace("a\n0.5", "a\n# the batch of 2024\n0.5")
    + "\nSource: our garden, 2024\n",
    "header again": PLAIN.replace("a\n0.5", f"a\n{HEAD}\n0.5"),
    "note": PLAIN + "\nSource: the garden\n",
    "named total": PLAIN + "3.54,504.6,Mean\n",
    "unnamed total": PLAIN + "21.25,3027.5,\n",
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "names in capitals": PLAIN.replace("kind", " KIND "),
    "row numbers": pd.read_csv(io.StringIO(PLAIN)).to_csv(),
    "row names of R": f"{HEAD}\n" + "".join(f'"{i + 1}",{r}\n' for i, r in enumerate(BODY.split())),
    "ids": f"PlantID,{HEAD}\n"
    + "".join(f"{i * 37 % 11},{r}\n" for i, r in enumerate(BODY.split())),
    "text": f"note,{HEAD}\n" + "".join(f'"a;\n""b"", c",{r}\n' for r in BODY.split()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_table(write, form):
    data = read_dataset(write("t.csv", FORMS[form]), label="kind")
    assert data.X.tolist() == X
    assert (data.features, data.y.tolist()) == (("length", "mass"), [0, 0, 1, 1, 2, 2])


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ","), ("\t", "."), (" ", ".")])
@pytest.mark.parametrize("title", ["", "My survey\n"])
def test_without_a_header_the_first_row_is_data(write, sep, decimal, title):
    data = read_dataset(write("t.data", title + table(sep, decimal, None)), label="2")
    assert (data.X.tolist(), data.classes) == (X, ("a", "b", "c"))


@pytest.mark.parametrize("form", ["({})", "{}-"])
@pytest.mark.parametrize("negative", [[0], [3], [0, 1, 2, 3, 4, 5]])
@pytest.mark.parametrize("columns", [[0], [0, 1]])
def test_accountants_negatives_are_negative(write, form, negative, columns):
    expected = np.abs(X)
    expected[np.ix_(negative, columns)] *= -1
    rows = [[form.format(-v) if v < 0 else str(v) for v in row] for row in expected]
    data = read_dataset(
        str(write("t.csv", "a,b\n" + "".join(",".join(row) + "\n" for row in rows)))
    )
    assert data.X.tolist() == expected.tolist()
    assert f"line {negative[0] + 2}, column 'a'" in warning_sentences(data.reading.warnings)[0]


def test_the_header_that_pandas_gives_an_array_is_not_a_point(write):
    assert read_dataset(write("t.csv", pd.DataFrame(X).to_csv(index=False))).X.tolist() == X


def test_chinese_names_in_a_legacy_encoding(write):
    text = table(header=("花萼长度", "花瓣宽度", "品种"), names=["山鸢尾"] * 3 + ["变色鸢尾"] * 3)
    data = read_dataset(write("花.csv", text.encode("gb18030")), label="品种")
    assert (data.features, set(data.classes)) == (("花萼长度", "花瓣宽度"), {"山鸢尾", "变色鸢尾"})


def test_encoding_overrules_the_guess(write):
    path = str(write("t.csv", table(header=("délka", "šířka", "druh")).encode("cp1250")))
    assert "encoding=" in account(read_dataset(path).reading)[0]
    assert read_dataset(path, encoding="cp1250").features == ("délka", "šířka")


def test_a_workbook_with_a_cover_sheet_and_an_offset_table(tmp_path):
    frame = pd.DataFrame({"a": [1.125, 2.125, 3.375], "b": ["1,5", "2,5", "0,5"]})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["these data"]}).to_excel(book, sheet_name="cover", index=False)
        frame.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=1)
    data = read_dataset(str(tmp_path / "t.xlsx"))
    assert data.X.tolist() == [[1.125, 1.5], [2.125, 2.5], [3.375, 0.5]]
    assert read_table(tmp_path / "t.xlsx").values.index.tolist() == [5, 6, 7]
    with pd.ExcelWriter(tmp_path / "t.xlsx", mode="a") as book:
        pd.DataFrame(X, columns=["c", "d"]).to_excel(book, sheet_name="more", index=False)
    with pytest.raises(InputError, match=r"data, more.*sheet="):
        read_dataset(str(tmp_path / "t.xlsx"))
    assert read_dataset(str(tmp_path / "t.xlsx"), sheet="more").X.tolist() == X


def test_arrays(tmp_path):
    path = str(tmp_path / "t.npy")
    np.save(path, np.column_stack([X, [0, 0, 1, 1, 2, 2]]))
    data = read_dataset(path, label="2")
    assert (data.X.tolist(), data.classes) == (X, ("0", "1", "2"))
    for bad in (np.zeros((2, 2, 2)), np.array([{}, {}]), np.array(3.0), np.array([1j, 2j])):
        np.save(path, bad)
        with pytest.raises(InputError):
            read_dataset(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEAD, "no rows of numbers"),
        ("a,b\n1.5,2\n", "two rows"),
        ("a,b\n" + "1.5,2\n" * 9, "identical"),
        (PLAIN.replace("3.5", "inf"), "line 6, column 'length': inf"),
        (PLAIN.replace("3.5", "1e999"), "line 6, column 'length': inf"),
        (PLAIN.replace("1.5", "oops"), "line 2, column 'length': 'oops'"),
        (PLAIN.replace("3.5", "oops"), "line 6, column 'length': 'oops'"),
        (PLAIN.replace("9.5", "oops"), "line 7, column 'length': 'oops'"),
        (PLAIN.replace("3.5", "3_5"), "line 6, column 'length': '3_5'"),
        ("x\n1.5\n2.5\n3.5\noops\n", "line 5, column 'x'"),
        (FORMS["text"].replace("3.5", "oops"), "line 10, column 'length'"),
        (PLAIN.replace("1.5", "").replace(",8", ",NA"), "lines 2, 6.*missing=drop"),
        (PLAIN + ",,c\n", "line 8.*missing=drop"),
        (PLAIN + "7.5\n", "line 8.*missing=drop"),
        (PLAIN.replace("3.5", "3,5"), "line 6 has 4 fields"),
        (table(" ").replace("3.5 ", ""), "line 6 has 2 fields"),
        (table(";").replace("3.5", "3,5"), "line 6, column 'length': '3,5'"),
        (PLAIN + '7.5,"8\nand so on\n', "line 8 has a quote"),
        ("a;b\n1,250;3\n2,500;4\n7,125;9\n", "'1,250'.*decimal=comma"),
        ("a;b\n1.250;3\n2.500;4\n7.125;9\n", "'1.250'.*decimal=point"),
        ("2019,2020\n" + "1.5,2.5\n3.5,0.5\n" * 3, "header=1.*header=false"),
        (BODY.replace("1.5", "oops"), "line 1.*header=1.*correct it"),
        ("x\n1,5\n2,5\n3,25\n", "sep=semicolon"),
        ("a,b\n1,5,7,25\n2,5,8,5\n3,25,1,5\n", "commas may be decimal"),
        ("1,5 2,5\n3,5 4,25\n5,5 1,75\n", "sep=space"),
        (bytes(range(256)) * 9, "text|numbers"),
    ],
)
def test_a_fault_is_named_with_its_place_or_its_remedy(write, content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write("t.csv", content))


@pytest.mark.parametrize(
    ("content", "remedy", "first"),
    [
        ("a;b\n1,250;3\n2,500;4\n", {"decimal": "comma"}, [1.25, 3]),
        ("a;b\n1,250;3\n2,500;4\n", {"decimal": "point"}, [1250, 3]),
        ("a;b\n1,250;3,5\n2,500;4\n", {}, [1.25, 3.5]),
        ("a,b\n1.250,3\n2.500,4\n", {}, [1.25, 3]),
        ("2019,2020\n" + "1.5,2.5\n3.5,0.5\n" * 3, {"header": 1}, [1.5, 2.5]),
        ("2019,2020\n" + "1.5,2.5\n3.5,0.5\n" * 3, {"header": True}, [1.5, 2.5]),
        ("2019,2020\n" + "1.5,2.5\n3.5,0.5\n" * 3, {"header": False}, [2019, 2020]),
        ("x\n1,5\n2,5\n3,25\n", {"sep": "semicolon"}, [1.5]),
        ("1,5 2,5\n3,5 4,25\n5,5 1,75\n", {"sep": "space"}, [1.5, 2.5]),
        (PLAIN.replace("3.5", "oops"), {"features": ["mass"]}, [20]),
        ("id,x\n1,5.5\n2,6.5\n", {"features": ["0", "x"]}, [1, 5.5]),
        ("a b\n1,5e1 2,5\n3,5 4,25\n5,5 1,75\n", {"sep": "space"}, [15, 2.5]),
        ("7,12 34,3\n5,56 78,1\n6,90 12,9\n", {"header": False}, [7, 3]),
        ("a,zip,b\n7,123 45,3\n5,567 89,1\n", {}, [7, 3]),
        ("1,5|2,5\n3,5|4,25\n5,5|1,75\n", {}, [1.5, 2.5]),
        ("0\n1\n10\n11\n", {}, [0]),
        ("-1.4\n0\n0.7\n-0.3\n".encode("utf-8-sig"), {}, [-1.4]),
        ("My data\n26 -3 -17\n-8 35 6\n13 34 -40\n", {}, [26, -3, -17]),
        ("# comment\n16 3\n-38 -42\n-61 -24\n", {}, [16, 3]),
    ],
)
def test_the_remedy_settles_it(write, content, remedy, first):
    assert read_dataset(write("t.csv", content), **remedy).X[0].tolist() == first


def test_the_account_names_all_that_is_left_out(write):
    rows = [f"{i + 1},{i * i % 7}.5,{i % 4}5%,x,7" for i in range(6)]
    text = "Title\nn,value,share,kind,batch\n" + "\n".join([*rows, "", "7,,5%,x,7"])
    reading = read_dataset(write("t.csv", text), missing="drop").reading
    assert reading.features == {"value": "number"}
    left_out = {"share": "text", "kind": "text", "n": "counter", "batch": "constant"}
    assert reading.columns_left_out == left_out
    assert reading.rows_left_out == {"blank": [9], "above": [1], "missing": [10]}
    for name in ("'share'", "'kind'", "'n'", "'batch'", "line 9", "line 1:", "line 10"):
        assert name in " ".join(account(reading))
    assert reading.warnings[0].column == "share"


def test_labels_that_are_absent_or_nearly_alike_are_pointed_out(write):
    data = read_dataset(
        str(write("t.csv", table(names=["é", "e\u0301", "", "b", "B.", "b"]))), label="kind"
    )
    assert (data.X.tolist(), data.y.tolist()) == (X, [2, 2, -1, 1, 0, 1])
    assert "line 4" in warning_sentences(data.reading.warnings)[0]
    assert "'B.' and 'b'" in warning_sentences(data.reading.warnings)[1]


def test_a_file_past_the_limit_is_refused_unread(write, monkeypatch):
    monkeypatch.setattr(source, "TEXT_LIMIT_MB", 1)
    with pytest.raises(InputError, match=r"2 MB.*limit.*1 MB"):
        read_dataset(write("t.csv", b"\0" * 2_000_000))


def test_the_manuals_example_gives_the_account_that_it_shows(write):
    page = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
    content, shown = re.findall(r"(?s)```text\n(.*?)```", page)
    loaded = read_table(
        write("shops.csv", content), missing="impute", categories_may_outnumber=True
    )
    assert account(loaded.reading) == shown.splitlines()


SHOPS = "shop,staff,sales\na,4,1.25\nb,9,7.5\nc,2,3.5\nd,11,9\ne,5,2.75\nf,7,4\n"


@pytest.mark.parametrize("spelling", [{}, {",": ";", ".": ","}])
@pytest.mark.parametrize(
    ("ending", "n_rows"),
    [
        ("average,3,8.5", 7),
        ("average,6,8.5", 7),
        ("Total,8,2.5", 7),
        ("average,6.33,4.67", 6),
        ("Mean,6,4.7", 6),
        ("average,38,28", 6),
        ("Total,38,4.1", 6),
        ("Total,120,95.5", 6),
        ("Total,38,28\nMean,6.3,4.7", 6),
    ],
)
def test_a_last_row_is_a_summary_only_if_its_numbers_are(write, spelling, ending, n_rows):
    path = write("t.csv", (SHOPS + ending).translate(str.maketrans(spelling)))
    assert len(read_table(path).values) == n_rows
    assert len(read_rows(path, {"staff": "number"}).values) == n_rows


def test_a_last_average_that_reaches_the_sum_of_a_rare_count_is_data(write):
    rows = [f"{n}.5,{int(n < 2)},{'good' if n % 2 else 'bad'}" for n in range(12)]
    path = write("t.csv", "\n".join(["size,claims,rating", *rows, "8.1,2,average"]))
    assert len(read_table(path).values) == 13


def test_a_last_answer_of_average_is_data_in_a_table_of_words(write):
    path = write("t.csv", "food,room\n" + "good,bad\nbad,good\n" * 4 + "average,good\n")
    assert len(read_table(path).values) == 9


@pytest.mark.parametrize("sep", [",", "\t", " "])
@pytest.mark.parametrize("row_names", ["abcdef", "123456", "415263"])
@pytest.mark.parametrize("names", [["x"], ["kind", "x"], ["kind", "site", "x", "y"]])
def test_a_header_that_is_one_name_short_is_rs(write, sep, row_names, names):
    columns = {"kind": list("pqpqpq"), "site": list("uuuvvv")}
    columns |= {"x": [row[0] for row in X], "y": [row[1] for row in X]}
    frame = pd.DataFrame(columns, list(row_names))[names]
    loaded = read_table(write("t.csv", frame.to_csv(sep=sep, index_label=False)))
    assert loaded.values.to_dict("list") == frame.select_dtypes(float).to_dict("list")


def test_a_title_above_rising_numbers_is_no_header(write):
    path = write("t.txt", "Salaries\n" + "".join(f"{100 * i * i} {i % 3}\n" for i in range(1, 9)))
    assert read_table(path).values.shape == (8, 2)


def test_a_series_that_pandas_wrote_keeps_its_name(write):
    series = pd.Series([1.5, 2.5, 0.5], [17, 4, 90], name="x")
    assert read_table(write("t.csv", series.to_csv())).values.to_dict("list") == {"x": list(series)}
