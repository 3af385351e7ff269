"""A folder of labelled CSV files."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from kkexp.core.arrays import Floats, Ints


def labelled_sets(folder: Path) -> Iterator[tuple[str, Floats, Ints]]:
    """Yield each file's name, points and classes: the column `label`, or else the last one."""
    files = sorted(folder.glob("*.csv"))
    if not files:
        raise SystemExit(f"{folder} has no CSV files. Name a folder that has: suite=DIR")
    for file in files:
        frame = pd.read_csv(file)
        labels = frame.pop("label" if "label" in frame else frame.columns[-1])
        yield file.stem, frame.to_numpy(float), pd.factorize(labels)[0]


def folders_of(folder: Path) -> list[Path]:
    """Return a folder of CSV files itself, or else those within it whose files all have labels."""
    if any(folder.glob("*.csv")):
        return [folder]

    def labelled(inner: Path) -> bool:
        headers = [file.read_bytes().partition(b"\n")[0] for file in inner.glob("*.csv")]
        return bool(headers) and all(b"label" in line.strip().split(b",") for line in headers)

    return [inner for inner in sorted(folder.glob("*")) if labelled(inner)] or [folder]
