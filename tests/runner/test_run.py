import os

import pytest

import kkexp
from kkexp.config.overrides import Options
from kkexp.core.scores import SCORES
from kkexp.data.generators import circles
from kkexp.runner.results import RunRecord
from kkexp.runner.run import run_on
from kkexp.runner.tables.build import tables_of

RINGS = circles(n_samples=400, seed=5, noise=0.0, r2=3.0)


def test_data_in_memory_gets_the_runs_of_the_same_dataset_and_nothing_is_written(kk):
    values = {
        "seeds": 3,
        "cases": {"widths": {"h": [0.5, 1.0]}, "starts": {"h": 1.0, "init": ["random_labels"]}},
        "tables": {"bandwidth": {"case": "widths"}, "init": {"case": "starts", "by": ["init"]}},
    }
    result = run_on(RINGS, values, Options())
    wanted = kkexp.run("h=0.5,1.0", "seeds=3").runs
    assert result.runs["objective"][:6].tolist() == wanted["objective"].tolist()
    tables = tables_of(result)
    assert tables["bandwidth"].frame["h"].tolist() == [0.5, 1.0]
    assert tables["init"].frame["init"].tolist() == ["random_labels"]
    assert not os.listdir()


@pytest.mark.parametrize(
    "run",
    [
        RunRecord(0, 1.5, 2.5, {"ari": 0.25}, None, None, 2),
        RunRecord(7, 1.5, 2.5, {"ari": 1.0, "nmi": 0.5}, 4, False, 3, time=0.1, chosen={"h": 0.7}),
    ],
)
def test_a_run_is_read_back_from_its_row(run):
    row = {name: "" if value is None else str(value) for name, value in run.as_row().items()}
    assert RunRecord.of_row({"k": "2", **row, "success": "True"}, SCORES) == run
