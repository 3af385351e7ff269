"""What kkexp chose to leave out reaches a user of Python, who sees only warnings."""

import logging

import pytest

import kkexp

TABLE = "id,a,b,batch\n" + "".join(f"{i},{i % 2 * 9 + i / 7},{i % 3}.5,7\n" for i in range(8))


@pytest.mark.slow
def test_a_column_or_row_that_kkexp_left_out_is_a_warning(write, caplog):
    path = write("t.csv", TABLE + "\n8,,1.5,7\n")
    with caplog.at_level(logging.INFO, "kkexp"):
        kkexp.cluster(path, k=2, exclude=["b"])
    warnings = [record.message for record in caplog.records if record.levelno == logging.WARNING]
    for name in ("'id'", "'batch'", "line 11"):
        assert sum(name in warning for warning in warnings) == 1
    assert not any("exclude=" in warning or "line 10" in warning for warning in warnings)


def test_the_command_line_prints_them_as_part_of_the_account(kk, write):
    write("t.csv", TABLE)
    assert "kkexp: Left out column 'id'" in kk("dataset=file dataset.path=t.csv k=2 seeds=1").err
