"""The steps of word RSA, one at a time: average, similarity matrix, compare, test."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.base import SignalChoice, WordChoice
from clusterrsa.analyses.inference import GroupTesting
from clusterrsa.analyses.inference.maps import check_shared
from clusterrsa.analyses.rsa.analysis import Rsa
from clusterrsa.analyses.rsa.choices import make_recipe
from clusterrsa.analyses.rsa.geometry import geometry_stage
from clusterrsa.analyses.rsa.result import Labels, subject_matrices
from clusterrsa.analyses.rsa.variables import VARIABLES
from clusterrsa.analyses.speech import Pace
from clusterrsa.analyses.transforms import transformed
from clusterrsa.analyses.transforms.montages import within_whitening_limit
from clusterrsa.api.arguments import as_seed, as_word_table
from clusterrsa.api.notebook import given_materials, given_models, subject_trials
from clusterrsa.api.sources import given_links, with_adjacency
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.functions import from_python
from clusterrsa.kernels.comparators import COMPARATORS, find_comparator
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.labelled.matrices import score_matrices
from clusterrsa.labelled.models import word_similarity
from clusterrsa.schema import describe
from clusterrsa.settings import parse
from clusterrsa.study.responses import responses_stage
from clusterrsa.study.words import WordSettings

# The settings of `rsa` that `similarity` takes.
NEURAL_KEYS = {"features", "metric", "trusted", "estimator", "blocks", "radius", "width", "step"}
NEURAL_KEYS |= {"remove_shared", "remove_overlap", "whiten"}
NEURAL_KEYS |= {*SignalChoice.model_fields, *WordChoice.model_fields}


def average(data: Any, *, columns: Mapping[str, str] | None = None) -> xr.Dataset:
    """Average each subject's trials by word.

    Parameters
    ----------
    data
        The subjects' trials, in any form that `rsa` takes.
    columns
        Your names for trial columns, such as `{"word": "association"}`.

    Returns
    -------
    xarray.Dataset
        `erp(subject, word, channel, time)`, with `n_trials`. It serves as `data` in other calls.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, _ = example(subjects=2)
    >>> clusterrsa.average(trials)["erp"].dims
    ('subject', 'word', 'channel', 'time')
    """
    runner = DirectRunner()
    trials = subject_trials(data, columns or {})
    stage = responses_stage(given_materials(Rsa(), trials, None, WordSettings(), None, 0, runner))
    runner.compute([stage])
    # As a coordinate the counts stay with `erp`, and the right estimator depends on them.
    return runner.read(stage).set_coords("n_trials")


def similarity(
    data: Any,
    *,
    columns: Mapping[str, str] | None = None,
    words: pd.DataFrame | str | Path | None = None,
    adjacency: Any = None,
    **settings: Any,
) -> xr.DataArray:
    """Each subject's similarity matrices, from trials or from averages.

    The settings are those of `rsa` that concern the EEG.

    Returns
    -------
    xarray.DataArray
        (subject, word, other_word), over time and channels where `features` asks for them. A pair
        that a subject lacks is NaN.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, _ = example(subjects=2)
    >>> clusterrsa.similarity(trials, features="time").dims
    ('subject', 'time', 'word', 'other_word')
    """
    for key in settings.keys() - NEURAL_KEYS:
        raise InputError(f"similarity has no setting {key!r}. {suggestion(key, NEURAL_KEYS)}")
    analysis = parse(Rsa, settings, folder=Path())
    runner = DirectRunner()
    trials = subject_trials(data, columns or {})
    materials = given_materials(
        analysis, trials, None, WordSettings(), as_word_table(words), 0, runner
    )
    analysis, materials = within_whitening_limit(analysis, with_adjacency(materials, adjacency))
    materials = transformed(analysis, materials)
    if analysis.features == "searchlight":
        check_shared(materials, analysis.view(materials).channels)
    chosen = analysis.chosen_words(materials)
    pace = Pace.of(materials, chosen)
    recipe = make_recipe(analysis, materials, chosen, pace)
    stage = geometry_stage("similarity", materials, pace, recipe, COMPARATORS["spearman"], raw=True)
    runner.compute([stage])
    labels = Labels(recipe, [], materials.counts, materials.words, [])
    matrices = [subject_matrices(runner.read(stage, s), labels) for s in materials.subjects]
    stacked = labels.array(xr.Variable.concat(matrices, "subject")).rename("similarity")
    return stacked.assign_attrs(VARIABLES["similarity"]._asdict(), estimator=recipe.estimator)


def model_similarity(models: Any, words: Sequence[str] | xr.DataArray) -> xr.DataArray:
    """Each model's similarity matrix for these words.

    Parameters
    ----------
    models
        One model, or a mapping from names to models, in any form that `rsa` takes.
    words
        The words, such as `neural["word"]`. Every model must cover them.

    Returns
    -------
    xarray.DataArray
        (model, word, other_word). Vectors are compared by their cosine.

    Examples
    --------
    >>> import clusterrsa
    >>> clusterrsa.model_similarity({"a": [1, 0], "b": [1, 1]}, ["a", "b"]).shape
    (1, 2, 2)
    """
    if np.ndim(words) != 1 or models is None:
        raise InputError('give the models, and a list of words such as neural["word"].')
    labels = np.array([str(word) for word in np.asarray(words)], object)
    runner = DirectRunner()
    lexicon = Lexicon(pd.DataFrame(index=pd.Index(labels).unique()), pd.DataFrame())
    found = given_models(models, lexicon, runner)
    for model in found.values():
        lacking = [word for word in labels if word not in model.words]
        if lacking:
            raise InputError(f"model {model.label!r} has no vector for {listing(lacking)}.")
    runner.compute([model.stage for model in found.values()])
    matrices = [
        word_similarity(runner.read(m.stage), m.label, list(labels)) for m in found.values()
    ]
    coordinates = {"model": np.array(list(found), object), "word": labels, "other_word": labels}
    attrs = VARIABLES["model_similarity"]._asdict()
    return xr.DataArray(np.array(matrices), coordinates, name="model_similarity", attrs=attrs)


def compare(
    neural: xr.DataArray, models: xr.DataArray, comparator: str | Callable[..., Any] = "spearman"
) -> xr.DataArray:
    """Score matrices against models' matrices, matching words by label and leaving NaN out.

    Parameters
    ----------
    neural, models
        Similarities with the dimensions `word` and `other_word`. A pair has the mean of its two
        cells, or the one that is not NaN.
    comparator
        "spearman", "pearson", "rho_a", "tau_a", "cosine", "corr_cov", "cosine_cov", or a function
        that turns the neural similarities of all pairs and a model's, as two vectors, into one
        number.

    Returns
    -------
    xarray.DataArray
        The scores, with all the other dimensions of both sides.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, vectors = example(subjects=2)
    >>> neural = clusterrsa.similarity(trials)
    >>> models = clusterrsa.model_similarity(vectors, neural["word"])
    >>> clusterrsa.compare(neural, models).dims
    ('subject', 'model')
    """
    choices = {name: row for name, row in COMPARATORS.items() if not row.needs_covariates}
    if callable(comparator):
        comparator = from_python(comparator)
    elif comparator not in choices:
        raise InputError(
            f"there is no comparator {comparator!r}. {suggestion(comparator, choices)}"
        )
    score = score_matrices(neural, models, find_comparator(comparator))
    return score.rename("score").assign_attrs(VARIABLES["score"]._asdict())


def group_test(
    score: xr.DataArray, *, adjacency: Any = None, seed: int = 0, **settings: Any
) -> xr.Dataset:
    """Means, intervals and tests against zero of scores (subject, model, channel, time).

    Parameters
    ----------
    score
        Each subject's scores. Only the dimension `subject` is required, and NaN is left out.
    adjacency
        Which channels are neighbours, as a square matrix. Default: by their 10-05 names.

    Returns
    -------
    xarray.Dataset
        `score_mean`, `score_interval`, the one-tailed `p_group`, and the tests between models.

    Examples
    --------
    >>> import clusterrsa
    >>> import xarray as xr
    >>> score = xr.DataArray([0.1, 0.2, 0.3], dims="subject")
    >>> clusterrsa.group_test(score)["p_group"].item()
    0.125
    """
    score = _labelled_scores(score)
    channels = tuple(score["channel"].values) if "channel" in score.dims else ()
    positions = np.full((len(channels), 3), np.nan)
    choice = parse(GroupTesting, settings)
    over_time, subjects = "time" in score.dims, score.sizes["subject"]
    links, seed = given_links(adjacency, len(channels)), as_seed(seed)
    tests = choice.tests(seed, over_time, channels, positions, subjects=subjects, links=links)
    result = describe(tests.summary(score), VARIABLES)
    return result.assign_attrs(
        tests.attributes(subjects), notes=choice.correction_notes(tests.method)
    )


def _labelled_scores(score: object) -> xr.DataArray:
    """The scores with a `model` dimension, if they can be tested."""
    if not isinstance(score, xr.DataArray):
        raise InputError(
            f'score must be a DataArray, such as result["score"], not {type(score).__name__}.'
        )
    dims = set(score.dims)
    if not {"subject"} <= dims <= {"subject", "model", "channel", "time"} or (
        "channel" in dims and not {"channel", "time"} <= score.indexes.keys()
    ):
        raise InputError(
            f"score has the dimensions {score.dims}. It needs subject, and may have model, time, "
            "or channel and time with their labels."
        )
    if not score.size or score.dtype.kind not in "fiu" or np.isinf(score.values).any():
        raise InputError("score must hold finite numbers, with NaN for those that are missing.")
    if "model" in dims:
        return score
    return score.drop_vars("model", errors="ignore").expand_dims(model=["model"])
