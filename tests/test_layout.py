import ast
from pathlib import Path

import pytest

import kkexp

PACKAGE = Path(kkexp.__file__).parent
BELOW_THE_RUNNER = {"core", "bandwidth", "data", "proof", "parallel", "config"}
THE_RUNNER = {*BELOW_THE_RUNNER, "runner", "store", "reporting"}
MAY_IMPORT = {
    "core": set(),
    "bandwidth": {"core"},
    "data": {"core"},
    "proof": {"core"},
    "parallel": {"core"},
    "config": {"core", "data"},
    "estimator": {"core", "bandwidth", "config"},
    "runner": BELOW_THE_RUNNER,
    "store": {"core", "parallel", "config", "runner"},
    "reporting": {"core", "data", "config", "runner", "store"},
    "clustering": THE_RUNNER,
    "flows": {*THE_RUNNER, "clustering"},
    "cli": {*THE_RUNNER, "clustering", "flows"},
}
LEAVES = {"errors", "files", "__version__"}


def imported(file):
    """Yield each dotted name that a file imports from kkexp, inside functions too."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{file} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (name[6:] for name in names if name.startswith("kkexp."))


@pytest.mark.parametrize("folder", sorted(f.parent.name for f in PACKAGE.glob("*/__init__.py")))
def test_imports_go_one_way(folder):
    for file in (PACKAGE / folder).rglob("*.py"):
        packages = {name.partition(".")[0] for name in imported(file)}
        assert packages <= {folder, *MAY_IMPORT[folder], *LEAVES}, file


def test_reporting_loads_no_data_and_fits_nothing():
    doers = ("Problem", "Plan", "execute", "Datasets", "file", "read_table", "select", "prove")
    for file in (PACKAGE / "reporting").rglob("*.py"):
        assert not {name.rpartition(".")[2] for name in imported(file)} & set(doers), file


def test_only_the_entry_points_and_one_flow_know_of_clustering():
    importers = {
        file.relative_to(PACKAGE).as_posix()
        for file in PACKAGE.rglob("*.py")
        if any(name.startswith("clustering") for name in imported(file))
    }
    outside = {name for name in importers if not name.startswith("clustering/")}
    assert outside == {"api.py", "cli/clustering.py", "flows/products.py"}


def test_no_class_name_is_used_twice():
    files_by_name = {}
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                files_by_name.setdefault(node.name, []).append(str(file.relative_to(PACKAGE)))
    assert {name: files for name, files in files_by_name.items() if len(files) > 1} == {}
