import os
import zipfile

import numpy as np
import openpyxl
import pytest
from readers import read_table

from kkexp import InputError


@pytest.mark.parametrize(("name", "limit"), [("t.csv", 200), ("t.xlsx", 30), ("t.npy", 1000)])
def test_each_format_has_its_documented_size_limit(kk, write, name, limit):
    os.truncate(write(name, ""), limit * 10**6 + 1)
    said = kk(f"dataset=file dataset.path={name} k=2")
    assert said.code == 2 and f"limit for this format is {limit} MB" in said.err


@pytest.mark.slow
def test_a_workbook_that_unpacks_past_the_limit_is_refused_unparsed(tmp_path, monkeypatch):
    path = tmp_path / "t.xlsx"
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as part,
    ):
        for _ in range(34):
            part.write(b"<c><v>1</v></c>" * 1_000_000)
    monkeypatch.setattr(openpyxl, "load_workbook", None)
    with pytest.raises(InputError, match=r"unpacks to 510 MB.*500 MB"):
        read_table(path)


def test_a_parquet_file_of_too_many_cells_is_refused_unread(tmp_path, monkeypatch):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    column = pyarrow.array(np.zeros(1_000_000, bool))
    parquet.write_table(pyarrow.table({f"c{i}": column for i in range(51)}), tmp_path / "t.parquet")
    monkeypatch.delattr(parquet.ParquetFile, "read")
    with pytest.raises(InputError, match=r"1,000,000 rows of 51 columns.*50,000,000 cells"):
        read_table(tmp_path / "t.parquet")


def test_short_rows_under_a_vast_header_are_refused_before_they_are_padded(write):
    header = ",".join(f"c{i}" for i in range(10_000))
    with pytest.raises(InputError, match="50,000,000 cells"):
        read_table(write("t.csv", header + "\n1.5,a" * 5001))
