"""An experiment's result as the files of a folder, and those files as a result again."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from kkexp.config.configs import Configs, to_yaml
from kkexp.config.settings import LISTS
from kkexp.core.arrays import label_type
from kkexp.files import npz
from kkexp.render.records import to_csv
from kkexp.runner.cells import Cell
from kkexp.runner.experiment import load, scores_of
from kkexp.runner.results import CellResult, ExperimentResult, ProofSummary, RunRecord
from kkexp.store.folder import Folder
from kkexp.store.manifest import CONFIG, MANIFEST, DataHash, Manifest, StoredCell
from kkexp.store.stored import StoredFolder

RUNS = "runs.csv"
BEST = "best.npz"


def certificate_name(cell_number: int) -> str:
    """Name the certificate of the cell that has this number in runs.csv."""
    return f"proof-{cell_number}.npz"


def write_result(result: ExperimentResult, folder: Folder, rendered: Mapping[str, bytes]) -> Path:
    """Write a result's facts, and the `rendered` tables and figures. Returns the folder."""
    files = {
        CONFIG: to_yaml(result.experiment.as_config(folder.place)).encode(),
        RUNS: to_csv(result.runs).encode(),
        **rendered,
    }
    has_labels = any(len(cell.labels) for cell in result.finished)
    if has_labels and not folder.committed:
        partitions = {}
        for number, cell in enumerate(result.finished):
            partitions[str(number)] = cell.labels.astype(label_type(int(cell.labels.max())))
            if cell.certificate:
                files[certificate_name(number)] = cell.certificate
        files[BEST] = npz(partitions)
    return folder.write(files, _manifest_with_cells(result))


def _manifest_with_cells(result: ExperimentResult) -> Manifest:
    if result.manifest.cells:  # the result was read back
        return result.manifest
    datasets = {cell.data_digest: cell.cell.settings["dataset"] for cell in result.finished}
    return replace(
        result.manifest,
        data_hashes=tuple(DataHash(name, digest) for digest, name in datasets.items()),
        cells=tuple(map(_stored_cell, result.cells)),
    )


def _stored_cell(result: CellResult) -> StoredCell:
    return StoredCell(
        settings=result.cell.settings,
        cases=tuple(sorted(result.cell.cases)),
        n_points=result.n_points,
        n_classes=result.n_classes,
        data_digest=result.data_digest,
        error=result.error,
        proof=asdict(result.proof) if result.proof else None,
        from_cache=result.from_cache and result.runs[0].time is not None,  # it bears only on times
        kernel_sketch=tuple(result.kernel_sketch),
    )


def read_result(stored: StoredFolder) -> ExperimentResult:
    """Read the folder of an experiment."""
    experiment = load(Configs(), stored.config, {})
    with stored.reading(MANIFEST):
        cells = [_cell_without_runs(cell) for cell in stored.manifest.cells]
    result = ExperimentResult(experiment, cells, stored.manifest)
    finished = result.finished

    score_names = scores_of(experiment)
    with stored.reading(RUNS):
        for row in stored.records(RUNS).to_dict("records"):
            finished[int(row["cell"])].runs.append(RunRecord.of_row(row, score_names))
        if any(len(cell.runs) != len(cell.cell.seeds) for cell in finished):
            raise ValueError("some runs are missing, or there twice")

    if BEST in stored:
        partitions = stored.arrays(BEST)
        with stored.reading(BEST):
            for number, cell in enumerate(finished):
                cell.labels = partitions[str(number)].astype(int)
                if cell.labels.min() < 0:
                    raise ValueError("a label is negative")

    for number, cell in enumerate(finished):
        if certificate_name(number) in stored:
            cell.certificate = stored.content(certificate_name(number))
    return result


def _cell_without_runs(stored: StoredCell) -> CellResult:
    import msgspec

    settings = dict(stored.settings)
    for key in LISTS:
        if settings.get(key):
            settings[key] = tuple(settings[key])
    return CellResult(
        cell=Cell(settings, set(stored.cases)),
        n_points=stored.n_points,
        n_classes=stored.n_classes,
        data_digest=stored.data_digest,
        error=stored.error,
        proof=msgspec.convert(stored.proof, ProofSummary) if stored.proof else None,
        from_cache=stored.from_cache,
        kernel_sketch=list(stored.kernel_sketch),
    )
