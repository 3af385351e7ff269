"""Self-contained HTML pages: no script, and nothing to fetch."""

from typing import Any, cast

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from kkexp.render.language import _, catalogue, current


def render(template: str, made_with: object, package: str, **values: Any) -> bytes:
    """Fill a template of some package, in the current language. Every value is escaped.

    `made_with` is a manifest, whose versions, machine and commit the footer names.
    """
    page = templates(package).get_template(template)
    return page.render(values, made_with=made_with, lang=current.get()).encode()


def templates(package: str) -> Environment:
    """Return a package's templates and the shared ones, with the current language's catalogue."""
    environment: Any = Environment(  # the i18n extension adds a method that the types lack
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("kkexp.render")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    environment.filters["translated"] = _
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_translations(catalogue(current.get()), newstyle=True)
    return cast(Environment, environment)
