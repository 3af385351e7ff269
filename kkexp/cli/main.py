"""From the words of a command line to its exit code: 0 if done, 1 for a difference, 2 if misused.

Each command imports its own application, so that none waits for another's, nor --help for any.
"""

import argparse
import gc
import io
import logging
import os
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from kkexp import __version__
from kkexp.errors import NO_MEMORY, DiskFullError, InputError, one_line, unknown

if TYPE_CHECKING:
    from kkexp.config.configs import Configs
    from kkexp.config.overrides import Overrides

log = logging.getLogger("kkexp")

PATHS = {
    "cluster": (1, "a file, as in: kkexp cluster flowers.csv"),
    "predict": (2, "a folder and a file, as in: kkexp predict clusters new.csv"),
    "check": (1, "one folder or none, as in: kkexp check sweep"),
    "compare": (2, "two folders, as in: kkexp compare old new"),
    "show": (1, "a folder, as in: kkexp show sweep"),
}
"""The commands that take paths: how many, and what they are."""


def program() -> NoReturn:
    """The `kkexp` command."""
    gc.set_threshold(200_000)  # imports make many objects and little garbage, so collect seldom
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_code = main()
    gc.freeze()  # and not at all on the way out
    raise SystemExit(exit_code)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    if argv is None:
        argv = sys.argv[1:]
    words = [word.rstrip("\r") for word in argv if word != "\r"]  # of a script saved on Windows
    handler = logging.StreamHandler()
    handler.setFormatter(_Prefix())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        exit_code = dispatch(words)
        print(end="", flush=True)  # so that a full disk or a closed pipe is caught here
    except InputError as error:
        log.error("%s", error)
        return 1 if isinstance(error, DiskFullError) else 2
    except KeyboardInterrupt:
        log.error("interrupted")
        return 130
    except MemoryError:
        log.error("%s", NO_MEMORY)
        return 1
    except OSError as error:
        return _report_system_error(error)
    else:
        return exit_code
    finally:
        log.removeHandler(handler)


def dispatch(argv: list[str]) -> int:
    """Run the command that the first word names, or else an experiment. Returns the exit code."""
    from kkexp.cli.help import COMMANDS, help_text

    arguments = _parser().parse_intermixed_args(argv)
    words = list(arguments.words)
    name = ""
    if words and "=" not in words[0] and not words[0].startswith("~"):
        name = words.pop(0)
        if name not in COMMANDS:
            raise InputError(f"{unknown('command', name, COMMANDS)} An override is key=value.")
    if arguments.help:
        print(help_text(name))
        return 0
    config_only = bool(arguments.cfg)
    if config_only and name and not COMMANDS[name].shows_config:
        raise InputError(
            "--cfg job shows an experiment. Use it as `kkexp experiment=NAME --cfg job`."
        )

    from kkexp.config.configs import Configs
    from kkexp.config.overrides import parse
    from kkexp.config.registry import import_file
    from kkexp.files import user_path

    paths = _paths(name, words)
    overrides = parse([word for word in words if word not in paths])
    for file in arguments.imports:
        import_file(file)
    configs = Configs(arguments.config_dir)
    command = shlex.join(["kkexp", *argv])

    if not name:
        return run(configs, overrides, command, config_only=config_only)
    if name in ("cluster", "predict"):
        from kkexp.cli import clustering

        if name == "cluster":
            return clustering.cluster(paths[0], overrides, command, config_only=config_only)
        return clustering.predict(user_path(paths[0]), user_path(paths[1]), overrides, command)
    if paths:
        from kkexp.cli import checking

        if name == "check":
            return checking.check_folder(user_path(paths[0]), overrides)
        if name == "compare":
            overrides.allow("compare")
            return checking.compare(user_path(paths[0]), user_path(paths[1]))
        return checking.show(user_path(paths[0]), overrides, command)

    from kkexp.cli import experiments

    if name == "check":
        return experiments.check(configs, overrides)
    if name == "tables":
        return experiments.tables(configs, overrides, command, config_only=config_only)
    if name == "report":
        return experiments.report(configs, overrides, command, config_only=config_only)
    return experiments.list_all(configs, overrides)


def run(configs: "Configs", overrides: "Overrides", command: str, *, config_only: bool) -> int:
    """Run an experiment, print its tables and write its folder. Several get a folder each."""
    overrides.forbid("kkexp", "published")
    options = overrides.options
    chosen = configs.experiments(options.experiment, default=["bandwidth"])
    if len(chosen) == 1 and chosen[0].is_clustering:
        from kkexp.cli.clustering import cluster_config

        return cluster_config(chosen[0], configs, overrides, command, config_only=config_only)

    from kkexp.runner.run import folder_for, plan_experiments, run_experiment

    plans = plan_experiments(configs, chosen, overrides)
    if config_only:
        print("---\n".join(plan.as_yaml() for plan in plans), end="")
        return 0
    if len(plans) == 1:
        folder = folder_for(plans[0], options.out)
        result = run_experiment(plans[0], options, command, folder, partial(print, flush=True))
        return 1 if result.failures else 0

    print_paragraph = partial(print, end="\n\n", flush=True)
    folders = [
        folder_for(plan, options.out and options.out / plan.experiment.name) for plan in plans
    ]
    failures = []
    for plan, folder in zip(plans, folders, strict=True):
        print_paragraph(f"## {plan.experiment.name}")
        failures += run_experiment(plan, options, command, folder, print_paragraph).failures
    return 1 if failures else 0


def _paths(name: str, words: list[str]) -> list[str]:
    """Return the words that are a command's files and folders, or refuse too few or too many."""
    if name not in PATHS:
        return []
    paths = [word for word in words if "=" not in word or os.path.exists(word)]
    count, what = PATHS[name]
    if len(paths) != count and (paths or name != "check"):
        raise InputError(f"`{name}` needs {what}. An override is key=value.")
    return paths


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See kkexp --help.")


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


class _Prefix(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # The account of a table is printed whole here, so its omissions need not stand out.
        is_plain = record.levelno <= logging.INFO or hasattr(record, "is_account")
        level = "" if is_plain else f"{record.levelname.lower()}: "
        return f"kkexp: {level}{one_line(record.getMessage())}"


def _report_system_error(error: OSError) -> int:
    """Say what went wrong with a file or with standard output, and return the exit code."""
    if error.filename:
        log.error("cannot use %s: %s. Check the path.", error.filename, error.strerror)
        return 2
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
    if isinstance(error, BrokenPipeError):
        return 141  # as a shell reports SIGPIPE
    log.error("cannot write the output: %s. Send it somewhere else.", error.strerror or error)
    return 1
