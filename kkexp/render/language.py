"""The language in which sentences are made. It is English unless a page asks for another."""

import gettext
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

LOCALE = Path(__file__).with_name("locale")
current: ContextVar[str] = ContextVar("language", default="en")


@cache
def catalogue(lang: str) -> gettext.NullTranslations:
    """Return a language's translations, compiled from its folder of .po files."""
    if lang == "en":
        return gettext.NullTranslations()
    import polib

    translations = gettext.NullTranslations()
    for file in sorted((LOCALE / lang).glob("*.po")):
        compiled = io.BytesIO(polib.pofile(file).to_binary())
        translations.add_fallback(gettext.GNUTranslations(compiled))
    return translations


@contextmanager
def language(lang: str) -> Iterator[None]:
    """Make sentences in this language meanwhile."""
    token = current.set(lang)
    try:
        yield
    finally:
        current.reset(token)


def _(message: str, /, **values: object) -> str:
    """Translate a message, and fill its named fields, if any values are given."""
    text = catalogue(current.get()).gettext(message) if message else ""
    return text.format(**values) if values else text


def N_(message: str) -> str:
    """Mark a message for the catalogue, where `_` translates it later."""
    return message


def listed(items: Iterable[object], most: int = 12) -> str:
    """Join some items, and count those past `most`."""
    texts = list(map(str, items))
    joined = _(", ").join(texts[:most])
    if len(texts) <= most:
        return joined
    return _("{some} and {count:,} more", some=joined, count=len(texts) - most)
