"""False positives and power of the encoding model's cluster test, in continuous speech."""

from benchmarks.calibration.single_trials import NULLS, PLANTED, rates
from benchmarks.harness import Rate


def run(studies: int) -> list[Rate]:
    found = [
        rate for name, design in NULLS.items() for rate in rates("encoding", name, design, studies)
    ]
    return found + rates("encoding", "planted effect", PLANTED, max(1, studies // 8))
