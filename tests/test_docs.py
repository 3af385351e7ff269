import re
import shlex
from pathlib import Path

import pytest

from kkexp.cli.help import COMMANDS, RUN
from kkexp.config.settings import OPTIONS, SETTINGS
from kkexp.core.kernels import KERNELS
from kkexp.core.scores import SCORES
from kkexp.runner.tables.columns import COLUMNS

CHECKOUT = Path(__file__).parents[1]
PAGES = [*CHECKOUT.glob("README*.md"), *sorted(CHECKOUT.glob("docs/**/*.md"))]


def text_of(page):
    return (CHECKOUT / page).read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(kk):
    blocks = re.findall(r"(?s)```console\n(.*?)```", text_of("docs/runner/tutorial.md"))
    steps = "".join(blocks).split("$ kkexp")[1:]
    assert len(steps) > 5
    for step in steps:
        command, *shown_lines = step.splitlines()
        said = kk("", *shlex.split(command))
        assert said.code == 0, command
        printed = [" ".join(line.split()) for line in said.out.splitlines()]
        for shown in shown_lines:
            assert any(line.startswith(" ".join(shown.split())) for line in printed), shown
    assert Path("paper/pivot.tex").exists() and Path("wider/report.html").exists()


def test_the_reference_lists_every_setting_column_kernel_and_score():
    quoted = set(re.findall(r"`([\w.]+)[`=]", text_of("docs/reference.md")))
    settings = {key.removeprefix("dataset.") for key in (*SETTINGS, *OPTIONS)}
    statistics = ("_min", "_median", "_max", "_mean", "_std", "_selected")
    columns = {name for name in COLUMNS if not name.endswith(statistics)}
    assert {*settings, *columns, *KERNELS, *SCORES} <= quoted


def test_the_help_names_only_real_settings_and_all_that_are_shared():
    named = {
        key
        for command in (RUN, *COMMANDS.values())
        for key in re.findall(r"([\w.]+)=", command.settings)
    }
    assert named <= {*SETTINGS, *OPTIONS}
    assert {key for key in (*SETTINGS, *OPTIONS) if "." not in key} <= named


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^) ]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_estimator_guide_runs():
    examples = re.findall(r"(?s)```python\n(.*?)```", text_of("docs/estimator.md"))
    assert all("assert" in example for example in examples) and len(examples) > 1
    exec("\n".join(examples), {})
