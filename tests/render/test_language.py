import ast
import base64
import re
import string
from html import unescape
from pathlib import Path

import pandas as pd
import polib
import pytest
from sklearn.datasets import make_blobs

import kkexp
from kkexp.config.configs import Configs
from kkexp.core.scores import SCORES
from kkexp.render import style
from kkexp.render.language import LOCALE
from kkexp.render.pages import templates
from kkexp.runner.paper import claims

PACKAGE = Path(kkexp.__file__).parent


def messages():
    """Yield every message: of the code, the templates, the experiments and the claims."""
    for file in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("_", "N_"):
                assert not isinstance(node.args[0], ast.JoinedStr), f"{file} translates an f-string"
                yield from [node.args[0].value] if isinstance(node.args[0], ast.Constant) else []
    for file in sorted(PACKAGE.rglob("*.html")):
        found = templates("kkexp.render").extract_translations(file.read_text(encoding="utf-8"))
        yield from (text if isinstance(text, str) else text[0] for _, _, text in found)
    yield from (
        Configs().read(file)["description"] for file in Configs().files("experiment").values()
    )
    yield from (score.title for score in SCORES.values())
    texts = Configs().read(claims.CLAIMS)
    for claim in (*texts["claims"], *texts["exercises"]):
        yield from (claim[key] for key in ("source", "claim", "condition", "evidence"))


def fields(text):
    named = {field[1:3] for field in string.Formatter().parse(text) if field[1]}
    return named | set(re.findall(r"%\(\w+\)s", text))


def test_every_message_has_a_translation_with_the_same_fields():
    catalogue = {
        entry.msgid: entry.msgstr
        for file in (LOCALE / "zh").glob("*.po")
        for entry in polib.pofile(file).translated_entries()
    }
    assert catalogue.keys() == set(messages())
    assert not [
        text for text, translated in catalogue.items() if fields(text) != fields(translated)
    ]


def words_of(page):
    """Return a page's text and that of its figures, without its commands."""
    figures = [
        base64.b64decode(one).decode() for one in re.findall(r"svg\+xml;base64,([^\"]*)", page)
    ]
    texts = [text for svg in figures for text in re.findall(r"<text[^>]*>([^<]*)<", svg)]
    page = re.sub(r"(?s)<(style|pre)>.*?</\1>", "", page)
    return unescape("\n".join([re.sub(r"<[^>]*>", "\n", page), *texts]))


def english(page):
    """Return each run of three English words."""
    return re.findall(r"(?<![\w=.-])[A-Za-z]+ [a-z]+ [a-z]+(?![\w=.-])", words_of(page))


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "report experiment=objective,restarts,random_partitions,choose_k,init,bandwidth",
        "report experiment=optimum h=1",
        "report experiment=close_rings,one_run,iterations",
        "h=1,2 algorithm=kmeans,kernel_kmeans pivot=algorithm figures=score,box report=true",
        "cluster t.csv label=kind k=auto",
    ],
)
def test_a_page_in_chinese_has_no_english_sentence(kk, line):
    X, y = make_blobs(60, 3, random_state=0)
    pd.DataFrame(X).add_prefix("x").assign(kind=y, year=y % 2).mask(lambda f: f == X[0, 0]).to_csv(
        "t.csv"
    )
    assert kk(f"{line} out=en").code == kk(f"{line} lang=zh out=zh").code == 0
    page = Path("zh/report.html").read_text(encoding="utf-8")
    assert english(Path("en/report.html").read_text(encoding="utf-8")) and not english(page)
    assert '<html lang="zh">' in page
    for file in Path("en").glob("*.csv"):
        assert Path("zh", file.name).read_bytes() == file.read_bytes()


@pytest.mark.slow
@pytest.mark.filterwarnings("error:Glyph")
def test_without_a_chinese_font_a_file_is_english_and_a_page_keeps_the_text(kk, monkeypatch):
    monkeypatch.setattr(style, "_fonts", lambda: ["DejaVu Sans"])
    monkeypatch.setattr(style, "_glyphs", style._glyphs.__wrapped__)
    X, y = make_blobs(60, random_state=0)
    pd.DataFrame({"长度": X[:, 0], "b": X[:, 1], "类别": [f"第{i}类" for i in y]}).to_csv(
        "t.csv", index=False
    )
    drawn, saved = [], style._saved

    def spy(figure, **options):
        if options["format"] != "svg":
            drawn.extend(
                text.get_text() for text in figure.findobj(lambda one: hasattr(one, "get_text"))
            )
        return saved(figure, **options)

    monkeypatch.setattr(style, "_saved", spy)
    said = kk("cluster t.csv label=类别 lang=zh figures=true out=o")
    assert {"feature 1", "b", "class 1", "true classes"} <= set(drawn) and not re.search(
        "[一-龥]", "".join(drawn)
    )
    assert "are in English" in said.err and "says 'feature 1'" in said.err
    assert {"长度", "第0类", "真实类别"} <= set(words_of(Path("o/report.html").read_text()).split())
