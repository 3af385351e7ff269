"""The page and the figures' files of a user's own sweep.

Jinja and matplotlib take long to import, so they are imported only if they are needed.
"""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from kkexp.config.overrides import Options
from kkexp.files import relative
from kkexp.render.grid import Grid
from kkexp.render.language import _, language
from kkexp.runner.cells import Plan
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.build import tables_of

if TYPE_CHECKING:
    from kkexp.render.style import Drawing

HASH_DIGITS = 16
"""How much of a SHA-256 a page shows: enough to tell files apart. The manifest has it all."""


def page_and_figures(
    result: ExperimentResult, get_plan: Callable[[], Plan], options: Options, place: Path
) -> dict[str, bytes]:
    """Return the files that figures=, report= and lang= ask for, to lie in the folder `place`."""
    wants_page = options.report
    if wants_page is None:  # lang= alone has nothing else to translate, so it asks for the page
        wants_page = bool(options.lang) and not options.figures
    if not options.figures and not wants_page:
        return {}

    from kkexp.runner.figures.kinds import drawings

    files: dict[str, bytes] = {}
    with language(options.language):
        pictures = list(drawings(result, get_plan, options.figure_kinds))
        if options.figures:
            for picture in pictures:
                files |= picture.files()
        if wants_page:
            files["report.html"] = _page(result, pictures, place)
    return files


def _page(result: ExperimentResult, pictures: list["Drawing"], place: Path) -> bytes:
    from kkexp.render.pages import render

    import_flags = []
    for file in result.experiment.imports:
        import_flags += ["--import", relative(file, place)]
    return render(
        "sweep.html",
        result.manifest,
        "kkexp.runner",
        result=result,
        tables=tables_of(result),
        pictures=pictures,
        imports=f" {shlex.join(import_flags)}".rstrip(),
        hashes=_hashes(result),
    )


def _hashes(result: ExperimentResult) -> Grid:
    """List the datasets, the data files and the imported code, each with its hash."""
    names = {
        cell_result.data_digest: cell_result.cell.settings["dataset"]
        for cell_result in result.finished
    }
    for data in result.manifest.inputs:
        names[data.sha256] = Path(data.path).name
    for code in result.manifest.code:
        names[code.sha256] = Path(code.path).name
    rows = [[name, digest[:HASH_DIGITS]] for digest, name in names.items()]
    return Grid([_("data or code"), "SHA-256"], rows)
