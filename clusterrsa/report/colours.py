"""The colours of models, conditions and word classes."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np
import xarray as xr

from clusterrsa.report import leaders

INK, GREY, PALE = "#1f2328", "#80868e", "#e4e6e9"
# Okabe and Ito's colours, less the yellow that white paper hides, then some of Paul Tol's.
MODEL_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#555555"),
)
# Conditions and word classes must not pass for models.
CONDITION_COLOURS = (
    *(INK, "#aa3377", "#ccaa33", "#66aacc", "#228833", "#999999", "#774411"),
    *("#ee6633", "#3344bb", "#22ccaa", "#ff99bb", "#9966ee", "#99cc33", "#cc1122"),
)


def model_colours(result: xr.Dataset) -> dict[str, str]:
    """A colour for each model. The coordinate `model_colour` overrides the usual ones."""
    if "model_colour" in result:
        return dict(zip(result["model"].values, result["model_colour"].values, strict=True))
    return shared_colours([result])


def shared_colours(results: Sequence[xr.Dataset], first: Iterable[str] = ()) -> dict[str, str]:
    """Colours in the models' order. With too few to go round, the leading models get their own."""
    models = dict.fromkeys(first)
    for result in results:
        if "model" in result.dims:
            models |= dict.fromkeys(result["model"].values)
    order = dict(models)
    if len(models) > len(MODEL_COLOURS):
        order = dict.fromkeys(leaders.leading_models(results)) | models
    colours = dict(zip(order, cycle(MODEL_COLOURS)))
    return {model: colours[model] for model in models}


def coloured(result: xr.Dataset, colours: dict[str, str]) -> xr.Dataset:
    """The result with these colours for its models."""
    if "model" not in result.dims:
        return result
    own = [colours[model] for model in result["model"].values]
    return result.assign_coords(model_colour=("model", own))


def class_colours(classes: np.ndarray) -> dict[str, str]:
    """Colours in the order that an ERP's conditions have, so that a class keeps its own."""
    return dict(zip(sorted(set(classes)), cycle(CONDITION_COLOURS)))
