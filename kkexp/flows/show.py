"""`kkexp show DIR`: a stored folder's tables again, or other ones."""

import logging
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

from kkexp.config.overrides import Overrides
from kkexp.errors import InputError
from kkexp.flows import present
from kkexp.flows.places import plan_of_cells
from kkexp.reporting import pivot
from kkexp.reporting.columns import PROOF, parse_column
from kkexp.reporting.tables import wanted_scores
from kkexp.store import stored as store
from kkexp.store.folder import Folder
from kkexp.store.stored import CONFIG

log = logging.getLogger("kkexp")


def show(path: Path, overrides: Overrides, command: str) -> None:
    """Make a folder's tables again from its runs, and write them to out= if it is given."""
    overrides.allow("show", "dataset.path", "out", *present.OPTIONS)
    options, out, stored = overrides.options, overrides.path("out"), store.read(path)
    for key in options.keys() & present.PIVOT if stored.result.records else ():
        raise InputError(
            f"{key}= is for a sweep, and {path} is a folder of `cluster`. Leave it out."
        )
    experiment = present.with_options(stored.result.experiment, options)
    result = replace(stored.result, experiment=experiment)
    labelled = any(one.n_classes for one in result.finished)
    pivot.refuse(experiment, [one.cell.settings for one in result.cells], labelled=labelled)
    asked = {parse_column(text)[0] for text in options.get("columns", ())}
    unproved = sorted(asked.intersection(PROOF)) if not experiment.prove else []
    for score in (*unproved, *wanted_scores(experiment)):
        if result.finished and score not in result.runs:
            again = ["kkexp", *experiment.import_flags, f"experiment={path / CONFIG}"]
            again += ["prove=true"] * bool(unproved)
            raise InputError(
                f"{path} did not record {score}. To record it, run: "
                + shlex.join([*again, *overrides.words(present.OPTIONS)])
            )
    for name in stored.edited():
        log.warning("%s was edited by hand. `kkexp check %s` tells whether it holds", name, path)
    if out and out.resolve() == path.resolve():
        raise InputError(f"`show` leaves {path} as it is. Give another out=.")
    result.provenance["shown_by"] = command
    wants_files = any(options.get(key) for key in (*present.FILES, "pivot"))
    folder = Folder(out, experiment.name) if out or wants_files else None
    present.present(result, options, folder, partial(plan_of_cells, stored, overrides), print)
