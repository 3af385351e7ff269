"""One look for every figure, and its file."""

import io
import logging
import re
import textwrap
import warnings
from base64 import b64encode
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from kkexp.errors import one_line

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333")
"""Okabe and Ito's, which colour-blind readers can tell apart. Markers differ too."""

MARKERS = "os^DvP"
CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Hiragino Sans GB"),
    *("Microsoft YaHei", "WenQuanYi Zen Hei", "Arial Unicode MS"),
)


def look(index: int) -> dict[str, Any]:
    """Return a series' colour and marker. The first 42 pairs are all different."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def wrapped(text: str, width: int = 28) -> str:
    """Fit text over a panel."""
    return textwrap.fill(one_line(text), width, max_lines=4, break_on_hyphens=False)


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in CJK_FONTS if name in installed][:1]]


def styled() -> AbstractContextManager[None]:
    """Set the style, whatever the user's matplotlibrc says. A $ in a name stays a $."""
    own = {
        "font.family": _fonts(),
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "legend.frameon": False,
        "lines.markersize": 5,
        "text.parse_math": False,
        "pdf.fonttype": 42,
    }
    return matplotlib.style.context(["default", own])


def panels(count: int, width: float = 2.5, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` axes, at most four in a row."""
    rows = -(-count // 4)
    columns = -(-count // rows)
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


@dataclass(frozen=True)
class Drawing:
    """A figure, with the name of its files and its caption."""

    name: str
    figure: Figure
    caption: str

    def save(self, ending: str) -> bytes:
        """Return it as a "png" or "pdf" file, without a date."""
        file, is_pdf = io.BytesIO(), ending == "pdf"
        options: Any = {"dpi": 300, "metadata": {"CreationDate": None}} if is_pdf else {"dpi": 170}
        with styled(), warnings.catch_warnings(record=True) as caught:
            self.figure.savefig(file, format=ending, bbox_inches="tight", **options)
        if any(re.match(r"Glyph \d+", str(warning.message)) for warning in caught):
            logging.getLogger("kkexp").warning(
                "a figure shows boxes for characters that no font here has. Install Noto Sans CJK."
            )
        return file.getvalue()

    def files(self) -> dict[str, bytes]:
        """Return NAME.png and NAME.pdf."""
        return {f"{self.name}.{ending}": self.save(ending) for ending in ("png", "pdf")}

    def address(self) -> str:
        """Return an address that holds the picture, for a page."""
        return "data:image/png;base64," + b64encode(self.save("png")).decode()
