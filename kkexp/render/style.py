"""The colours, fonts and layout that all figures share, and a figure as PNG, PDF or SVG."""

import io
import logging
import math
import textwrap
import warnings
from base64 import b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font

from kkexp.errors import one_line
from kkexp.render.language import _, current, language

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333")
"""Okabe and Ito's, which colour-blind readers can tell apart. Markers differ too."""

MARKERS = "os^DvP"

CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)
"""The first of these that is installed draws Chinese text. They cover Linux, macOS and Windows."""

MOST_PANELS_IN_ROW = 4
"""More would be too small on a page."""

PIXELS_PER_INCH = 105
"""A figure's width in a page, at which its text is about as large as the page's small print."""

log = logging.getLogger("kkexp")
_in_page = ContextVar("in_page", default=False)


def look(index: int) -> dict[str, Any]:
    """Return a series' colour and marker. The first 42 pairs are all different."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def wrapped(text: str, width: int = 28) -> str:
    """Wrap text to so many characters, and cut it short after four lines."""
    return textwrap.fill(one_line(text), width, max_lines=4, break_on_hyphens=False)


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in CJK_FONTS if name in installed][:1]]


@cache
def _glyphs() -> set[int]:
    return {code for name in _fonts() for code in get_font(findfont(name)).get_charmap()}


def has_glyphs(text: str) -> bool:
    """Say whether a font here can draw the text."""
    return _glyphs().issuperset(map(ord, one_line(text)))


def legible(text: str, instead: str) -> str:
    """Return a user's text, or `instead` in a file where it would show as empty boxes."""
    if _in_page.get() or has_glyphs(text):
        return text
    log.info("no font here can draw '%s', so a PNG or PDF figure says '%s'", text, instead)
    return instead


def styled() -> AbstractContextManager[None]:
    """Set the style, whatever the user's matplotlibrc says. A $ in a name stays a $."""
    settings = {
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
        "svg.fonttype": "none",
        "svg.hashsalt": "kkexp",
    }
    return matplotlib.style.context(["default", settings])


def panels(count: int, width: float = 2.5, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` axes, each of this width and height in inches."""
    rows = math.ceil(count / MOST_PANELS_IN_ROW)
    columns = math.ceil(count / rows)
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


@dataclass(frozen=True)
class Drawing:
    """How to draw a figure, with the name of its files and its caption."""

    name: str
    draw: Callable[[], Figure]
    caption: str

    def files(self) -> dict[str, bytes]:
        """Return NAME.png and NAME.pdf, in English if no font here has the language's letters."""
        lang = current.get()
        if not has_glyphs(_("objective")):  # any translated word will do
            log.info("no font here has Chinese, so %s.png and .pdf are in English", self.name)
            lang = "en"
        with styled(), language(lang):
            figure = self.draw()
            png = _saved(figure, format="png", dpi=170)
            pdf = _saved(figure, format="pdf", dpi=300, metadata={"CreationDate": None})
        return {f"{self.name}.png": png, f"{self.name}.pdf": pdf}

    def for_page(self) -> tuple[str, int]:
        """Return it as a data: URL, and its width in pixels. The browser draws its text."""
        token = _in_page.set(True)
        try:
            with styled(), matplotlib.rc_context({"font.family": [*_fonts(), "sans-serif"]}):
                figure = self.draw()
                svg = _saved(figure, format="svg", dpi=170, metadata={"Date": None})
        finally:
            _in_page.reset(token)
        svg = svg.replace(b"<svg ", f'<svg xml:lang="{current.get()}" '.encode(), 1)
        url = "data:image/svg+xml;base64," + b64encode(svg).decode()
        return url, round(PIXELS_PER_INCH * figure.get_figwidth())


def _saved(figure: Figure, **options: Any) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # about glyphs that a browser will draw
        figure.savefig(file, bbox_inches="tight", pad_inches=0.03, **options)
    return file.getvalue()
