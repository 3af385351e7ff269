"""The commands on a user's own table: `cluster` and `predict`."""

import logging

from kkexp.cli.call import Call
from kkexp.cli.running import run_plans
from kkexp.clustering.folder import LABELS, MODEL
from kkexp.clustering.predict import FILE_FORM, Predictor
from kkexp.clustering.recipe import recipe
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.flows import products
from kkexp.reporting.grid import Grid
from kkexp.reporting.results import log_readings
from kkexp.store.folder import Folder
from kkexp.store.provenance import provenance
from kkexp.store.records import to_csv

log = logging.getLogger("kkexp")


def cluster(call: Call) -> int:
    """Cluster the user's own table."""
    (file,) = call.require_paths(1, "a file", "cluster flowers.csv")
    config, overrides = recipe(file, call.overrides)
    return run_plans(call, products.plan(call.configs, [config], overrides))


def predict(call: Call) -> int:
    """Label new rows with the model of a stored folder."""
    paths = call.require_paths(2, "a folder and a file", "predict clusters new.csv")
    path, file = map(user_path, paths)
    call.overrides.allow("predict", "out", "missing", *FILE_FORM)
    folder = Folder(call.overrides.path("out"), "predict")
    if folder.out and folder.out.resolve() == path.resolve():
        raise InputError(f"`predict` leaves {path} as it is. Give another out=.")
    folder.check([LABELS], [file])

    labels, reading = Predictor.of_folder(path).predict(file, call.overrides)
    made_by = provenance(call.line, [file, path / MODEL], registered=False)
    written = folder.write({LABELS: to_csv(labels).encode()}, made_by)

    counts = labels.groupby("cluster")["unusual"].agg(["size", "sum"]).reset_index()
    print(Grid(["cluster", "rows", "unusual"], counts.astype(str).to_numpy().tolist()).text())
    log_readings([reading.facts()])
    log.info("wrote %s", written / LABELS)
    return 0
