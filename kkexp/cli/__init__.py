"""Arguments in, exit code out: 0 done, 1 a difference or a failed cell, 2 bad input."""

import argparse
import gc
import io
import logging
import os
import shlex
import sys
from collections.abc import Sequence
from typing import NoReturn

from kkexp import __version__
from kkexp.errors import NO_MEMORY, InputError, one_line

USAGE = """\
kkexp [OVERRIDE ...]               run one experiment (default: bandwidth), print its table
       kkexp cluster FILE [OVERRIDE ...]  cluster your own table, with no settings needed
       kkexp predict DIR FILE             label new rows with the clusters in DIR
       kkexp check [OVERRIDE ...]         recompute, and compare with the published numbers
       kkexp check DIR                    recompute a stored folder, and say whether it holds
       kkexp compare DIR DIR              how two stored folders differ
       kkexp show DIR [OVERRIDE ...]      a stored folder's tables again, or other ones
       kkexp list                         experiments, datasets and algorithms
       kkexp tables [out=DIR]             rewrite every experiment's tables in results/
       kkexp report [OVERRIDE ...]        every experiment and claim as one report.html"""

EXAMPLES = """\
examples:
  kkexp h=0.5,1.0,3.0
  kkexp cluster penguins.csv
  kkexp cluster penguins.csv k=3 label=species exclude=year
  kkexp experiment=objective h=0.5 seeds=100
  kkexp dataset=iris kernel=linear k=2,3 prove=true
  kkexp dataset=circles,moons,iris 'h=range(0.2,2,0.2)' jobs=2 out=sweep
  kkexp dataset=iris algorithm=kmeans,minibatch,spectral,kernel_kmeans h=1.0
  kkexp show sweep pivot=dataset figures=score report=true out=paper
  kkexp experiment=sweep/config.yaml          (repeat the run that wrote sweep/)
  kkexp check --config-dir paper published=paper/published.csv

overrides (a comma list or a range() sweeps):
  data     dataset= dataset.n_samples= dataset.seed= dataset.noise= dataset.r2=
           features= scale= poly_features= sample=
  files    dataset.path= label= exclude= missing= header= sep= decimal= encoding= sheet=
  method   algorithm= k= kernel= cut= h= gamma= degree= coef0= init= solver=
           max_iter= n_landmarks= affinity= n_neighbors= batch_size=
  runs     seeds= first_seed= best_of= success_ari= prove= prove_steps=
  output   experiment= out= columns= figures= report= lang= published=
  compare  pivot= score= pool= best=
  machine  jobs= scheduler= memory= cache="""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See kkexp --help.")


def _parser() -> _Parser:
    parser = _Parser(
        prog="kkexp",
        usage=USAGE,
        description="Kernel k-means experiments that anyone can repeat and vary.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("--config-dir", "-cd", action="append", default=[], metavar="DIR", help="your own configs")
    add(
        "--import",
        action="append",
        default=[],
        dest="imports",
        metavar="FILE.py",
        help="run a file that calls kkexp.register",
    )
    add("--cfg", "-c", choices=["job"], help="print the resolved config and the cells; run nothing")
    add("--multirun", "-m", action="store_true", help="accepted and not needed: lists always sweep")
    add("--version", action="version", version=f"kkexp {__version__}")
    return parser


class _Prefix(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return f"kkexp: {level}{one_line(record.getMessage())}"


def program() -> NoReturn:
    """The `kkexp` command. Imports make many objects and little garbage, so collect seldom."""
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = main()
    gc.freeze()
    raise SystemExit(code)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    argv = [word.rstrip("\r") for word in (sys.argv[1:] if argv is None else argv) if word != "\r"]
    log, handler = logging.getLogger("kkexp"), logging.StreamHandler()
    handler.setFormatter(_Prefix())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        try:
            arguments = _parser().parse_intermixed_args(argv)
            from kkexp.cli.commands import dispatch

            return dispatch(arguments, shlex.join(["kkexp", *argv]))
        finally:
            print(end="", flush=True)
    except InputError as error:
        log.error("%s", error)
        return 2
    except KeyboardInterrupt:
        log.error("interrupted")
        return 130
    except MemoryError:
        log.error("%s", NO_MEMORY)
        return 1
    except OSError as error:
        if error.filename:
            log.error("cannot use %s: %s. Check the path.", error.filename, error.strerror)
            return 2
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        if isinstance(error, BrokenPipeError):
            return 141
        log.error("cannot write the output: %s. Send it somewhere else.", error.strerror or error)
        return 1
    finally:
        log.removeHandler(handler)
