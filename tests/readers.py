"""The reader's entry points, with their options as keywords."""

from kkexp.data.read import reader
from kkexp.data.reading import Form, Reading, ReadOptions


def read_table(source, *, categories_may_outnumber=False, keep_original=False, **options):
    return reader.read_table(
        source,
        ReadOptions(**options),
        categories_may_outnumber=categories_may_outnumber,
        keep_original=keep_original,
    )


def read_dataset(path, *, is_kernel_matrix=False, **options):
    return reader.read_dataset(str(path), ReadOptions(**options), is_kernel_matrix=is_kernel_matrix)


def read_rows(source, fitted, *, categories=None, keep_original=False, **options):
    """Read new rows, given the fitted table's reading or just the kinds of its features."""
    if isinstance(fitted, dict):
        fitted = Reading(Form("text"), features=fitted)
    categories = {name: [] for name in fitted.features} | (categories or {})
    return reader.read_rows(
        source, ReadOptions(**options), fitted, categories, keep_original=keep_original
    )
