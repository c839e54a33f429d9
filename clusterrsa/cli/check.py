"""`clusterrsa check`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study file")
    parser.add_argument("--site", type=Path, help="a site file, to check that the study fits it")


def execute(given: Namespace) -> None:
    from clusterrsa.api.studies import check

    print(check(given.study, site=given.site))
