import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kkexp
from kkexp.runner.cells import Cell
from kkexp.runner.paper.comparison import Verdict, compare_published, comparison_text
from kkexp.runner.paper.published import Published
from kkexp.runner.results import CellResult, ExperimentResult, RunRecord
from kkexp.runner.tables.build import CellTable
from kkexp.runner.tables.columns import Groups

HEADER = "table,row,column,value,sd,runs\n"


def records(aris):
    return [RunRecord(seed, 0.0, 0.0, {"ari": ari}, 1, True, 2) for seed, ari in enumerate(aris)]


def compared(our_runs, their_summaries):
    """Compare a cell for each list of runs with a published (mean, sd, runs), given as text."""
    cells = range(len(our_runs))
    results = [CellResult(Cell({"k": cell}), 0, 0, "", records(our_runs[cell])) for cell in cells]
    groups = Groups(ExperimentResult(None, results, None), cells)
    frame = pd.DataFrame({"ari_mean": [np.mean(values) for values in our_runs]})
    table = CellTable("t", frame, groups=groups)
    numbers = [Published("t", f"k={cell}", "ari_mean", *their_summaries[cell]) for cell in cells]
    return compare_published(numbers, {"t": {"t": table}})


def printed(values):
    return f"{values.mean():.4f}", f"{values.std(ddof=1):.4f}", str(len(values))


def failed_checks(deviations_off):
    """Count, in 200 trials, the failed checks of 39 means of 20 runs, of which one is off."""
    failures = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        means, deviations = rng.uniform(0.2, 0.8, (39, 1)), rng.uniform(0.005, 0.05, (39, 1))
        ours, theirs = rng.normal(means, deviations, (2, 39, 20))
        theirs[0] += deviations_off * deviations[0]
        comparisons = compared(ours, [printed(values) for values in theirs])
        failures += not all(comparison.matches for comparison in comparisons)
    return failures


@pytest.mark.slow
def test_true_means_seldom_fail():
    assert failed_checks(0) <= 6


@pytest.mark.slow
def test_a_mean_that_is_one_and_a_half_deviations_off_mostly_fails():
    assert failed_checks(1.5) > 100


@pytest.mark.slow
@pytest.mark.parametrize("sweep", ["dataset=iris algorithm=kmeans", "h=1.0"])
def test_true_means_of_runs_with_a_few_optima_fail_at_most_2_percent_of_checks(kk, sweep):
    kk(f"{sweep} seeds=300 out=o")
    population = pd.read_csv("o/runs.csv")["ari"].to_numpy()
    rng = np.random.default_rng(0)
    for their_runs in (20, 100):
        ours = rng.choice(population, (1000, 10))
        theirs = rng.choice(population, (1000, their_runs))
        trials = [compared([a], [printed(b)])[0] for a, b in zip(ours, theirs, strict=True)]
        assert np.mean([not trial.matches for trial in trials]) <= 0.02


@pytest.mark.parametrize("sd", [0.05, 0.5])
def test_the_p_value_is_the_larger_of_welchs_and_the_pooled_one(sd):
    ours = np.array([0.1, 0.2, 0.3, 0.6])
    test = compared([ours], [("0.50000000", str(sd), "20")])[0].test
    summaries = (0.3, ours.std(ddof=1), 4, 0.5, sd, 20)
    results = [stats.ttest_ind_from_stats(*summaries, equal_var=pooled) for pooled in (False, True)]
    wanted = max(results, key=lambda result: result.pvalue)
    assert test.standard_errors == pytest.approx(wanted.statistic)
    assert test.two_samples.p_value(test.difference) == pytest.approx(wanted.pvalue)


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        ([0.0, 1, 1], ("0.100", "0.010", "20"), Verdict.UNDECIDED),
        ([0.0, 1, 1] * 10, ("0.100", "0.010", "20"), Verdict.DIFFERS),
        ([0.0, 1, 1] * 10, ("0.700", "0.010", "20"), Verdict.MATCHES),
        ([1.0, 1, 1], ("0.001", "0.001", "3"), Verdict.UNDECIDED),  # as chance gives 1 time in 32
    ],
)
def test_a_test_that_could_not_have_failed_is_undecided(ours, theirs, verdict):
    assert compared([ours], [theirs])[0].verdict is verdict


@pytest.mark.parametrize(
    "fields", ["acc_mean,0.100,0.010,20", "objective_mean,90,1e200,20", "iterations_mean,5,99,20"]
)
def test_an_undecided_check_exits_1_and_asks_for_seeds(kk, write, fields):
    write("e.yaml", "dataset: iris\nalgorithm: kmeans\nseeds: 3")
    write("p.csv", f"{HEADER}e,k=3,{fields}")
    said = kk("check --config-dir . published=p.csv")
    assert said.code == 1 and "UNDECIDED" in said.out and "more seeds=" in said.out


def test_the_smallest_difference_that_it_could_see_is_where_it_begins_to_fail():
    ours, same = np.linspace(0.4, 0.6, 20), ("0.5000", "0.0600", "20")
    smallest = compared([ours] * 3, [same] * 3)[0].test.smallest_seen
    for share, matches in ((0.999, True), (1.001, False)):
        assert compared([ours + share * smallest, ours, ours], [same] * 3)[0].matches == matches


def test_holms_correction_is_over_the_file():
    ours = np.linspace(0.4, 0.6, 20)
    near, same, far = [(mean, "0.0623", "20") for mean in ("0.556", "0.500", "0.900")]
    assert not compared([ours], [near])[0].matches  # p is 0.007
    assert compared([ours] * 2, [near, same])[0].matches
    assert not compared([ours] * 2, [near, far])[0].matches  # Bonferroni's would keep it


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("ours", "theirs", "matches"),
    [
        ([0.7304] * 20, ("0.730", "0.000", "20"), True),  # neither varies: only rounding may differ
        ([0.7306] * 20, ("0.730", "0.000", "20"), False),
        ([0.409, 0.419] * 10, ("0.41", "0.001", "20"), True),  # the mean has its own rounding
        ([0.414] * 20, ("0.41", "0.000", "20"), True),
        ([0.8125] * 20, ("0.813", "0", "20"), True),  # a half may be rounded either way
        ([0.73] * 20, ("0.72", "0.03", "20"), True),
        ([0.73] * 20, ("0.69", "0.03", "20"), False),
        ([0.70, 0.74] * 10, ("0.725", "0", "20"), True),
        ([0.70, 0.74] * 10, ("0.750", "0", "20"), False),
        ([0.73], ("0.69", "0.03", "20"), True),  # one run may well be a deviation or two away
        ([0.73], ("0.59", "0.03", "20"), False),
        ([0.73], ("0.72", "0.00", "20"), False),
        ([0.4139, 0.4141] * 10, ("0.41", "0.00", "20"), True),  # far off, but within the rounding
        ([np.nan] * 2, ("0.5", "0.1", "20"), False),
    ],
)
def test_a_side_without_spread(ours, theirs, matches):
    assert compared([ours], [theirs])[0].matches == matches


def test_check_says_that_a_match_is_statistical_though_no_table_has_the_column(kk, write):
    lines = ["init,init=k-means++,ari_mean,0.60,0.45,20", "init,init=k-means++,ari_max,1.000,,"]
    write("p.csv", HEADER + "\n".join(lines))
    said = kk("check published=p.csv")
    assert said.code == 0 and said.out.startswith("2 of 2 published numbers match. For 1 of the 2")
    assert all(words in said.out for words in ("statistical", "standard errors", "could see"))
    assert kkexp.check("published=p.csv")["matches"].all()

    write("p.csv", HEADER + "init,init=k-means++,ari_mean,-0.40,0.05,20")
    said = kk("check published=p.csv")
    assert said.code == 1 and "0 of 1" in said.out and "DIFFERS" in said.out


def test_the_report_records_a_score_that_only_a_published_number_needs(kk, write):
    write("p.csv", HEADER + "init,init=k-means++,nmi_mean,0.60,0.45,20")
    assert kk("report experiment=init published=p.csv out=o").code == 0
    assert "Welch" in Path("o/report.html").read_text()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("ari_max,0.5,0.1,20", "Only a mean"),
        ("ari_mean,0.5,0.1,", "both sd and runs"),
        ("ari_mean,0.5,,20", "both sd and runs"),
        ("ari_mean,high,0.1,20", "plain numbers"),
        ("ari_mean,0.5,-0.1,20", "Its sd"),
        ("acc_mean,0.5,2.29,20", "sd cannot be 2.29"),
        ("ari_mean,0.5,1e200,20", "sd cannot be 1e200"),
        ("objective_mean,0.5,1e999,20", "plain numbers"),
        ("ari_mean,0.5,0.1,1e999", "plain numbers"),
        ("ari_mean,0.5,0.1,1", "from 2 up"),
        ("ari_mean,0.5,0.1,2.5", "from 2 up"),
    ],
)
def test_a_malformed_mean_is_refused(kk, write, fields, words):
    write("p.csv", f"{HEADER}bandwidth,h=1,{fields}")
    said = kk("check published=p.csv")
    assert said.code == 2 and "line 2" in said.err and words in said.err


@pytest.mark.slow
def test_the_chapters_check_imports_no_scipy():
    code = "import kkexp, sys; assert kkexp.check().matches.all() and 'scipy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_our_mean_is_not_rounded_to_a_whole_number():
    comparisons = compared([[0.3, 0.5] * 10], [("1", "0", "20")])
    assert "0.400 ± 0.103" in comparison_text(comparisons)
