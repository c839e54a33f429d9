"""All that decides the neural side of an analysis. No model has a part in it."""

from dataclasses import dataclass

import numpy as np

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.parameters import Rsa
from clusterrsa.errors import InputError
from clusterrsa.kernels.estimators import differ_widely, has_unequal_counts
from clusterrsa.kernels.metrics import METRICS, Metric
from clusterrsa.labelled.channels import locate
from clusterrsa.labelled.trials import View, session_clock
from clusterrsa.text import alphabetical

FEWEST_WORDS, MOST_WORDS = 3, 10_000


@dataclass(frozen=True)
class Patches:
    """Windows of `width` samples from each of `starts`, on all channels or around each one.

    `starts` count from the view's first sample, and `times` are the windows' centres. `dims` are
    the dimensions that results keep.
    """

    dims: tuple[str, ...]
    starts: range
    width: int
    times: np.ndarray
    positions: np.ndarray | None = None
    radius: float | None = None

    @property
    def sites(self) -> int:
        return 1 if self.positions is None else len(self.positions)


@dataclass(frozen=True)
class Recipe:
    """The words, the signal and the estimate. `drawn` trials of each word make each repeat."""

    words: tuple[str, ...]
    view: View
    patches: Patches
    metric: Metric
    estimator: str
    blocks: int
    drawn: int | None
    repeats: int
    seed: int

    @property
    def pairs(self) -> int:
        return len(self.words) * (len(self.words) - 1) // 2

    @property
    def grid(self) -> tuple[int, int, int]:
        """The number of similarity matrices by time, channel and repeat."""
        return len(self.patches.starts), self.patches.sites, self.repeats

    @property
    def per_time(self) -> int:
        """The number of a subject's similarities at one time."""
        return self.patches.sites * self.repeats * self.pairs


def make_recipe(analysis: Rsa, materials: Materials, words: list[str]) -> Recipe:
    """Check that the analysis is defined on these words."""
    if analysis.equal_counts and materials.averaged:
        raise InputError("equal_counts draws single trials, but the data are averages.")
    if analysis.equal_counts:
        fewest = materials.counts[words].min()
        words = [word for word in words if fewest[word] >= analysis.equal_counts]
    words = alphabetical(words)
    _check_words(materials, words, analysis.equal_counts)
    view = analysis.view(materials, from_onset=analysis.features == "waveform")
    patches, metric = _patches(analysis, materials, view), METRICS[analysis.metric]
    if metric.centred and patches.width * len(view.channels) == 1:
        raise InputError(
            f'features = "{analysis.features}" leaves one value in each pattern here, and single '
            'values have no correlation. Use more channels or samples, or metric = "euclidean".'
        )
    estimator = _estimator(analysis, materials, words)
    return Recipe(
        words=tuple(words),
        view=view,
        patches=patches,
        metric=metric,
        estimator=estimator,
        blocks=analysis.blocks if estimator == "crossblock" else 1,
        drawn=analysis.equal_counts,
        repeats=analysis.repeats if analysis.equal_counts else 1,
        seed=materials.seed if analysis.equal_counts else 0,
    )


def _check_words(materials: Materials, words: list[str], drawn: int | None) -> None:
    if len(words) < FEWEST_WORDS:
        enough = f" with {drawn} trials in every subject" if drawn else ""
        raise InputError(
            f"too few words: {len(words)} remain{enough}, and the analysis needs at least "
            f"{FEWEST_WORDS}. Widen the choice of words."
        )
    if len(words) > MOST_WORDS:
        raise InputError(f"{len(words)} words are over the limit of {MOST_WORDS}. Set `top`.")
    own = (materials.counts[words] > 0).sum(axis=1)
    if len(short := own[own < FEWEST_WORDS]):
        listed = ", ".join(f"subject {subject!r} has {count}" for subject, count in short.items())
        raise InputError(
            f"too few words: {listed}, and each needs {FEWEST_WORDS}. Use `exclude` under [eeg]."
        )


def _patches(analysis: Rsa, materials: Materials, view: View) -> Patches:
    times = materials.times[view.samples.start : view.samples.stop]
    if analysis.features == "waveform":
        return Patches((), range(1), len(times), times[:1])
    if analysis.features == "time":
        return Patches(("time",), range(len(times)), 1, times)
    period = times[1] - times[0] if len(times) > 1 else np.inf
    reach = int(analysis.width / 2 / period + 1e-6)
    starts = range(0, len(times) - 2 * reach, max(1, round(analysis.step / period)))
    if not starts:
        raise InputError(f"width: {analysis.width:g} s is longer than the window. Shorten it.")
    positions = locate(view.channels, materials.positions_of(view.channels), 'features = "time"')
    centres = times[reach:][starts]
    return Patches(("time", "channel"), starts, 2 * reach + 1, centres, positions, analysis.radius)


def _estimator(analysis: Rsa, materials: Materials, words: list[str]) -> str:
    counts, metric = materials.counts[words].to_numpy(), METRICS[analysis.metric]
    repeated = not materials.averaged and (analysis.equal_counts or counts.max()) > 1
    estimator = analysis.estimator
    if estimator == "auto":
        if metric.whitened or repeated or (not materials.averaged and _overlap(materials, words)):
            estimator = "crossblock"
        elif materials.averaged and has_unequal_counts(counts):
            estimator = "count_corrected"
        else:
            estimator = "plain"
    if estimator == "crossblock" and materials.averaged:
        raise InputError(
            "crossblock and crossnobis need single trials, but the data are averages. Give the "
            "epochs, or leave the estimator and the metric at their defaults."
        )
    if estimator == "crossblock" and metric.distance and not repeated:
        raise InputError(
            "a distance can be cross-validated only where words repeat, and none does. Use "
            'metric = "correlation" or "cosine".'
        )
    corrected = analysis.estimator == "auto" and estimator == "count_corrected"
    if corrected and metric.distance and differ_widely(counts):
        raise InputError(
            "distances between averages follow their trial counts, which differ here, and no "
            'correction removes that in full. Give the epochs, or use metric = "correlation".'
        )
    if estimator != "crossblock" and "blocks" in analysis.model_fields_set:
        raise InputError(f'blocks applies only to crossblock, but these data take "{estimator}".')
    return estimator


def _overlap(materials: Materials, words: list[str]) -> bool:
    for subject in materials.subjects:
        table = materials.trial_table(subject)
        onsets = session_clock(table)[table["word"].isin(words)]
        if (np.diff(onsets) <= np.ptp(materials.times)).any():
            return True
    return False
