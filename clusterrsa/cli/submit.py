"""`clusterrsa submit`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from clusterrsa.cli.run import report_option, study_and_folder


def arguments(parser: ArgumentParser) -> None:
    study_and_folder(parser)
    parser.add_argument("--site", type=Path, required=True, help="the cluster's site file")
    report_option(parser)


def execute(given: Namespace) -> None:
    from clusterrsa.api.studies import check_before_queueing
    from clusterrsa.engine.submit import submit

    check_before_queueing(given.study, given.out, given.site)
    print(submit(given.study, given.out, given.site, ("--no-report",) if given.no_report else ()))
