"""What `cluster` found: the facts that its folder stores, and its page is made from."""

from dataclasses import dataclass, field

import pandas as pd

from kkexp.clustering.rule.model import Labeller
from kkexp.config.settings import Settings
from kkexp.core.arrays import Ints
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import ExperimentResult


@dataclass
class Clustering:
    """One table's clusters, be they new or read back from a folder.

    A new frame holds numbers, and one that was read back holds text. A folder of format 2 has no
    profile. One of format 1 also has no `findings`, `labeller` or `partitions`.
    """

    experiment: Experiment
    records: dict[str, pd.DataFrame]  # the rows of NAME.csv, for the names in folder.RECORDS
    findings: Settings  # the rest of what the answer and the page say, fit for JSON
    labeller: Labeller | None
    runs: pd.DataFrame  # the default rule's candidates, and then the sweep's runs
    partitions: list[Ints]  # the labels of each `cell` of those runs
    sweep: ExperimentResult  # the cells of kernel k-means, which may be none
    provenance: Settings = field(default_factory=dict)
    attached: dict[str, bytes] = field(default_factory=dict)  # clustered.csv and table.csv

    @property
    def failures(self) -> list[str]:
        """A message for each cell of kernel k-means that failed."""
        return self.sweep.failures

    @property
    def rule_version(self) -> int:
        """The version of the rule that chose and judged the clusters. The first went unrecorded."""
        return int(self.findings.get("rule", 1))
