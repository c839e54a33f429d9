"""Runs the benchmarks, and prints the tables that the manual holds.

    python -m benchmarks speed [--quick] [NAME ...]
    python -m benchmarks calibration [--studies N] [NAME ...]

The exit status is 1 if an answer differs from a peer's, or a default test rejects too often.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import show

MOST_FALSE_POSITIVES = 0.075


def results(folder, names, *arguments):
    known = sorted(file.stem for file in (Path(__file__).parent / folder).glob("*.py"))
    if unknown := set(names) - set(known):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. The choices are {', '.join(known)}.")
    for name in names or known:
        yield from import_module(f"benchmarks.{folder}.{name}").run(*arguments)


def speed(given):
    show("Work", "Beside", "Its time", "clusterrsa", "Ratio", "Target", "Note")
    show(*["---"] * 7)
    for row in results("speed", given.names, given.quick):
        ratio = row.peer_seconds / row.seconds
        target = f"{row.target:.3g}{', missed' * (ratio < row.target)}" if row.target else ""
        note = row.note if row.agrees else f"THE ANSWERS DIFFER. {row.note}"
        show(
            row.work,
            row.peer,
            f"{row.peer_seconds:.3g} s",
            f"{row.seconds:.3g} s",
            f"{ratio:.3g}",
            target,
            note,
        )
        yield row.agrees


def calibration(given):
    show("Test", "Design", "Measures", "Studies", "Rejected")
    show(*["---"] * 5)
    for rate in results("calibration", given.names, given.studies):
        share, held = rate.rejected / rate.studies, rate.default and not rate.planted
        measures = "power" if rate.planted else "false positives" if held else "for comparison"
        show(rate.test, rate.design, measures, rate.studies, f"{share:.1%}")
        yield not held or share <= MOST_FALSE_POSITIVES


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    commands = parser.add_subparsers(required=True)
    for table in (speed, calibration):
        command = commands.add_parser(table.__name__)
        command.add_argument(
            "names", nargs="*", metavar="NAME", help="modules to run (default: all)"
        )
        command.set_defaults(table=table)
        if table is speed:
            command.add_argument("--quick", action="store_true", help="use small inputs")
        else:
            command.add_argument(
                "--studies", type=int, default=400, help="null studies for each test"
            )
    given = parser.parse_args()
    passed = list(given.table(given))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
