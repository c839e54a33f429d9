"""`clusterrsa status`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="the run's folder")
    parser.epilog = "The exit status is 0 only if the run is complete."


def execute(given: Namespace) -> int:
    from clusterrsa.engine.control import status

    state = status(given.out)
    print(state)
    return 0 if state.complete else 1
