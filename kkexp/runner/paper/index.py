"""results/README.md: the chapter's tables, and a line for each other experiment.

Its first line holds the hash of the rest. Git brings no manifest, so that is how kkexp tells its
own page from one that a user has written or edited.
"""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from kkexp.errors import InputError
from kkexp.files import sha256, write_whole
from kkexp.render.grid import escape_markdown
from kkexp.runner.paper.comparison import Comparison, match_count
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.build import tables_of
from kkexp.store.manifest import with_unix_line_ends

log = logging.getLogger("kkexp")

OPENING = """\
# Results

The task is to recover two rings of points, one inside the other. Kernel k-means looks for the
partition with the least *objective*, and the *bandwidth* h says how far apart two points may be and
still count as alike. Each run has its own random start. The *ARI* is 1 if a run finds the rings,
and about 0 for a random partition.

kkexp computes these tables, and compares them with those that a textbook chapter prints."""

CHAPTER_HEADINGS = {
    "bandwidth": "Success rates, and the best of 10",
    "objective": "The objective against the true labels",
    "init": "The starts",
    "baseline": "Plain k-means",
}
"""The experiments that the chapter prints, in the page's order."""


def index_page(results: Mapping[str, ExperimentResult], comparisons: Sequence[Comparison]) -> str:
    """Return the page as Markdown. `comparisons` are of the chapter's published numbers."""
    paragraphs = [f"{OPENING} **{match_count(comparisons)}**"]
    for name, heading in CHAPTER_HEADINGS.items():
        if name not in results:  # a user's config of that name is a clustering
            continue
        its_numbers = [item for item in comparisons if item.published.table == name]
        paragraphs += [f"## {heading}", f"{_summary(results[name])} **{match_count(its_numbers)}**"]
        for table in tables_of(results[name], repeatable=True).values():
            paragraphs.append(table.grid().markdown().rstrip())

    others = sorted(results.keys() - CHAPTER_HEADINGS.keys())
    paragraphs.append("## The other experiments")
    paragraphs.append("`kkexp experiment=NAME` repeats one.")
    paragraphs.append("\n".join(f"- {_summary(results[name])}" for name in others))
    return "\n\n".join(paragraphs) + "\n"


def _summary(result: ExperimentResult) -> str:
    """Return a link to an experiment's table, or to its folder if it has several, and its topic."""
    name, tables = result.experiment.name, list(result.experiment.tables)
    target = f"{name}/{tables[0]}.md" if len(tables) == 1 and result.finished else f"{name}/"
    link = f"[{escape_markdown(name)}]({quote(target)})"
    return f"{link}: {escape_markdown(result.experiment.description)}".removesuffix(": ")


def write_index(path: Path, page: str) -> bool:
    """Write the page, unless a file of the user's is in its place. Say whether it was written."""
    try:
        if os.path.lexists(path) and not _is_ours(path):
            log.warning("%s is your own, so it stays. Rename it to get kkexp's index there.", path)
            return False
        write_whole({path: _with_hash(page.encode())})
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another out=.") from error
    return True


def _with_hash(page: bytes) -> bytes:
    line = f"<!-- `kkexp tables` rewrites this page unless you edit it. {sha256(page)[:16]} -->\n"
    return line.encode() + page


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    content = with_unix_line_ends(path.name, path.read_bytes())
    return content == _with_hash(content.partition(b"\n")[2])
