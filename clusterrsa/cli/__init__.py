"""The command line. Each command is a module with `arguments(parser)` and `execute(given)`."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from clusterrsa.errors import ClusterRsaError, InputError
from clusterrsa.version import __version__

COMMANDS = {
    "demo": "Simulate a small study with a planted effect, and run it.",
    "init": "Write a study file that fits the files in a folder.",
    "check": "Validate a study, and say what it holds and what it will cost.",
    "power": "Simulate a study, for its rate of false findings and its chance of true ones.",
    "run": "Run a study, or resume it.",
    "submit": "Put a whole run in a cluster's queue, and return.",
    "status": "Show a run's progress, queue state and failures.",
    "cancel": "Stop a run, and remove its jobs from the queue.",
    "query": "Print a labelled result as a table or as CSV.",
    "report": "Write the report and its figures.",
    "clean": "List, or delete, what a run's folder holds that its study does not use.",
    "align": "Turn a forced aligner's output into word events.",
    "train": "Train word vectors on a corpus.",
    "simulate": "Write simulated data that a paper's recipe runs on.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    if arguments is None:
        _prepare_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Words and findings fit no other.
    given = _parse(sys.argv[1:] if arguments is None else arguments)
    try:
        return given.execute(given) or 0
    except ClusterRsaError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        return _fail(f"out of memory{detail}. Ask for less, or use a machine with more.", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)


def _prepare_process() -> None:
    """Settings for a process that is the command's alone."""
    if sys.getfilesystemencoding() != "utf-8":
        # Files are named for subjects and analyses, in any script. Windows never gets here.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-m", "clusterrsa", *sys.argv[1:]])
    # Searching the libraries' own objects for garbage takes a fifth of a small run.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 100)
    atexit.register(gc.freeze)


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="clusterrsa",
        description="Where and when EEG responses to words resemble a model's word vectors.",
    )
    parser.add_argument("--version", action="version", version=f"clusterrsa {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        own = commands.add_parser(name, help=summary, description=summary)
        # Only the command that was asked for is imported, so that the others cost nothing.
        if name in arguments[:1]:
            module = import_module(f"{__name__}.{name}")
            module.arguments(own)
            own.set_defaults(execute=module.execute)
    return parser.parse_args(arguments or ["--help"])


def _fail(message: str, status: int) -> int:
    print(f"clusterrsa: {message}", file=sys.stderr)
    return status
