"""What `cluster` found: the facts that its folder stores, and its page is made from."""

from dataclasses import dataclass, field

import pandas as pd

from kkexp.clustering.rule.model import Labeller
from kkexp.config.experiment import Experiment
from kkexp.config.settings import Settings
from kkexp.core.arrays import Ints
from kkexp.runner.results import ExperimentResult


@dataclass
class Clustering:
    """One table's clusters. A folder of format 1 gives no `findings`, `labeller` or `partitions`.

    A frame holds numbers if it is new, and text if it was read back from a folder.
    """

    experiment: Experiment
    records: dict[str, pd.DataFrame]  # summary, clusters, k, choice and labels, as their CSV files
    findings: Settings  # the rest of what the answer and the page say, fit for JSON
    labeller: Labeller | None
    runs: pd.DataFrame  # the default rule's candidates, and then the sweep's runs
    partitions: list[Ints]  # the labels of each `cell` of those runs
    sweep: ExperimentResult  # the cells of kernel k-means, which may be none
    provenance: Settings = field(default_factory=dict)
    attached: dict[str, bytes] = field(default_factory=dict)  # other files of its folder, by name

    @property
    def failures(self) -> list[str]:
        """A message for each cell of kernel k-means that failed."""
        return self.sweep.failures

    @property
    def rule_version(self) -> int:
        """The version of the rule that chose and judged the clusters. The first went unrecorded."""
        return int(self.findings.get("rule", 1))
