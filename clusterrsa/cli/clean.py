"""`clusterrsa clean`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="the run's folder")
    parser.add_argument("--yes", action="store_true", help="delete it (default: only list it)")
    parser.add_argument(
        "--trials",
        action="store_true",
        help="with --yes, also delete unused trials whose recordings are gone or have changed",
    )


def execute(given: Namespace) -> None:
    from clusterrsa.api.cleaning import clean

    print(clean(given.out, yes=given.yes, trials=given.trials))
