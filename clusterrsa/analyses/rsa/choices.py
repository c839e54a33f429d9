"""From the settings and the data's design to a recipe: what `auto` and the defaults come to."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.coverage import cover_codes
from clusterrsa.analyses.rsa.parameters import RsaSettings
from clusterrsa.analyses.rsa.plane import check_plane, plane_patches
from clusterrsa.analyses.rsa.recipe import FEWEST_WORDS, MOST_WORDS, Patches, Recipe
from clusterrsa.analyses.speech import Pace
from clusterrsa.errors import InputError
from clusterrsa.kernels.estimators import differ_widely, has_unequal_counts
from clusterrsa.kernels.metrics import METRICS, Metric
from clusterrsa.kernels.user_functions import call_metric
from clusterrsa.labelled.channels import locate
from clusterrsa.labelled.timeline import sampling_rate
from clusterrsa.labelled.trials import View
from clusterrsa.text import alphabetical

# In speech, an epoch's first and last samples belong mostly to the words before and after. These
# are seconds from onset, and the weights there.
_EMPHASIS = (0, 0.25, 0.55, 0.85), (0.5, 1, 1, 0.5)
# More words than this always leave pairs to compare between blocks.
_FEW_WORDS = 200
# Fewer words cannot spare the patterns that drift would give.
_SPARING_WORDS = 20
_SEARCHLIGHT_STEP = 0.02


def make_recipe(
    analysis: RsaSettings, materials: Materials, words: list[str], pace: Pace
) -> Recipe:
    """Check that the analysis is defined on these words."""
    words = _with_enough_trials(analysis, materials, words)
    view = analysis.view(materials, from_onset=analysis.features == "waveform")
    patches = _patches(analysis, materials, view)
    fewest_channels = int(materials.recorded(view.channels).sum(1).min())
    samples = patches.width if patches.cells is None else 1
    metric = _metric(analysis, samples * fewest_channels)
    recipe = Recipe(
        words=tuple(words),
        view=view,
        patches=patches,
        metric=metric,
        estimator="crossblock",
        blocks=analysis.blocks,
        drawn=analysis.equal_counts,
        repeats=analysis.repeats if analysis.equal_counts else 1,
        seed=materials.seed if analysis.equal_counts else 0,
        whiten=_whitens(analysis, materials),
    )
    if recipe.plane:
        check_plane(materials, recipe)
    estimator = _estimator(analysis, materials, recipe, pace)
    shared = pace.settle("remove_shared", analysis.remove_shared, materials.subjects)
    overlap = pace.settle("remove_overlap", analysis.remove_overlap, materials.subjects)
    if estimator != "crossblock":
        _refuse_crossblock_settings(analysis, estimator)
        # Without onsets, the trials may have been sorted by meaning after they were recorded.
        drift = analysis.estimator == "auto" and not pace.untimed and len(words) >= _SPARING_WORDS
        return replace(recipe, estimator=estimator, blocks=1, remove_drift=drift)
    if pace.overlaps and recipe.whitens_samples and analysis.window is None:
        times = materials.times[view.samples.start : view.samples.stop]
        recipe = replace(recipe, emphasis=np.interp(times, *_EMPHASIS))
    return replace(recipe, remove_shared=shared, remove_overlap=overlap)


def _with_enough_trials(analysis: RsaSettings, materials: Materials, words: list[str]) -> list[str]:
    if analysis.equal_counts and materials.averaged:
        raise InputError("equal_counts draws single trials, but the data are averages.")
    if analysis.equal_counts:
        fewest = materials.counts[words].min()
        words = [word for word in words if fewest[word] >= analysis.equal_counts]
    _check_words(materials, words, analysis.equal_counts)
    return alphabetical(words)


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


def _patches(analysis: RsaSettings, materials: Materials, view: View) -> Patches:
    times = materials.times[view.samples.start : view.samples.stop]
    rate = sampling_rate(times) if len(times) > 1 else 1.0
    if analysis.features == "waveform":
        return Patches((), range(1), len(times), times[:1], rate)
    if analysis.features == "time":
        return Patches(("time",), range(len(times)), 1, times, rate)
    if analysis.features == "time_by_time":
        return plane_patches(analysis.step, times, rate)
    reach = int(analysis.width / 2 * rate + 1e-6)
    period = times[1] - times[0] if len(times) > 1 else np.inf
    step = analysis.step or _SEARCHLIGHT_STEP
    starts = range(0, len(times) - 2 * reach, max(1, round(step / period)))
    if not starts:
        raise InputError(f"width: {analysis.width:g} s is longer than the window. Shorten it.")
    positions, links = materials.positions_of(view.channels), materials.links_of(view.channels)
    if links is None:
        positions = locate(view.channels, positions, 'features = "time"')
    elif analysis.radius is not None:
        raise InputError("radius: `adjacency` gives the neighbours of these data. Remove it.")
    centres = times[reach:][starts]
    dims = "time", "channel"
    return Patches(dims, starts, 2 * reach + 1, centres, rate, positions, analysis.radius, links)


def _metric(analysis: RsaSettings, features: int) -> Metric:
    if not isinstance(analysis.metric, str):
        # A first call shows a mistake before the long work, and gives the value for equal patterns.
        example = np.random.default_rng(0).standard_normal((FEWEST_WORDS, features))
        identical = np.nan_to_num(call_metric(analysis.metric, example)[0, 0], posinf=0, neginf=0)
        return Metric(identical=float(identical), function=analysis.metric)
    metric = METRICS[analysis.metric]
    if metric.centred and features == 1:
        raise InputError(
            f'features = "{analysis.features}" leaves one value in each pattern here, and single '
            'values have no correlation. Use more channels or samples, or metric = "euclidean".'
        )
    return metric


def _whitens(analysis: RsaSettings, materials: Materials) -> bool:
    if analysis.whiten and materials.averaged:
        raise InputError("whiten needs single trials, but the data are averages. Remove the key.")
    if analysis.whiten is None:
        return not materials.averaged and analysis.estimator != "plain"
    return analysis.whiten


def _estimator(analysis: RsaSettings, materials: Materials, recipe: Recipe, pace: Pace) -> str:
    counts, metric = materials.counts[list(recipe.words)].to_numpy(), recipe.metric
    repeated = not materials.averaged and (analysis.equal_counts or counts.max()) > 1
    estimator = analysis.estimator
    if estimator == "auto":
        helps = repeated or (pace.overlaps and not metric.distance)
        asked = metric.whitened or recipe.plane or analysis.remove_shared or analysis.remove_overlap
        if asked or (helps and _has_pairs_between_blocks(materials, recipe)):
            estimator = "crossblock"
        elif has_unequal_counts(counts) and not analysis.equal_counts:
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
    if (
        analysis.estimator == "auto"
        and materials.averaged
        and metric.distance
        and differ_widely(counts)
    ):
        raise InputError(
            "distances between averages follow their trial counts, which differ here, and no "
            'correction removes that in full. Give the epochs, or use metric = "correlation".'
        )
    return estimator


def _has_pairs_between_blocks(materials: Materials, recipe: Recipe) -> bool:
    if len(recipe.words) > _FEW_WORDS or recipe.drawn:
        return True
    words = pd.Index(recipe.words)
    for subject in materials.subjects:
        codes = words.get_indexer(materials.trial_table(subject)["word"])
        if cover_codes(codes, np.ones(len(codes)), recipe, subject).own.sum() < FEWEST_WORDS:
            return False
    return True


def _refuse_crossblock_settings(analysis: RsaSettings, estimator: str) -> None:
    if "blocks" in analysis.model_fields_set:
        raise InputError(f'blocks applies only to crossblock, but these data take "{estimator}".')
