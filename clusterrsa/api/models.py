"""Opening the models that a run has stored."""

import json
from pathlib import Path
from urllib.parse import unquote

import xarray as xr

from clusterrsa.analyses.materials import names_model
from clusterrsa.engine.records import read_promise, require_output
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.errors import InputError, suggestion
from clusterrsa.schema import Variable, describe
from clusterrsa.settings import as_path

VARIABLES = {
    "vector": Variable("The model's vector"),
    "value": Variable("The model's number or class"),
    "similarity": Variable("The model's similarity of two words"),
    "token": Variable("Occurrence of a word"),
    "feature": Variable("Element of a vector; for a spectrogram, the band's centre in Hz"),
}


def open_model(out: str | Path, name: str, *, by_word: bool = False) -> xr.Dataset:
    """A model's values, as the analyses used them.

    Parameters
    ----------
    out
        The run's folder.
    name
        A model of the study file, or one of its labels, such as "gpt:3". The layers of a whole
        model are read into memory together, so open those of a large one by their labels.
    by_word
        Where a word's occurrences differ, give their mean, which analyses by word use.

    Returns
    -------
    xarray.Dataset
        `vector` or `value`, along `token` where occurrences differ and else along `word`; or
        `similarity(word, other_word)`. Each token has its `word`. Several layers lie along
        `model`, and a narrower one is padded with NaN.

    Examples
    --------
    >>> import clusterrsa
    >>> clusterrsa.open_model("out", "planted")["vector"].dims
    ('word', 'feature')
    """
    out, name = as_path(out, "out"), str(name)
    places = model_places(out)
    found = [place for label, place in places.items() if names_model([name], label)]
    # The layers of a vector file share a store.
    found = found or [place for label, place in places.items() if names_model([label], name)]
    layers = []
    for place in found:
        require_output(out, place)
        stored = read_output(out, place)
        wanted = [names_model([name], label) for label in stored["model"].values]
        if any(wanted):
            layers.append(_as_scored(stored.isel(model=wanted), by_word))
    if not places:
        raise InputError(f"{out} stores no models. Add one to the study, and run it again.")
    if not layers:
        raise InputError(f"{out} has no model {name!r}. {suggestion(name, places)}")
    model = describe(_joined(layers), VARIABLES)
    if json.loads(model.attrs["facts"]).get("output") in ("surprisal", "entropy"):
        model["value"].attrs["units"] = "bits"
    return model.squeeze("model") if model.sizes["model"] == 1 else model


def model_places(out: Path) -> dict[str, str]:
    """Where in a run's folder each model lies, by its label."""
    stored = [place for place in read_promise(out)[0] if place.startswith("models/")]
    return {unquote(place.removeprefix("models/").removesuffix(".zarr")): place for place in stored}


def _as_scored(stored: xr.Dataset, by_word: bool) -> xr.Dataset:
    stored = stored.drop_dims(["sample", "file"], errors="ignore")
    if by_word or "token" not in stored.dims:
        return stored.drop_dims("token", errors="ignore")
    tokens = stored.drop_dims("word")
    names = [name for name in tokens.variables if str(name).startswith("token_")]
    return tokens.rename({name: str(name).removeprefix("token_") for name in names})


def _joined(layers: list[xr.Dataset]) -> xr.Dataset:
    if len(layers) == 1:
        return layers[0]
    if len({frozenset(layer.dims) for layer in layers}) > 1:
        raise InputError("only some of these labels have tokens. Name one, or set by_word=True.")
    if "feature" in layers[0].dims:
        layers = [layer.assign_coords(feature=layer["feature"].values) for layer in layers]
    return xr.concat(layers, "model", join="outer", coords="minimal", compat="override")
