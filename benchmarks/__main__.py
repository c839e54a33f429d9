"""Runs the benchmarks, and prints the tables that the manual holds.

With no command, it runs speed and then scale. The exit status is 1 if an answer differs from a
peer's, a cost outgrows its job or its estimate, or a default test rejects too often.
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
        target = f"{row.target:.3g}" if row.target else ""
        if row.target and ratio < row.target:
            target += ", missed"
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


def scale(given):
    for fault in import_module("benchmarks.scale").run(given.names):
        print(f"TOO COSTLY: {fault}", file=sys.stderr)
        yield False


def papers(given):
    yield import_module("benchmarks.papers").run(given.design, given.folder, given.subjects)


def faults(given):
    import_module("benchmarks.faults").run(given.kills)
    yield True


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(tables=[speed, scale], names=[], quick=False)
    commands = parser.add_subparsers()

    def command(table, summary, names=None):
        own = commands.add_parser(table.__name__, help=summary, description=summary)
        own.set_defaults(tables=[table])
        if names:
            own.add_argument("names", nargs="*", metavar="NAME", help=f"{names} (default: all)")
        return own

    own = command(speed, "time the product beside each peer", "modules to run")
    own.add_argument("--quick", action="store_true", help="use small inputs")
    command(scale, "time it in many sizes and shapes", "analyses, readers or commands, then rows")
    own = command(calibration, "count false positives and hits", "modules to run")
    own.add_argument("--studies", type=int, default=400, help="null studies for each test")
    own = command(papers, "run a whole study at a paper's size")
    own.add_argument("design", choices=["he", "zhang", "modern"])
    own.add_argument("folder", type=Path, help="where the study goes; he needs about 30 GB")
    own.add_argument("--subjects", type=int, help="subjects to simulate (default: the paper's)")
    own = command(faults, "kill runs at random, and let jobs run out of time")
    own.add_argument("--kills", type=int, default=50, help="processes to kill")
    given = parser.parse_args()
    passed = [verdict for table in given.tables for verdict in table(given)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
