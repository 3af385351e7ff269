"""`cluster` folders of format 2 that were made from a DataFrame.

Their findings describe the DataFrame in memory, and not the table.csv that pandas wrote of it.
"""

import math
import re
from dataclasses import replace

from kkexp.config.settings import Settings
from kkexp.data.read.reading import Reading
from kkexp.store.differences import Difference

FLOAT32_TOLERANCE = 1e-6
"""Relative. pandas writes a float32 with the fewest digits that identify it, which is about 7."""

ZEROS_OF_TIME = re.compile(r" 00:00:00$|(?<=:\d\d\.\d{3})000$")
"""pandas leaves these out of a column of whole days or of whole milliseconds."""


def is_of_dataframe(findings: Settings) -> bool:
    """Say whether findings are of such a folder. Later ones record the describing columns."""
    recorded = findings["reading"]
    return recorded["form"]["kind"] == "frame" and "described" not in recorded


def as_dataframe(reading: Reading, findings: Settings) -> Reading:
    """Turn table.csv back into the DataFrame that the findings describe.

    Its rows had no header above them. Its categories kept their spaces, and its times their zeros.
    """
    spellings: dict[str, dict[str, str]] = {}
    for cluster in findings["clusters"]:
        for trait in cluster["traits"]:
            if trait["level"] == "category" and trait["column"] in reading.described:
                in_file = ZEROS_OF_TIME.sub("", trait["value"].strip())
                spellings.setdefault(trait["column"], {})[in_file] = trait["value"]
    described = reading.described.replace(spellings)
    return replace(
        reading,
        values=reading.values.set_axis(reading.values.index - 1),
        described=described.set_axis(described.index - 1),
    )


def is_float32_rounding(difference: Difference) -> bool:
    """Say whether two numbers differ only as a float32 does from its text in table.csv."""
    if difference.table not in ("clusters.csv", "findings.json"):
        return False
    try:
        stored, now = float(difference.first), float(difference.second)
    except (TypeError, ValueError):
        return False
    return math.isclose(stored, now, rel_tol=FLOAT32_TOLERANCE)
