"""One subject's held-out correlations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.encoding.borrowing import with_borrowed
from clusterrsa.analyses.encoding.signal import Signal, features_of
from clusterrsa.analyses.encoding.wide import suffice
from clusterrsa.analyses.single_trials import Lookup
from clusterrsa.analyses.trial_tests import CONTROLLED
from clusterrsa.kernels.ridge import Fit
from clusterrsa.labelled.encoding import Encoder
from clusterrsa.labelled.items import word_groups
from clusterrsa.schema import columns

# Models and conditions are compared over this many groups of words.
WORD_GROUPS = 20
# The influence is that of a word as a test. As a training word it has at most as much again.
_ROLES = 2
# The leading components are not even tried if they would not suffice at this penalty.
_HEAVY_PENALTY = 1e6
_MAP = ("channel", "time")


def fit_subject(
    trials: xr.Dataset,
    survey: xr.Dataset,
    models: Sequence[xr.Dataset],
    model: Lookup,
    covariates: Sequence[Lookup],
    controls: pd.DataFrame,
    signal: Signal,
    penalties: Sequence[float] | None,
    leading: int | None,
    subject: str,
    rows: np.ndarray,
    timeline: xr.Dataset | None = None,
    borrowed: xr.Dataset | None = None,
) -> xr.Dataset:
    """`score` and `influence`, with `covariate_score` and `controlled_score` where they apply.

    If there is a number of `leading` components, the model is fitted with those where they suffice.
    """
    table = signal.folds.assign(columns(trials, "trial").iloc[rows])
    names = ["score"]
    if covariates:
        names.append("covariate_score")
    if len(controls.columns):
        names.append(CONTROLLED)
    if table.empty:
        scores = np.full((len(names), *signal.view.shape), np.nan)
        influence = np.zeros((WORD_GROUPS, *signal.view.shape), np.float32)
        chosen = np.full(signal.folds.count**2, np.nan)
        note = f"there is no score, which needs {signal.folds.needs}."
        return _dataset(dict(zip(names, scores, strict=True)), influence, chosen, 0, 0, [note])

    grid = signal.folds.grid(table)
    seen = signal.read(trials, timeline, table, grid)
    signal.remove_neighbours(seen, survey, models[model.place], model, table, grid)
    training = seen if borrowed is None else with_borrowed(seen, borrowed, subject, table, grid)
    held, control_band, own = list(range(len(covariates))), len(covariates), len(covariates) + 1

    def tune(features: np.ndarray) -> tuple[Encoder, np.ndarray, np.ndarray]:
        """The encoder with these of the model's features, and its penalties without and with."""
        bands = [features_of(models, covariate, table) for covariate in covariates]
        bands.append(controls.loc[table["word"]].to_numpy(np.float32, copy=True))
        encoder = Encoder(bands, [features.copy()], training, grid, penalties)
        base = encoder.tuned(held)
        return encoder, base, encoder.tuned([own], base)

    features = features_of(models, model, table)
    variances, width = features.var(0), features[:, :leading].shape[1]
    if not suffice(variances, width, _HEAVY_PENALTY):
        width = features.shape[1]
    encoder, base, full = tune(features[:, :width])
    if not suffice(variances, width, np.median(full[:, own])):
        width = features.shape[1]
        del encoder
        encoder, base, full = tune(features)
    del features
    fits = {"score": Fit(full), "covariate_score": Fit(base)}
    fits[CONTROLLED] = _beyond(encoder.tuned([control_band], full), own)
    groups = word_groups(table["word"], WORD_GROUPS)
    scores, influence = encoder.correlations([fits[n] for n in names], seen, groups, WORD_GROUPS)

    found = dict(zip(names, scores, strict=True))
    if covariates:
        # Covariates that never vary predict nothing, which is a correlation of 0.
        found["covariate_score"][np.isfinite(found["score"]) & np.isnan(scores[1])] = 0
    if encoder.adds_nothing(own, held):
        found["score"][:] = np.nan
        influence[:] = 0
    if CONTROLLED in found and encoder.adds_nothing(own, [*held, control_band]):
        found[CONTROLLED][:] = np.nan
    notes = _notes(found["score"][signal.view.recorded(trials)], model.layer)
    return _dataset(found, influence, full[:, own], len(table), width, notes)


def partition_subject(
    trials: xr.Dataset,
    models: Sequence[xr.Dataset],
    scored: Sequence[Lookup],
    covariates: Sequence[Lookup],
    signal: Signal,
    penalties: Sequence[float] | None,
    rows: np.ndarray,
    timeline: xr.Dataset | None = None,
) -> xr.Dataset:
    """Each model's `unique_variance` and `shared_variance`, beyond the covariates.

    With R = r |r| for a held-out r, the unique variance is R(all) - R(all but this model). The
    shared variance is the rest of what the model adds to the covariates alone.
    """
    table = signal.folds.assign(columns(trials, "trial").iloc[rows])
    unique = shared = np.full((len(scored), *signal.view.shape), np.nan)
    if not table.empty:
        grid = signal.folds.grid(table)
        seen = signal.read(trials, timeline, table, grid)
        held = [features_of(models, covariate, table) for covariate in covariates]
        encoder = Encoder(
            held, [features_of(models, m, table) for m in scored], seen, grid, penalties
        )
        bands = list(range(len(held), len(held) + len(scored)))
        base = encoder.tuned(range(len(held)))
        alone = [(band,) for band in bands]
        without = [tuple(other for other in bands if other != band) for band in bands]
        subsets = list(dict.fromkeys([tuple(bands), (), *alone, *without]))
        fits = [Fit(encoder.tuned(subset, base)) for subset in subsets]
        r, _ = encoder.correlations(fits, seen, np.zeros(len(table), int), 1)
        # A fit with no predictors explains nothing.
        r = np.where(np.isnan(r[0]), np.nan, np.nan_to_num(r))
        explained = dict(zip(subsets, r * np.abs(r), strict=True))
        unique = np.array([explained[tuple(bands)] - explained[subset] for subset in without])
        shared = np.array([explained[subset] - explained[()] for subset in alone]) - unique
    dims = ("model", *_MAP)
    variables = {"unique_variance": (dims, unique), "shared_variance": (dims, shared)}
    return xr.Dataset(variables, attrs={"notes": []})


def _beyond(penalties: np.ndarray, band: int) -> Fit:
    """The partial correlation of one band's part in a fit."""
    without = penalties.copy()
    without[:, band] = np.inf
    return Fit(penalties, without)


def _dataset(
    scores: dict[str, np.ndarray],
    influence: np.ndarray,
    penalties: np.ndarray,
    trials: int,
    features: int,
    notes: list[str],
) -> xr.Dataset:
    folds = round(len(penalties) ** 0.5)
    variables: dict = {name: (_MAP, values) for name, values in scores.items()}
    variables["influence"] = ("word_group", *_MAP), _ROLES * influence
    variables["penalty"] = ("word_fold", "time_fold"), penalties.reshape(folds, folds)
    variables |= {"n_trials": trials, "n_features": features}
    return xr.Dataset(variables, attrs={"notes": notes})


def _notes(score: np.ndarray, label: str) -> list[str]:
    if np.isnan(score).all():
        return [
            f"there is no score for {label!r}, because it or the EEG does not vary from trial to "
            "trial, or the covariates explain it."
        ]
    if np.isnan(score).any():
        return ["there is no score where the EEG is flat."]
    return []
