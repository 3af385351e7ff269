"""Printing a clustering and writing its files, be it new or stored."""

import logging
from collections.abc import Callable

from kkexp.clustering.answer import Answer
from kkexp.clustering.folder import CLUSTERED, LABELS, PROFILE, write
from kkexp.clustering.result import Clustering
from kkexp.clustering.tables import tables_of
from kkexp.config.settings import Settings
from kkexp.data.read.account import log_readings
from kkexp.render.formats import grid_of, table_files
from kkexp.render.language import language
from kkexp.runner.tables.build import Table
from kkexp.runner.tables.results import figure_kinds, warn_of_blank_columns
from kkexp.store.folder import Folder

log = logging.getLogger("kkexp")

PAGE = "report.html"


def present(
    result: Clustering,
    options: Settings,
    folder: Folder | None,
    echo: Callable[[str], object] | None = None,
) -> None:
    """Write a clustering's folder, if it has one, and `echo` its answer."""
    tables = tables_of(result)
    warn_of_blank_columns(tables, options)
    written = _write(result, tables, options, folder) if folder else None
    if echo:
        echo(_text(result, tables, options))
    if result.findings:
        log_readings([result.findings["reading"]])
    if written:
        log.info("wrote %s", written)


def _write(result: Clustering, tables: dict[str, Table], options: Settings, folder: Folder) -> str:
    """Write the folder, and say which files to open first and where they are."""
    with language(options.get("lang", "en")):
        files = _page_and_figures(result, options)
    for table in tables.values():
        files |= table_files(table)
    path = write(result, folder, files)

    main_files = [LABELS]
    if CLUSTERED in result.attached:
        main_files.append(CLUSTERED)
    if "profile" in result.records:
        main_files.append(PROFILE)
    if PAGE in files:
        main_files.append(PAGE)
    return f"{', '.join(main_files)} in {path}"


def _text(result: Clustering, tables: dict[str, Table], options: Settings) -> str:
    """Return what the terminal shows."""
    if not result.findings:  # format 1 has only its tables
        return "\n\n".join(f"{name}\n{grid_of(table).text()}" for name, table in tables.items())
    text = Answer(result).text(with_features=False)
    if "columns" in options:
        text += f"\n\nchoice\n{grid_of(tables['choice']).text()}"
    return text


def _page_and_figures(result: Clustering, options: Settings) -> dict[str, bytes]:
    """Return report.html and the figures' files, as far as the options ask for them."""
    wants_page = options.get("report", True)
    wants_figures = options.get("figures", False)
    if not result.findings:
        if wants_figures or options.get("report") or "lang" in options:
            log.warning("a folder of format 1 has no page or figures to make. Repeat its config")
        return {}
    if figure_kinds(options):
        log.warning("`cluster` has figures of its own, and draws those in place of the named kinds")
    if not wants_page and not wants_figures:
        return {}

    from kkexp.clustering import figures, page  # matplotlib and Jinja take long to import

    files: dict[str, bytes] = {}
    if wants_figures:
        for drawing in figures.drawings(result):
            files |= drawing.files()
    if wants_page:
        files[PAGE] = page.cluster_page(result)
    return files
