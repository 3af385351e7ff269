"""Self-contained HTML pages: no script, and nothing to fetch."""

from collections import defaultdict
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from kkexp.reporting.formats import Grid
from kkexp.reporting.published import Comparison
from kkexp.store.provenance import environment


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
