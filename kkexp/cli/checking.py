"""The commands that check and reopen results: `check`, `compare` and `show`."""

from kkexp.cli.call import Call
from kkexp.files import user_path
from kkexp.flows import folders
from kkexp.runner.paper.check import check_published
from kkexp.runner.paper.published import differences


def check(call: Call) -> int:
    """Recompute, and compare with a stored folder or else with the published numbers."""
    if call.paths:
        (path,) = call.require_paths(1, "one folder or none", "check sweep")
        holds, text = folders.check(user_path(path), call.overrides)
        print(text)
        return 0 if holds else 1
    comparisons, failures = check_published(call.configs, call.overrides)
    print(differences(comparisons))
    all_match = all(comparison.matches for comparison in comparisons)
    return 0 if all_match and not failures else 1


def compare(call: Call) -> int:
    """Say how two stored folders differ."""
    call.overrides.allow("compare")
    first, second = call.require_paths(2, "two folders", "compare old new")
    is_equal, text = folders.compare(user_path(first), user_path(second))
    print(text)
    return 0 if is_equal else 1


def show(call: Call) -> int:
    """Make a stored folder's tables again."""
    (path,) = call.require_paths(1, "a folder", "show sweep")
    folders.show(user_path(path), call.overrides, call.line)
    return 0
