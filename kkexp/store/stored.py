"""A result as the files of a folder, and a folder as a result again."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from kkexp.config.configs import Configs, to_yaml
from kkexp.config.experiment import FORMAT, Experiment
from kkexp.config.loading import load
from kkexp.config.settings import LISTS, Settings
from kkexp.core.partitions import label_type
from kkexp.errors import InputError
from kkexp.files import npz, relative, resolved, sha256
from kkexp.runner.cells import Cell
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.store import format1
from kkexp.store.folder import MANIFEST, Folder
from kkexp.store.records import from_csv, to_csv

CONFIG, RUNS, BEST = "config.yaml", "runs.csv", "best.npz"
FINDINGS, MODEL = "findings.json", "model.npz"
RECORDS = ("summary", "clusters", "k", "choice", "labels")
"""The files of `cluster` that are facts of their own, and not made from the runs."""

_RUN_TYPES: dict[str, Callable[[str], Any]] = {
    "seed": int,
    "iterations": lambda text: int(text) if text else None,
    "converged": {"True": True, "False": False}.get,
    "clusters": int,
}
"""How to read the columns of runs.csv that are not scores."""

_CELL_FACTS = ("n_points", "n_classes", "data_digest", "error", "proof")


def certificate_name(place: int) -> str:
    """Name the certificate of the cell that has this number in runs.csv."""
    return f"proof-{place}.npz"


def _with_paths(provenance: Settings, change: Callable[[str], str]) -> Settings:
    listed = {key: provenance[key] for key in ("inputs", "code") if key in provenance}
    moved = {key: [f | {"path": change(f["path"])} for f in listed[key]] for key in listed}
    return provenance | moved


def write(result: ExperimentResult, folder: Folder, more: Mapping[str, bytes]) -> Path:
    """Write a result's facts, and `more` files that were made from them. Returns the folder."""
    is_current = result.provenance["format"] == FORMAT  # an older result keeps its format
    config = result.experiment.as_config(folder.place if is_current else None)
    files = {CONFIG: to_yaml(config).encode(), RUNS: to_csv(result.runs).encode(), **more}
    files |= result.attached
    if "labels" in result.records:
        files["labels.csv"] = to_csv(result.records["labels"]).encode()
    if result.model:
        files[MODEL] = npz(result.model, compressed=False)  # its floats would not shrink
        files[FINDINGS] = json.dumps(result.findings, default=lambda value: value.tolist()).encode()
    best = {
        str(place): one.labels.astype(label_type(int(one.labels.max())))
        for place, one in enumerate(result.finished)
        if len(one.labels)
    }
    if best and not folder.committed:
        files[BEST] = npz(best)
        files |= {
            certificate_name(i): c.certificate
            for i, c in enumerate(result.finished)
            if c.certificate
        }
    facts = _with_paths(result.provenance, lambda path: relative(path, folder.place))
    if is_current:
        names = {one.data_digest: one.cell.settings["dataset"] for one in result.finished}
        facts["data_hashes"] = [{"dataset": name, "sha256": key} for key, name in names.items()]
        facts["failures"] = result.failures
        facts["cells"] = [
            {"settings": one.cell.settings, "cases": sorted(one.cell.cases)}
            | {key: getattr(one, key) for key in _CELL_FACTS}
            for one in result.cells
        ]
    return folder.write(files, facts)


@dataclass
class Stored:
    """A folder that was read back."""

    path: Path
    result: ExperimentResult
    hashes: dict[str, str]  # of its files, as they were written

    def edited(self) -> list[str]:
        """Name the files that have changed since, in more than their line ends."""
        files = [file for file in sorted(self.path.iterdir()) if file.name in self.hashes]
        contents = {file.name: file.read_bytes() for file in files}
        return [
            name
            for name, content in contents.items()
            if self.hashes[name] not in (sha256(content), sha256(content.replace(b"\r\n", b"\n")))
        ]


def read(path: Path) -> Stored:
    """Read a folder of any format up to this one. It loads no data and needs no user's code."""
    if not (path / MANIFEST).is_file():
        raise InputError(
            f"{path} is not an output folder of kkexp, or is damaged: it has no {MANIFEST}. "
            "Give a folder that a run wrote, with all its files."
        )
    reading = MANIFEST
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if (version := manifest["format"]) not in range(1, FORMAT + 1):
            raise InputError(
                f"{path} has format {version}, and this kkexp reads up to {FORMAT}. Upgrade kkexp."
            )
        if missing := {"versions", "blas", "command", "files"} - manifest.keys():
            raise KeyError(*missing)
        hashes = dict(manifest.pop("files"))
        if CONFIG not in hashes:
            raise InputError(
                f"{path} holds no runs. Give the folder of an experiment or `cluster`."
            )
        for reading in (name for name in hashes if name.endswith((".csv", ".yaml"))):
            (path / reading).stat()
        reading = CONFIG
        if "algorithms" not in Configs().read(path / CONFIG):  # the last section of every one
            raise ValueError("it is cut short")
        experiment, records = load(Configs(), str(path / CONFIG), {}), {}
        for name in RECORDS if experiment.cluster else ():
            if (reading := f"{name}.csv") in hashes:
                records[name] = from_csv(path / reading)
        reading = RUNS
        cells = _cells(path, manifest, experiment, records)
        if (reading := BEST) in hashes and (path / BEST).exists():
            with np.load(path / BEST) as best:
                for place, one in enumerate(one for one in cells if not one.error):
                    one.labels = best[str(place)].astype(int)
        for place, one in enumerate(one for one in cells if not one.error):
            if (reading := certificate_name(place)) in hashes and (path / reading).exists():
                one.certificate = (path / reading).read_bytes()
        findings, model = {}, {}
        if (reading := MODEL) in hashes:
            with np.load(path / MODEL) as arrays:
                model = dict(arrays)
            findings = json.loads((path / (reading := FINDINGS)).read_bytes())
        provenance = _with_paths(manifest, lambda way: resolved(way, path))
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise InputError(
            f"{path} is damaged: cannot read {reading} ({reason}). Restore the folder from a copy, "
            f"or run it again with: kkexp experiment={path / CONFIG}"
        ) from error
    result = ExperimentResult(experiment, cells, provenance, records, findings, model)
    return Stored(path, result, hashes)


def _cells(
    path: Path, manifest: Settings, experiment: Experiment, records: dict[str, pd.DataFrame]
) -> list[CellResult]:
    """Return the cells that the manifest lists, each with its rows of runs.csv."""
    runs = from_csv(path / RUNS)
    if manifest["format"] == 1:
        cells = format1.cells(runs, manifest, experiment, records)
    else:
        cells = []
        for facts in manifest.pop("cells"):
            given = facts["settings"]
            settings = given | {key: tuple(given[key]) for key in LISTS if given.get(key)}
            cell = Cell(settings, set(facts["cases"]))
            cells.append(CellResult(cell, **{key: facts[key] for key in _CELL_FACTS}))
    if not (finished := [one for one in cells if not one.error]):
        return cells
    measured = runs.loc[:, "classes":"success"].iloc[:, 1:-1]
    for place, texts in zip(runs["cell"], measured.to_dict("records"), strict=True):
        run = {
            k: _RUN_TYPES.get(k, _score)(text)
            for k, text in texts.items()
            if text or k != "h_chosen"
        }
        finished[int(place)].runs.append(run)
    if (runs["selected"] == "").any() or any(
        len(one.runs) != len(one.cell.seeds) for one in finished
    ):
        raise ValueError("some runs are missing, cut short or there twice")
    return cells


def _score(text: str) -> float:
    return float(text or "nan")
