"""One command line, after it has been read."""

from dataclasses import dataclass

from kkexp.config.configs import ENDINGS, Configs
from kkexp.config.overrides import Overrides
from kkexp.errors import InputError
from kkexp.flows import products
from kkexp.runner.cells import Plan


@dataclass
class Call:
    """What a command is given."""

    configs: Configs
    overrides: Overrides
    paths: list[str]  # the files and folders that the command is about
    line: str  # as it was typed, for the manifest
    config_only: bool  # whether --cfg job asks for the config in place of a run

    def require_paths(self, count: int, what: str, example: str) -> list[str]:
        """Return the paths, which must be so many."""
        if len(self.paths) != count:
            command = example.split()[0]
            raise InputError(
                f"`{command}` needs {what}, as in: kkexp {example}. An override is key=value."
            )
        return self.paths

    def plans(self, default_names: list[str]) -> list[Plan]:
        """Plan the experiments that experiment= names, or else the default ones."""
        named = self.overrides.options.get("experiment")
        if not named:
            names = default_names
        elif named.endswith(ENDINGS):  # a path may hold a comma
            names = [named]
        else:
            names = list(dict.fromkeys(named.split(",")))
        return products.plan(self.configs, names, self.overrides)
