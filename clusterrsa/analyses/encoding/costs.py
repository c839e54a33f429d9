"""Memory (bytes), time (seconds) and disk (bytes) of the stages of an encoding analysis."""

from dataclasses import dataclass
from math import prod
from typing import Any

from clusterrsa.analyses.encoding.fit import WORD_GROUPS
from clusterrsa.analyses.encoding.signal import NEIGHBOURS, Signal, neighbour_features
from clusterrsa.analyses.inference import Size
from clusterrsa.kernels.ridge import TARGETS_AT_ONCE
from clusterrsa.kernels.surrogates import MOST_COMPONENTS
from clusterrsa.labelled.encoding import TUNING_TIMES
from clusterrsa.labelled.trials import READING_MEMORY

Cost = dict[str, Any]

_FLOAT32, _FLOAT64 = 4, 8
# Bytes for each feature while vectors are looked up, and for each trial's row of a table.
LOOKUP, _TABLE_ROW = 32, 400
# Bytes for each trial and feature of a fit's bands, and for its readout.
_BANDS, _READOUT = 32, 8
# Gram matrices that a fit holds beside the cells' own.
_SPARE_GRAMS = 12
# Float64 copies of the features while their principal components are found.
_DECOMPOSITION_COPIES = 6
# Bytes for each of a subject's scores while they are gathered, and for each null value in a tally.
_GATHERED_SCORE, _TALLIED_VALUE = 64 + 12 * WORD_GROUPS, 60
_STORED_SCORE = 64
# Seconds to multiply and add, to pass over a value, and for each fold and cubed feature.
_PRODUCT, _PASS, _EIGEN = 2e-11, 2e-9, 6e-10
_PRODUCTS_IN_A_PASS, _PRODUCTS_IN_A_SCORE = 20, 60
_READING_PASSES = 3
# The share of the most surrogates that a model usually gets.
_LIKELY_COLUMNS = 0.6
# Seconds of looking up a trial, and of the calls for a cell of the grid of folds.
_SECONDS_PER_TRIAL, _SECONDS_PER_CELL = 1e-5, 1e-3


@dataclass(frozen=True)
class Costs:
    """For `subjects` with at most `trials` each. `reading` is what the shared response needs."""

    signal: Signal
    subjects: int
    trials: int
    reading: float

    @property
    def _targets(self) -> int:
        return prod(self.signal.shape)

    @property
    def _eeg(self) -> float:
        return _FLOAT32 * self.trials * self._targets

    def _read(self, features: int = 0) -> float:
        """Peak bytes of one subject's EEG, with the neighbours of a model of so many features."""
        copies = 1 + self.signal.whiten + (self.signal.step > 1) * self.signal.step
        memory = READING_MEMORY + self.reading + self._eeg * copies
        if self.signal.before_onset and features:
            neighbours = self._neighbours(features)
            memory += 2 * self._eeg * self.signal.before_onset / self.signal.view.shape[1]
            memory += LOOKUP * (self.trials * (features + neighbours) + neighbours**2)
        return memory

    def _neighbours(self, features: int) -> int:
        return NEIGHBOURS * min(features, neighbour_features(self.trials))

    def _reading_seconds(self, features: int = 0) -> float:
        seconds = _READING_PASSES * _PASS * self.trials * self.signal.view.size
        if self.signal.before_onset:
            early = self._targets * self.signal.before_onset / self.signal.view.shape[1]
            neighbours = self._neighbours(features)
            seconds += 2 * _PRODUCT * self.trials * neighbours * (early + neighbours)
        return seconds + _SECONDS_PER_TRIAL * self.trials

    def fit(
        self, features: int, fits: int, tunings: int, loaded: float, leading: int | None = None
    ) -> Cost:
        """For so many features in all, beside inputs of `loaded` bytes.

        The time is that of a fit with the `leading` features, which usually suffice.
        """
        cells = self.signal.folds.count**2
        batch = max(TUNING_TIMES * self.signal.view.shape[0], min(TARGETS_AT_ONCE, self._targets))
        for_trials = self.trials * (_FLOAT64 * batch + (_BANDS + _READOUT * fits) * features)
        grams = _FLOAT64 * (cells / 2 + _SPARE_GRAMS) * features**2
        sums = 2 * _FLOAT32 * (cells + 2) * features * batch
        used = leading or features
        products = fits * _PRODUCT * self.trials * (used + _PRODUCTS_IN_A_SCORE) * self._targets
        tuning = tunings * cells * (_EIGEN * used**3 + _SECONDS_PER_CELL)
        return {
            "memory": self._read(features) + for_trials + grams + sums + loaded,
            "seconds": self._reading_seconds(features) + products + tuning,
            "disk": self.subjects * self._targets * (_FLOAT64 * fits + _FLOAT32 * WORD_GROUPS),
        }

    def borrowing(self, items: int) -> float:
        """The bytes that a fit needs in order to borrow."""
        return self.lend(items)["disk"] + 4 * self._eeg

    def lend(self, items: int) -> Cost:
        lent = _FLOAT32 * self.subjects * items * self._targets
        estimates = 3 * _FLOAT64 * self.subjects * min(items, MOST_COMPONENTS) * self._targets
        return {
            "memory": self._read() + 2 * lent + estimates + self.items(items, 0, 0)["disk"],
            "seconds": self.subjects * (self._reading_seconds() + _PASS * lent),
            "disk": lent,
        }

    def items(self, items: int, features: int, loaded: float) -> Cost:
        tables = _TABLE_ROW * self.subjects * self.trials
        decomposing = _FLOAT64 * _DECOMPOSITION_COPIES * (items + features) * features
        return {
            "memory": tables + decomposing + loaded,
            "seconds": 10 * _PRODUCT * items * features**2 + _EIGEN * features**3,
            "disk": 2 * _FLOAT32 * items * MOST_COMPONENTS + 16 * self.subjects * self.trials,
        }

    def products(self, items: int) -> float:
        """What one surrogate costs for one subject, counted in multiplications."""
        folds = self.signal.folds.count
        return (min(items * folds, self.trials) + _PRODUCTS_IN_A_PASS * folds**2) * self._targets

    def word_test(
        self, items: int, keys: int, features: int, columns: int, draws: int, tests: int
    ) -> Cost:
        """`keys` counts the sums by item and time fold. `seconds` are for one subject."""
        totals = _FLOAT32 * keys * (tests * self._targets + 2 * columns) + self._eeg
        statistic = 2 * _FLOAT32 * tests * (1 + draws) * self._targets
        scores = (tests + 2) * _FLOAT32 * columns * self._targets
        scoring = tests * _LIKELY_COLUMNS * columns * _PRODUCT * self.products(items)
        return {
            "memory": self._read(features) + totals + 2 * statistic + scores,
            "seconds": self._reading_seconds(features) + scoring,
            "disk": statistic,
        }

    def tally(self, draws: int, loaded: float) -> Cost:
        values = (1 + draws) * self._targets
        return {"memory": 3 * loaded + _TALLIED_VALUE * values, "seconds": 10 * _PASS * values}

    def ceiling(self, items: int) -> Cost:
        bounds = 4 * _FLOAT64 * self.subjects * self._targets
        return {
            "memory": self._read() + 3 * self._eeg + _FLOAT32 * items * self._targets + bounds,
            "seconds": 3 * self.subjects * self._reading_seconds(),
        }


def leading_components(rows: int, features: int, components: int, loaded: float) -> Cost:
    return {
        "memory": 2 * loaded + _FLOAT32 * (rows * features + 8 * (rows + features) * components),
        "seconds": 5 * _PRODUCT * rows * features * components,
        "disk": _FLOAT32 * rows * components,
    }


def gathering(size: Size, summary: float) -> Cost:
    """`summary` is the memory of the estimates over subjects."""
    influence = _FLOAT32 * WORD_GROUPS * size.maps * size.points
    return {
        "memory": summary + _GATHERED_SCORE * size.values,
        "disk": _STORED_SCORE * size.values + influence,
    }
