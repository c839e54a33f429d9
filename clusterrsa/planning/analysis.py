"""The simulated study that stands for a study file's: its story, its model and its settings."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses import kind_of
from clusterrsa.analyses.materials import Model, names_model
from clusterrsa.analyses.rsa.analysis import Rsa
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.kernels.draws import generator
from clusterrsa.labelled.models import word_features
from clusterrsa.planning.findings import QUICK
from clusterrsa.planning.inputs import RATE, Inputs, Scoring, read_inputs
from clusterrsa.simulate.scenarios import Listening
from clusterrsa.study.file import Study
from clusterrsa.study.models import read_models
from clusterrsa.study.words import Vocabulary, gather_vocabulary

# Settings that would change the finding, and that the simulation has nothing for.
_NOT_SIMULATED = (
    *("covariates", "by", "between", "subject_covariates", "band"),
    *("interactions", "reference", "mixture"),
)
_NOT_NEEDED = (
    *("models", "channels", "baseline", "all_words"),
    *("pool", "word_bootstrap", "grand_interval", "vocabulary_correlation", *QUICK),
    *("semipartial", "partition", "word_average"),
)
_USUAL_DURATION, _USUAL_GAP = 0.3, 2.0  # Seconds, for words whose own are unknown.
_MAP_PERMUTATIONS = 999


@dataclass(frozen=True)
class Setup:
    """All that a simulated study needs. `vectors` are scored, and `settings` name the `kind`."""

    listening: Listening
    vectors: pd.DataFrame
    settings: dict[str, Any]
    inputs: Inputs
    notes: list[str]


def set_up(study: Study, analysis_name: str | None, model_name: str | None) -> Setup:
    title, analysis = _analysis(study, analysis_name)
    inputs = read_inputs(study, analysis)
    events = inputs.events[inputs.events["word"] != ""].reset_index(drop=True)
    skipped = np.where(events["is_trial"], "", "no trial")
    survey = xr.Dataset({name: ("event", own.to_numpy()) for name, own in events.items()})
    survey = survey.drop_vars("is_trial").assign(skipped=("event", skipped))
    vocabulary = gather_vocabulary([survey], study.words)
    label, vectors = _vectors(study, analysis, model_name, vocabulary)
    notes = [f"The model is {label!r}, under {title}.", *inputs.notes]
    events["word"] = [vocabulary.spelling.get(word, word) for word in events["word"]]
    events = _on_one_clock(events, inputs.epoch, notes)
    planted = _for_all_words(vectors, events["word"], study.seed)
    baseline = inputs.baseline if analysis.baseline is True else bool(analysis.baseline)
    listening = Listening(
        events,
        planted,
        inputs.channels,
        RATE,
        inputs.recordings,
        inputs.epoch,
        baseline and inputs.epoch[0] <= 0,
        inputs.positions,
        alike=kind_of(analysis) == "regression",
    )
    settings = _settings(study, analysis, vocabulary, events, notes)
    return Setup(listening, vectors, settings, inputs, notes)


def _analysis(study: Study, name: str | None) -> tuple[str, Scoring]:
    """The analysis to plan for, and how to speak of it."""
    choices = {key: own for key, own in study.analyses.items() if isinstance(own, Scoring)}
    if name is not None and name not in choices:
        raise InputError(
            f"there is no analysis {name!r} of the kinds rsa, trial_rsa, encoding, regression or "
            f"trf. {suggestion(name, choices)}"
        )
    if not choices:
        return "the default settings of rsa, as the study has no analysis to simulate", Rsa()
    name = name or ("main" if "main" in choices else next(iter(choices)))
    return f"the settings of the analysis {name!r}", choices[name]


def _vectors(
    study: Study, analysis: Scoring, name: str | None, vocabulary: Vocabulary
) -> tuple[str, pd.DataFrame]:
    """A model's label and its vectors, indexed by word. By default, the analysis's first."""
    runner = DirectRunner(workers=1)
    models = read_models(study.models, vocabulary.lexicon, study.seed, runner)
    wanted = [name] if name else analysis.models
    if wanted:
        labels = [label for one in wanted for label in models if names_model([one], label)]
    else:
        labels = [label for label in models if not names_model(analysis.covariates, label)]
    if not labels and wanted:
        raise InputError(f"there is no model {wanted[0]!r}. {suggestion(wanted[0], models)}")
    usable = [models[label] for label in labels if models[label].features]
    if kind_of(analysis) == "regression":
        usable = [model for model in usable if model.features == 1]
        if not usable:
            raise InputError(
                "the power of a regression is that of one number, and there is none among "
                f"{listing(labels) or 'the models'}. Add one, such as a word's frequency."
            )
    if not usable:
        raise InputError(
            "an effect is planted from a model's vectors, numbers or classes, and there is no such "
            f"model among {listing(labels) or 'none'}. Add one, such as [models.glove]."
        )
    runner.compute([usable[0].stage])
    by_similarity = kind_of(analysis) in ("rsa", "trial_rsa")
    return usable[0].label, _as_vectors(usable[0], runner.read(usable[0].stage), by_similarity)


def _as_vectors(model: Model, dataset: xr.Dataset, by_similarity: bool) -> pd.DataFrame:
    words = dataset["word"].values.tolist()
    features = word_features(dataset, model.label, words)
    if by_similarity and dataset.attrs.get("measure") == "difference":
        # Along an arc, the cosine of two words falls as their numbers differ.
        angles = np.pi / 2 * (features - features.min()) / (np.ptp(features) or 1)
        features = np.hstack([np.cos(angles), np.sin(angles)])
    return pd.DataFrame(features, pd.Index(words, object))


def _for_all_words(vectors: pd.DataFrame, words: pd.Series, seed: int) -> pd.DataFrame:
    """A word that the model lacks is heard all the same, so it gets a vector at random."""
    heard = pd.Index(words.unique(), object)
    rows = vectors.index.get_indexer(heard)
    random = generator(seed, "vectors of other words").standard_normal(
        (len(heard), vectors.shape[1])
    )
    known = vectors.to_numpy()
    if known.shape[1] == 1:
        random = known.mean() + known.std() * random
    return pd.DataFrame(np.where(rows[:, None] >= 0, known[rows], random), heard)


def _on_one_clock(
    events: pd.DataFrame, epoch: tuple[float, float], notes: list[str]
) -> pd.DataFrame:
    """The events as one run. Pauses that no epoch or response spans are shortened."""
    longest = max(epoch[1], 1) - min(epoch[0], 0) + 1
    gaps = events["onset"].diff().to_numpy(float, copy=True)
    gaps[(events["run"] != events["run"].shift()).to_numpy()] = longest
    if events["onset"].isna().mean() > 0.5:
        notes.append(
            f"The onsets are unknown, so the words are taken to be {_USUAL_GAP:g} s apart."
        )
    gaps = np.clip(np.nan_to_num(gaps, nan=_USUAL_GAP), 0, longest)
    until_next = np.append(gaps[1:], longest)
    durations = events["duration"].to_numpy(float)
    durations = np.where(np.isnan(durations), np.minimum(until_next, _USUAL_DURATION), durations)
    events = events.drop(columns=["run", "skipped", "skip"], errors="ignore")
    return events.assign(onset=np.cumsum(gaps), duration=durations, is_trial=events["is_trial"] * 1)


def _settings(
    study: Study, analysis: Scoring, vocabulary: Vocabulary, events: pd.DataFrame, notes: list[str]
) -> dict[str, Any]:
    """The keywords of the Python call that does what the analysis does."""
    given = {key: getattr(analysis, key) for key in sorted(analysis.model_fields_set)}
    if left_out := [key for key in _NOT_SIMULATED if given.get(key)]:
        notes.append(f"The simulation leaves out {listing(left_out)}.")
    settings = {k: value for k, value in given.items() if k not in _NOT_SIMULATED + _NOT_NEEDED}
    words = vocabulary.lexicon.words.drop(columns=list(events), errors="ignore")
    words = words.assign(is_chosen=words.index.isin(vocabulary.chosen) * 1)
    subset = dict(analysis.subset)
    if not analysis.all_words:
        subset["is_chosen"] = (1,)
    if not events["is_trial"].all():
        subset["is_trial"] = (1,)
    fewest = QUICK["permutations"]
    if given.get("features", "waveform") != "waveform" or given.get("correction") == "fdr":
        fewest = _MAP_PERMUTATIONS
    return settings | {
        "kind": kind_of(analysis),
        "subset": subset,
        "words": words,
        "missing": study.words.missing,
        "case": "keep",  # The words have their labels already.
        "permutations": max(fewest, ceil(10 / analysis.alpha) - 1),
    }
