"""The command line. Its exit code is 0 if done, 1 for a difference or a failure, 2 if misused."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from kkexp.cli.main import dispatch
from kkexp.errors import NO_MEMORY, DiskFullError, InputError, one_line

log = logging.getLogger("kkexp")


class _Prefix(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # The account of a table is printed whole here, so its omissions need not stand out.
        is_plain = record.levelno <= logging.INFO or hasattr(record, "is_account")
        level = "" if is_plain else f"{record.levelname.lower()}: "
        return f"kkexp: {level}{one_line(record.getMessage())}"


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
