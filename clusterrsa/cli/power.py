"""`clusterrsa power`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from clusterrsa.cli.options import typed_in
from clusterrsa.cli.run import placement_options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study file")
    parser.add_argument(
        "--out", type=Path, help="the folder for the table and the figure (default: STUDY-power)"
    )
    parser.add_argument(
        "--subjects",
        type=int,
        nargs="+",
        metavar="N",
        help="the numbers of subjects to try (default: 10 20 30)",
    )
    parser.add_argument(
        "--sizes",
        type=float,
        nargs="+",
        metavar="SIZE",
        help="the effects' sizes, in microvolts for EEG (default: 1.5%%, 3%% and 6%% of the noise)",
    )
    parser.add_argument(
        "--studies", type=int, metavar="N", help="simulated studies for each rate (default: 20)"
    )
    parser.add_argument("--analysis", help="the analysis (default: main, or else the first)")
    parser.add_argument("--model", help="the model to plant and score (default: its first)")
    placement_options(parser)


def execute(given: Namespace) -> None:
    from clusterrsa.planning.rates import power

    out = given.out or given.study.with_name(f"{given.study.stem}-power")
    names = ("subjects", "sizes", "studies", "analysis", "model", "workers", "site")
    print(power(given.study, out, **typed_in(given, names)))
    print(f"The table and the figure are in {out}.")
