"""Results as the objects of MNE and rsatoolbox."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from clusterrsa.eeg.estimates import is_estimate, vertex_names
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.channels import UNITS, known_positions
from clusterrsa.labelled.matrices import both_triangles
from clusterrsa.schema import columns

if TYPE_CHECKING:
    import mne
    from rsatoolbox.rdm import RDMs

_PAIR = ("word", "other_word")

_IN_SI_UNITS = {"µV": 1e-6, "fT": 1e-15, "fT/cm": 1e-13}


def to_evoked(values: xr.DataArray, result: xr.Dataset | xr.DataTree | None = None) -> mne.Evoked:
    """A map over channels and time as an MNE `Evoked`.

    Microvolts become volts. Other values, such as scores, stay as they are: plot them with
    `scalings=1`.

    Parameters
    ----------
    values
        A variable with only `channel` and `time` left.
    result
        The result that it came from, for the recordings' own channel positions. Without it,
        channels with 10-05 names get the standard positions.

    Returns
    -------
    mne.Evoked
        Its comment names the variable and what was selected.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> averages = clusterrsa.average(example(subjects=2)[0])
    >>> evoked = clusterrsa.to_evoked(averages["erp"].mean(["subject", "word"]), averages)
    >>> len(evoked.ch_names)
    8
    """
    import mne

    _require(values, ("channel", "time"), "to_evoked")
    values, step = _one_map(values, "An Evoked")
    names, times = list(map(str, values["channel"].values)), values["time"].values
    stored = np.full((len(names), 3), np.nan)
    if not isinstance(result, xr.Dataset | xr.DataTree | None):
        raise InputError("to_evoked's second argument is the whole result that the map came from.")
    if result is not None and "channel_position" in result.variables:
        stored = np.asarray(result["channel_position"].reindex(channel=names))
    kinds = ["eeg"] * len(names)
    if "channel_type" in values.coords:
        kinds = [kind if kind in UNITS else "eeg" for kind in values["channel_type"].values]
    info = mne.create_info(names, 1 / step, kinds)
    placed = zip(names, kinds, known_positions(names, stored), strict=True)
    electrodes = {}
    for channel, (name, kind, place) in zip(info["chs"], placed, strict=True):
        if kind != "eeg":
            channel["loc"][:3] = place
        elif np.isfinite(place).all():
            electrodes[name] = place
    if electrodes:
        montage = mne.channels.make_dig_montage(electrodes, coord_frame="head")
        info.set_montage(montage, on_missing="ignore")
    scale = _IN_SI_UNITS.get(values.attrs.get("units", ""), 1)
    labels = [str(own.item()) for own in values.coords.values() if not own.ndim]
    comment = " ".join([str(values.name or ""), *labels]).strip()
    data = scale * values.values.astype(float)
    # MNE would round the first time to a whole number of samples.
    return mne.EvokedArray(data, info, comment=comment).shift_time(times[0], relative=False)


def to_source_estimate(values: xr.DataArray, like: Any) -> Any:
    """A map over sources, and perhaps time, as an MNE source estimate to plot on a brain.

    Parameters
    ----------
    values
        A variable with only `channel` and perhaps `time` left. It keeps its values and its unit.
    like
        One of the estimates that were analysed. Vertices that the map lacks get NaN.

    Returns
    -------
    mne.SourceEstimate
        Or whichever class `like` has.

    Examples
    --------
    >>> import clusterrsa
    >>> import mne
    >>> import xarray as xr
    >>> like = mne.SourceEstimate(np.zeros((2, 1)), [[3], [5]], 0, 0.01)
    >>> score = xr.DataArray([0.5], {"channel": ["rh.5"]})
    >>> clusterrsa.to_source_estimate(score, like).rh_data.tolist()
    [[0.5]]
    """
    _require(values, ("channel",), "to_source_estimate")
    names = vertex_names(like) if is_estimate(like) else []
    if not set(values["channel"].values) <= set(names):
        raise InputError("the second argument must be one of the estimates that the map came from.")
    if "time" not in values.dims:
        values = values.expand_dims(time=[float(values.coords.get("time", 0))])
    values, step = _one_map(values, "A source estimate")
    data = values.reindex(channel=names).values.astype(float)
    return type(like)(data, like.vertices, values["time"].values[0], step, like.subject)


def _one_map(values: xr.DataArray, what: str) -> tuple[xr.DataArray, float]:
    """The values as (channel, time), and the seconds between their samples."""
    others = [dim for dim in values.dims if dim not in ("channel", "time")]
    if several := [dim for dim in others if values.sizes[dim] > 1]:
        raise InputError(f"{what} holds one map. Select or average along {listing(several)}.")
    times = values["time"].values
    step = np.ptp(times) / (len(times) - 1) if len(times) > 1 else 1e-3
    if not np.allclose(np.diff(times), step, rtol=1e-3):
        raise InputError(f"{what} needs evenly spaced times, in order. Select a range of them.")
    return values.squeeze(others).transpose("channel", "time"), step


def to_rdms(similarity: xr.DataArray) -> RDMs:
    """Similarity matrices as rsatoolbox `RDMs`: one for each subject, model, channel or time.

    A dissimilarity is the similarity of a word to itself less that of the pair: 1 - r for a
    correlation, and the distance again for a negated distance. Words and their properties become
    pattern descriptors. rsatoolbox matches words by position, so convert all from one result.

    Parameters
    ----------
    similarity
        Matrices with the dimensions `word` and `other_word`. Their two triangles are averaged.

    Returns
    -------
    rsatoolbox.rdm.RDMs
        With the other dimensions' labels as RDM descriptors.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> clusterrsa.to_rdms(clusterrsa.similarity(example(subjects=2)[0])).n_rdm
    2
    """
    try:
        from rsatoolbox.rdm import RDMs
    except ImportError:
        raise InputError("to_rdms needs rsatoolbox. Run: pip install rsatoolbox") from None

    _require(similarity, _PAIR, "to_rdms")
    words = similarity["word"].values
    if not set(words) <= set(similarity["other_word"].values):
        raise InputError("to_rdms needs every `word` among the labels of `other_word`.")
    square = similarity.sel(other_word=words).transpose(..., *_PAIR)
    matrices, dims = square.values.reshape(-1, len(words), len(words)), square.dims[:-2]
    identical = np.fmax.reduce(matrices.diagonal(0, 1, 2), 1)
    places = np.arange(len(words))
    labels = zip(*product(*(square[dim].values.tolist() for dim in dims)), strict=True)
    properties = columns(square.coords.to_dataset(), "word").to_dict("list")
    return RDMs(
        identical[:, None].astype(float) - both_triangles(matrices, places, places),
        dissimilarity_measure=f"identity less {similarity.name or 'similarity'}",
        rdm_descriptors={dim: list(own) for dim, own in zip(dims, labels, strict=True)},
        pattern_descriptors={str(n).removeprefix("word_"): own for n, own in properties.items()},
    )


def _require(values: object, dims: tuple[str, ...], function: str) -> None:
    if not isinstance(values, xr.DataArray) or not set(dims) <= set(values.dims):
        raise InputError(
            f"{function} takes one variable of a result, with the dimensions {listing(dims)}."
        )
