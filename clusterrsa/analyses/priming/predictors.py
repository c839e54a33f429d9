"""What the effects are correlated with: models of word pairs, and the targets' own numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import Materials, Model, names_model
from clusterrsa.analyses.priming import costs, maps
from clusterrsa.analyses.priming.design import PAIR, Design, pair_names
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.lexicon import token_keys
from clusterrsa.labelled.models import token_features
from clusterrsa.stage import Stage
from clusterrsa.text import match


@dataclass(frozen=True)
class TargetValues:
    """A number that differs between occurrences, such as surprisal. Each pair takes its mean.

    `counts` holds the target trials that the model covers, by prime, word and token.
    """

    model: Model
    counts: pd.Series


# A column is a Series of each pair's mean, indexed by prime and word.
Predictors = dict[str, Model | TargetValues | pd.Series]
_BOOKKEEPING = ["event", "trial", "filler"]


def choose_predictors(
    models: Sequence[str] | None, covariates: Sequence[str], design: Design, materials: Materials
) -> tuple[Predictors, Predictors]:
    """The predictors to score, and the covariates."""
    numbers = design.targets.drop(columns=_BOOKKEEPING).select_dtypes(["number", "bool"])
    held = _find(covariates, numbers, design, materials, "covariates")
    if models is None:
        scored: Predictors = {k: model for k, model in materials.models.items() if k not in held}
    else:
        scored = _find(models, numbers, design, materials, "models")
    both = [label for label in scored if label in held]
    if both:
        raise InputError(f"{listing(both)} cannot be both a model and a covariate.")
    if not scored:
        varying = numbers.columns[numbers.nunique() > 1]
        raise InputError(
            "there is no model to score. Add one, such as [models.glove], or name a numeric "
            f'column with models = ["..."]. {suggestion("", varying)}'
        )
    return _with_target_values(scored, design), _with_target_values(held, design)


def covered_items(
    items: pd.DataFrame, predictors: Predictors, materials: Materials, notes: list[str]
) -> pd.DataFrame:
    """The items that all the predictors cover. The others are noted."""
    models = [model for model in predictors.values() if isinstance(model, Model)]
    words = materials.covered(list(pd.unique(items.to_numpy().ravel())), models)
    covered = items.isin(words).all(axis=1).to_numpy()
    for label, source in predictors.items():
        if isinstance(source, Model):
            continue
        by_pair = source.counts.groupby(PAIR).sum() if isinstance(source, TargetValues) else source
        known = np.isfinite(_values(by_pair, items))
        if not known.all() and not materials.drop_missing:
            raise InputError(
                f"the column {label!r} has no value for {pair_names(items[~known])}. "
                'Fill it in, or set missing = "drop" under [words].'
            )
        covered = covered & known
    lost = items[~covered]
    if len(lost):
        notes.append(f"{len(lost)} pairs with no vector or value are left out: {pair_names(lost)}.")
    return items[covered].reset_index(drop=True)


def predictor_stages(name: str, predictors: Predictors, items: pd.DataFrame) -> Mapping[str, Stage]:
    """A stage for each predictor, so that adding one repeats nothing."""
    stages = {}
    for label, source in predictors.items():
        title, parameters = f"{name}: pairs by {label}", {"label": label, "items": items}
        if isinstance(source, Model):
            stages[label] = Stage(
                title,
                maps.model_similarity,
                {"model": source.stage},
                parameters,
                memory=costs.similarity_memory(source),
            )
        elif isinstance(source, TargetValues):
            stages[label] = Stage(
                title,
                _mean_of_targets,
                {"model": source.model.stage},
                {**parameters, "counts": source.counts.reset_index()},
                memory=costs.similarity_memory(source.model),
            )
        else:
            values = _values(source, items)
            maps.predictor(values, label, items)  # Refuses a constant column before any work.
            given, memory = {**parameters, "values": values}, costs.similarity_memory(None)
            stages[label] = Stage(title, maps.predictor, {}, given, memory=memory)
    return stages


def _with_target_values(predictors: Predictors, design: Design) -> Predictors:
    found = dict(predictors)
    for label, model in predictors.items():
        if isinstance(model, Model) and model.tokens is not None and model.features == 1:
            trials = design.targets[PAIR].assign(token=token_keys(design.targets, model.keys))
            covered = trials[trials["token"].isin(model.tokens)]
            found[label] = TargetValues(model, covered.value_counts().sort_index())
    return found


def _mean_of_targets(
    model: xr.Dataset, label: str, items: pd.DataFrame, counts: pd.DataFrame
) -> xr.Dataset:
    values = token_features(model, label, counts["token"].tolist())[:, 0]
    sums = counts.assign(total=counts["count"] * values).groupby(PAIR)[["total", "count"]].sum()
    return maps.predictor(_values(sums["total"] / sums["count"], items), label, items)


def _find(
    names: Sequence[str], numbers: pd.DataFrame, design: Design, materials: Materials, key: str
) -> Predictors:
    found: Predictors = {}
    for name, position in zip(names, match(names, numbers.columns), strict=True):
        if any(names_model([name], label) for label in materials.models):
            found |= {model.label: model for model in materials.find_models([name])}
        elif position >= 0:
            pairs = [design.targets[column] for column in PAIR]
            found[name] = numbers.iloc[:, position].astype(float).groupby(pairs).mean()
        else:
            hint = suggestion(name, [*materials.models, *numbers])
            raise InputError(f"{key}: there is no model or numeric column {name!r}. {hint}")
    return found


def _values(column: pd.Series, items: pd.DataFrame) -> np.ndarray:
    return column.reindex(pd.MultiIndex.from_frame(items)).to_numpy()
