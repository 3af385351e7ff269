"""The direction of imports. tests/test_cli.py holds what the chapter's command imports."""

import ast
from pathlib import Path

import pytest

import kkexp

PACKAGE = Path(kkexp.__file__).parent
SHARED = {"core", "proof", "render", "data", "config", "store"}
MAY_IMPORT = {
    "core": set(),
    "proof": {"core"},
    "render": {"core"},
    "data": {"core", "render"},
    "config": {"core", "data"},
    "store": {"core", "render", "config"},
    "estimator": {"core", "config"},
    "runner": SHARED,
    "clustering": SHARED,
    "cli": {*SHARED, "runner", "clustering", "cluster_command"},
}
LEAVES = {"errors", "files", "__version__"}


def imported(file):
    """Yield each dotted name that a file imports from kkexp, inside functions too."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{file} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (name.removeprefix("kkexp.") for name in names if name.startswith("kkexp."))


@pytest.mark.parametrize("folder", sorted(f.parent.name for f in PACKAGE.glob("*/__init__.py")))
def test_imports_go_one_way(folder):
    for file in (PACKAGE / folder).rglob("*.py"):
        packages = {name.partition(".")[0] for name in imported(file)}
        assert packages <= {folder, *MAY_IMPORT[folder], *LEAVES}, file


def test_only_the_store_and_the_entry_points_know_of_earlier_formats():
    for file in PACKAGE.rglob("*.py"):
        if any(name.startswith("store.upgrade") for name in imported(file)):
            assert file.parent.name in ("store", "cli") or file.name == "api.py", file


def test_tables_load_no_data_and_fit_nothing():
    doers = {"Problem", "Plan", "run_cells", "Datasets", "read_dataset", "read_table", "prove"}
    for file in (PACKAGE / "runner" / "tables").rglob("*.py"):
        assert not {name.rpartition(".")[2] for name in imported(file)} & doers, file
