"""The commands on a user's own table: `cluster` and `predict`."""

import logging
from pathlib import Path

from kkexp.cluster_command import cluster_file
from kkexp.clustering.folder import LABELS, MODEL, present, read_findings_and_labeller, read_options
from kkexp.clustering.options import ClusterOptions, options_of_command, options_of_config
from kkexp.clustering.predict import OVERRIDES, Predictor
from kkexp.clustering.records import CLUSTERED, clustered_file
from kkexp.config.configs import Config, Configs, to_yaml
from kkexp.config.overrides import Overrides
from kkexp.data.account import log_readings
from kkexp.errors import InputError
from kkexp.render.records import to_csv
from kkexp.store.folder import Folder
from kkexp.store.manifest import new_manifest
from kkexp.store.stored import StoredFolder
from kkexp.store.upgrade import flat_config

log = logging.getLogger("kkexp")


def cluster(file: str, overrides: Overrides, command: str, *, config_only: bool) -> int:
    """Cluster the user's own table."""
    options = options_of_command(file, overrides)
    return _run(options, None, overrides, command, config_only=config_only)


def cluster_config(
    config: Config, configs: Configs, overrides: Overrides, command: str, *, config_only: bool
) -> int:
    """Run a config that says `cluster: true`."""
    options = options_of_config(flat_config(config, configs), overrides)
    return _run(options, config, overrides, command, config_only=config_only)


def _run(
    options: ClusterOptions,
    config: Config | None,
    overrides: Overrides,
    command: str,
    *,
    config_only: bool,
) -> int:
    if config_only:
        print(to_yaml(options.config()), end="")
        return 0
    folder = Folder(overrides.options.out, config.name if config else "cluster")
    model = cluster_file(options, overrides.options, command, folder, config)
    present(model, overrides.options, folder, lambda text: print(text, flush=True))
    return 0


def predict(path: Path, file: Path, overrides: Overrides, command: str) -> int:
    """Label new rows with the model of a stored folder."""
    overrides.allow("predict", "out", *OVERRIDES)
    folder = Folder(overrides.options.out, "predict")
    if folder.out and folder.out.resolve() == path.resolve():
        raise InputError(f"`predict` leaves {path} as it is. Give another out=.")
    folder.check([LABELS, CLUSTERED], [file])

    stored = StoredFolder(path)
    findings, labeller = read_findings_and_labeller(stored)
    predictor = Predictor(findings, labeller, read_options(stored).reading, stored.manifest)
    prediction = predictor.predict(file, overrides, keep_original=True)
    files = {LABELS: to_csv(prediction.label_records()).encode()}
    files |= clustered_file(prediction.table, prediction.labels, prediction.unusual)
    written = folder.write(files, new_manifest(command, [file, path / MODEL]))

    print(prediction.shares().text(), flush=True)
    log_readings([prediction.table.reading])
    prediction.log_warnings()
    log.info("wrote %s and %s", written / CLUSTERED, written / LABELS)
    return 0
