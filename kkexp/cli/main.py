"""From the words of a command line to a call of its command."""

import argparse
import os
import shlex
from importlib import import_module
from typing import NoReturn

from kkexp import __version__
from kkexp.cli.commands import COMMANDS, RUN, Command
from kkexp.errors import InputError, unknown


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See kkexp --help.")


def dispatch(argv: list[str]) -> int:
    """Run the command that the first word names, or else an experiment. Returns the exit code."""
    arguments = _parser().parse_intermixed_args(argv)
    words = list(arguments.words)
    name = ""
    if words and "=" not in words[0] and not words[0].startswith("~"):
        name = words.pop(0)
        if name not in COMMANDS:
            raise InputError(f"{unknown('command', name, COMMANDS)} An override is key=value.")
    command = COMMANDS.get(name, RUN)
    if arguments.help:
        print(_help(name, command))
        return 0
    if arguments.cfg and not command.runs_plans:
        raise InputError(
            "--cfg job shows an experiment. Use it as `kkexp experiment=NAME --cfg job`."
        )
    return _call(command, words, arguments, shlex.join(["kkexp", *argv]))


def _call(command: Command, words: list[str], arguments: argparse.Namespace, line: str) -> int:
    # These bring in NumPy, pandas and Hydra, which --help and --version need not wait for.
    from kkexp.cli.call import Call
    from kkexp.config.configs import Configs
    from kkexp.config.imports import import_file
    from kkexp.config.overrides import parse

    paths = []
    if command.takes_paths:
        paths = [word for word in words if "=" not in word or os.path.exists(word)]
    overrides = parse([word for word in words if word not in paths])
    for file in arguments.imports:
        import_file(file)
    call = Call(Configs(arguments.config_dir), overrides, paths, line, bool(arguments.cfg))
    module, _, function = command.function.partition(".")
    exit_code: int = getattr(import_module(f"kkexp.cli.{module}"), function)(call)
    return exit_code


def _parser() -> _Parser:
    parser = _Parser(prog="kkexp", add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--config-dir", "-cd", action="append", default=[])
    parser.add_argument("--import", action="append", default=[], dest="imports")
    parser.add_argument("--cfg", "-c", choices=["job"])
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--version", action="version", version=f"kkexp {__version__}")
    return parser


def _help(name: str, command: Command) -> str:
    """Return one command's help. That of `kkexp` itself also lists the other commands."""
    usage = " ".join(part for part in ("usage: kkexp", name, command.usage) if part)
    paragraphs = [usage, f"{command.summary[0].upper()}{command.summary[1:]}."]
    if command is RUN:
        lines = [f"  {other_name:<9}{other.summary}" for other_name, other in COMMANDS.items()]
        paragraphs.append("\n".join(["other commands, each with its own --help:", *lines]))
    paragraphs.append(f"examples:\n{command.examples}")
    if command.settings:
        paragraphs.append(f"overrides, as key=value:\n{command.settings}")

    flags = []
    if command.takes_configs:
        flags.append("  --config-dir DIR   add your own configs")
        flags.append("  --import FILE.py   run a file that calls kkexp.register")
    if command.runs_plans:
        flags.append("  --cfg job          print the resolved config and the cells; run nothing")
    if command is RUN:
        flags.append("  --multirun, -m     accepted and not needed: a list or a range() sweeps")
        flags.append("  --version          print the version")
    if flags:
        paragraphs.append("\n".join(["flags:", *flags]))
    return "\n\n".join(paragraphs)
