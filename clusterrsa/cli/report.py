"""`clusterrsa report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from clusterrsa.cli.run import workers_option


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="the run's folder")
    workers_option(parser)
    parser.epilog = "The exit status is 0 only if the run is complete and every figure was drawn."


def execute(given: Namespace) -> int:
    from clusterrsa.api.reports import write_report

    report = write_report(given.out, workers=given.workers)
    print(report)
    return 1 if report.problems else 0
