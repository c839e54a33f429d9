"""The EEG as every stage of an encoding analysis sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.single_trials import Lookup
from clusterrsa.kernels.ridge import Grid
from clusterrsa.kernels.surrogates import MOST_COMPONENTS
from clusterrsa.kernels.whitening import channel_whitener
from clusterrsa.labelled.encoding import Folds, centre, narrowed, remove_fit
from clusterrsa.labelled.lexicon import token_keys
from clusterrsa.labelled.models import trial_features
from clusterrsa.labelled.montages import widened
from clusterrsa.labelled.shared_response import SharedResponse
from clusterrsa.labelled.timeline import RESPONSE, presented_words
from clusterrsa.labelled.trials import View, read_patterns, session_clock
from clusterrsa.schema import columns

NEIGHBOURS = 3
# A neighbour has at most one feature for so many trials, so that their fit removes little else.
TRIALS_PER_FEATURE = 30


@dataclass(frozen=True)
class Signal:
    """Which part of the epochs is predicted, and how the trials are cut into folds.

    `before_onset` counts the view's first samples that lose what the preceding words predict.
    With a `step` over 1, that many samples are added up in each bin, and no bin spans the onset.
    """

    view: View
    folds: Folds
    before_onset: int
    whiten: bool = False
    step: int = 1

    @property
    def bins(self) -> np.ndarray:
        """Each of the view's samples' bin."""
        bins = (np.arange(len(self.view.samples)) - self.before_onset) // self.step
        return bins - bins[0]

    @property
    def shape(self) -> tuple[int, int]:
        """The channels and bins of what is read."""
        return len(self.view.channels), int(self.bins[-1]) + 1

    def read(
        self, trials: xr.Dataset, timeline: xr.Dataset | None, assigned: pd.DataFrame, grid: Grid
    ) -> np.ndarray:
        """The centred EEG (trial, channel, time) of the trials that have folds.

        A channel that the subject lacks is 0.
        """
        shared = None if timeline is None else SharedResponse.from_dataset(timeline)
        rows, view = assigned.index.to_numpy(), self.view.own(trials)
        patterns = read_patterns(trials, rows, view, shared)
        if self.step > 1:
            members = np.eye(self.shape[1], dtype=np.float32)[self.bins]
            patterns = np.tensordot(patterns, members, 1)
        centre(patterns, grid)
        if self.whiten:
            covariance = np.einsum("nct,ndt->cd", patterns, patterns, optimize=True)
            patterns = channel_whitener(covariance.astype(float) / len(patterns)) @ patterns
        return widened(patterns, self.view.recorded(trials), 1, fill=0)

    def remove_neighbours(
        self,
        patterns: np.ndarray,
        survey: xr.Dataset,
        model: xr.Dataset,
        lookup: Lookup,
        assigned: pd.DataFrame,
        grid: Grid,
    ) -> None:
        """Take from the samples before onset their least-squares fit by the preceding words."""
        if not self.before_onset:
            return
        neighbours = _neighbours(columns(survey, "event"), model, lookup, assigned)
        count = self.bins[self.before_onset - 1] + 1
        early = patterns[:, :, :count].reshape(len(patterns), -1).copy()
        remove_fit(early, centre(neighbours, grid))
        patterns[:, :, :count] = early.reshape(*patterns.shape[:2], -1)


def neighbour_features(trials: int) -> int:
    """The most components of each neighbour: no more than the test over words has of a word."""
    return int(np.clip(trials // TRIALS_PER_FEATURE, 1, MOST_COMPONENTS))


def features_of(models: Sequence[xr.Dataset], lookup: Lookup, table: pd.DataFrame) -> np.ndarray:
    """A predictor's features (trial, feature) as a new float32 array."""
    vectors, items = trial_features(models[lookup.place], lookup.layer, table, lookup.per_token)
    return narrowed(vectors).astype(np.float32)[items]


def _neighbours(
    events: pd.DataFrame, model: xr.Dataset, lookup: Lookup, assigned: pd.DataFrame
) -> np.ndarray:
    """The features of each trial's preceding words, side by side, kept or not.

    A word that is too long ago, or that the model lacks, has the mean of all.
    """
    presented = presented_words(events)
    if lookup.per_token:
        covered = model.indexes["token"].get_indexer(token_keys(presented, model.attrs["keys"]))
    else:
        covered = model.indexes["word"].get_indexer(presented["word"])
    if (covered < 0).all():
        return np.zeros((len(assigned), 1), np.float32)
    most = neighbour_features(len(assigned))
    if model.attrs.get("ordered"):
        model = model.isel(feature=slice(most))
    known = features_of([model], lookup._replace(place=0), presented[covered >= 0])
    known -= known.mean(0)
    if known.shape[1] > most:
        known = known @ np.linalg.eigh(known.T @ known)[1][:, -most:]
    # The last row stays 0, and stands for no word.
    features = np.zeros((len(presented) + 1, known.shape[1]), np.float32)
    features[np.flatnonzero(covered >= 0)] = known

    places = presented.index.get_indexer(assigned["event"])[:, None]
    earlier = np.maximum(places - np.arange(1, NEIGHBOURS + 1), -1)
    clock = session_clock(presented)
    earlier[clock[places] - clock[earlier] > np.ptp(RESPONSE)] = -1
    return features[earlier].reshape(len(assigned), -1)
