"""The grounds for a choice, as a folder stores them: what was measured of each candidate."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering import rule
from kkexp.clustering.rule.result import Candidate, Selection


def _fixed(value: float | None, decimals: int) -> str:
    if value is None or np.isnan(value):
        return ""
    return f"{value:z.{decimals}f}"


def method_name(candidate: Candidate) -> str:
    """Name a candidate as overrides would."""
    settings = {key: getattr(candidate, key) for key in ("kernel", "cut", "h")}
    if candidate.method != "kernel":
        settings = {"method": candidate.method} | settings
    return " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def candidates(selection: Selection) -> pd.DataFrame:
    """Return the measures of choice.csv, with a row for each candidate."""
    rows = [
        {
            "method": candidate.method,
            "smallest": np.unique(candidate.labels, return_counts=True)[1].min(),
            "leak": _fixed(candidate.leak, 5),
            "gaps": "yes" if candidate.all_islands else "",
            "agreement": _fixed(candidate.agreement, 3),
            "score": _fixed(candidate.score, 2),
            "chosen": "chosen" if candidate.chosen else "",
        }
        for candidate in selection.candidates
    ]
    return pd.DataFrame(rows)


def best_of_each_k(selection: Selection) -> pd.DataFrame:
    """Return k.csv: the best candidate of each k, and its weakest border."""
    rows = []
    for candidate in selection.candidates:
        if not candidate.best:
            continue
        border = candidate.border
        rows.append(
            {
                "k": candidate.k,
                "best": method_name(candidate),
                "contrast": "",
                "gaps": "yes" if candidate.all_islands else "",
                "measure": border.measure if border else "",
                "border": _fixed(border.figure if border else None, 2),
                "needed": _fixed(border.needed if border else None, 2),
                "score": _fixed(candidate.score, 2),
                "chosen": "chosen" if candidate.chosen else "",
            }
        )
    return pd.DataFrame(rows).sort_values("k", ignore_index=True)


def summary(selection: Selection) -> dict[str, Any]:
    """Return the first columns of summary.csv."""
    return {
        "k": selection.k,
        "evidence": selection.evidence,
        "runner_up": selection.runner_up,
        "valleys": selection.valleys,
        "stability": _fixed(selection.stability, 3),
    }


def findings(selection: Selection) -> dict[str, Any]:
    """Return the rule's part of findings.json."""
    return {
        "rule": rule.VERSION,
        "k": selection.k,
        "runner_up": selection.runner_up,
        "k_limit": selection.k_limit,
        "evidence": selection.evidence,
        "valleys": selection.valleys,
        "stability": selection.stability,
        "weakest": asdict(selection.weakest) if selection.weakest else None,
        "searched": len(selection.searched),
        "extension": selection.extension,
        "method": method_name(selection.chosen),
    }
