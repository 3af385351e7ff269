"""What kkexp uses of Hydra beyond its compose API. A failure here names what has changed."""

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, Glob, Quote, QuotedString

from kkexp.config.configs import Configs


def parsed(text):
    return OverridesParser(create_functions()).parse_override(f"key={text}").value()


def test_the_parser_returns_the_types_that_overrides_py_unpacks():
    assert parsed("1,2") == ChoiceSweep(list=[1, 2], simple_form=True)
    assert parsed("'a b',c").list == [QuotedString("a b", Quote.single), "c"]
    glob = parsed("glob(a*,exclude=ab)")
    assert isinstance(glob, Glob) and glob.filter(["aa", "ab", "b"]) == ["aa"]


def test_a_function_of_the_grammar_can_be_replaced():
    functions = create_functions()
    assert "range" in functions.functions, "overrides._parser replaces Hydra's range here"
    functions.functions["range"] = lambda start, stop=None, step=1: ChoiceSweep(list=[start, stop])
    assert OverridesParser(functions).parse_override("key=range(3,9)").value().list == [3, 9]


def test_a_path_with_any_character_can_be_quoted_for_the_search_path():
    path = "file:///it's a, [folder]"
    assert parsed(QuotedString(path, Quote.single).with_quotes()) == path


def test_the_hydra_of_a_calling_program_is_put_back(write):
    own = write("own/app.yaml", "answer: 42\n")
    mine = write("mine/more.yaml", "defaults: [bandwidth, _self_]\nseeds: 2\n")
    with hydra.initialize_config_dir(str(own.parent), version_base="1.3"):
        callers_hydra = GlobalHydra.instance().hydra
        assert callers_hydra is not None, "configs._hydra_in keeps the caller's Hydra from here"
        assert "h" in Configs().read(mine, "experiment")
        assert GlobalHydra.instance().hydra is callers_hydra
        assert hydra.compose("app").answer == 42
