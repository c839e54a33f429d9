"""`clusterrsa run`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    study_and_folder(parser)
    run_options(parser)


def study_and_folder(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study file")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")


def run_options(parser: ArgumentParser) -> None:
    placement_options(parser)
    report_option(parser)


def placement_options(parser: ArgumentParser) -> None:
    workers_option(parser)
    parser.add_argument("--site", type=Path, help="a site file, to run on a cluster")


def workers_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=_count,
        metavar="N",
        help="processes on this machine; 1 starts none (default: what cores and memory allow)",
    )


def report_option(parser: ArgumentParser) -> None:
    parser.add_argument("--no-report", action="store_true", help="leave out the report and figures")


def execute(given: Namespace) -> int:
    from clusterrsa.api.studies import run

    report = run(
        given.study, given.out, workers=given.workers, site=given.site, report=not given.no_report
    )
    print(f"The results are in {given.out}.")
    if report:
        print(report)
    return 1 if report and report.problems else 0


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)
