"""`clusterrsa demo`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from clusterrsa.cli import run


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    run.run_options(parser)


def execute(given: Namespace) -> int:
    from clusterrsa.simulate import write_demo

    given.study, given.out = write_demo(given.folder), given.folder / "out"
    return run.execute(given)
