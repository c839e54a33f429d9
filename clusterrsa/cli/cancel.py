"""`clusterrsa cancel`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="the run's folder")


def execute(given: Namespace) -> None:
    from clusterrsa.engine.control import cancel

    print(cancel(given.out))
