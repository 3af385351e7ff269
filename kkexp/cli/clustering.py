"""The commands on a user's own table: `cluster` and `predict`."""

import logging

from kkexp.cli.call import Call
from kkexp.cli.running import run_plans
from kkexp.clustering.folder import CLUSTERED, LABELS, MODEL
from kkexp.clustering.predict import OVERRIDES, Predictor
from kkexp.clustering.recipe import recipe
from kkexp.data.read.account import log_readings
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.flows import products
from kkexp.store.folder import Folder
from kkexp.store.provenance import provenance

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
    call.overrides.allow("predict", "out", *OVERRIDES)
    folder = Folder(call.overrides.path("out"), "predict")
    if folder.out and folder.out.resolve() == path.resolve():
        raise InputError(f"`predict` leaves {path} as it is. Give another out=.")
    folder.check([LABELS, CLUSTERED], [file])

    prediction = Predictor.of_folder(path).predict(file, call.overrides, keep_original=True)
    made_by = provenance(call.line, [file, path / MODEL], registered=False)
    written = folder.write(prediction.files(), made_by)

    print(prediction.shares().text(), flush=True)
    log_readings([prediction.reading.facts()])
    prediction.log_warnings()
    log.info("wrote %s and %s", written / CLUSTERED, written / LABELS)
    return 0
