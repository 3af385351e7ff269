"""Self-contained HTML pages: no script, and nothing to fetch."""

from base64 import b64encode
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from kkexp.reporting.figures import chosen, save
from kkexp.reporting.finding import Finding
from kkexp.reporting.formats import Grid
from kkexp.reporting.published import Comparison
from kkexp.reporting.tables import Table
from kkexp.store.manifest import environment


@dataclass(frozen=True)
class Picture:
    """A figure, as an address that holds it."""

    address: str
    width: int
    caption: str

    @classmethod
    def of(cls, figure: Figure, caption: str, *, trim: bool = True) -> "Picture":
        """Draw the figure."""
        address = "data:image/png;base64," + b64encode(save(figure, "png", trim=trim)).decode()
        return cls(address, round(105 * figure.get_figwidth()), " ".join(caption.split()))


def side_by_side(comparisons: list[Comparison]) -> dict[str, Grid]:
    """Lay out each published table, with cells like `0.175 = 0.175` or `0.175 ≠ 0.176`."""
    tables: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for one in comparisons:
        number, sign = one.published, "=" if one.matches else "≠"
        tables[number.table][number.row][number.column] = f"{number.value} {sign} {one.got}"
    grids = {}
    for name, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        body = [[label, *(row.get(c, "") for c in columns)] for label, row in rows.items()]
        grids[name] = Grid(["row", *columns], body)
    return grids


def cluster_page(
    finding: Finding, tables: dict[str, Table], verdict: list[str], repeat: str, figures: bool
) -> dict[str, bytes]:
    """Return the report.html of `kkexp cluster`, and with `figures` their files too."""
    drawn = list(chosen.draw(finding))
    page = render(
        "cluster.html",
        finding=finding,
        grids={name: Grid.of(table) for name, table in tables.items()},
        marked={n: t.frame["chosen"].argmax() for n, t in tables.items() if n in ("choice", "k")},
        pictures={name: Picture.of(figure, caption, trim=False) for name, figure, caption in drawn},
        verdict=verdict,
        repeat=repeat,
    )
    endings = ("png", "pdf") if figures else ()
    files = {f"{name}.{end}": save(figure, end) for name, figure, _ in drawn for end in endings}
    return files | {"report.html": page}


def render(template: str, **values: Any) -> bytes:
    """Fill a template. Every value is escaped."""
    templates = Environment(
        loader=PackageLoader("kkexp.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(values, made_with=environment()).encode()
