"""What every kind does about subjects with different channels, and about very many channels."""

import json
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.base import Analysis, SignalChoice
from clusterrsa.analyses.inference.stages import extended
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError, listing
from clusterrsa.schema import Variable
from clusterrsa.stage import Stage

# The covariance of more channels takes too long to invert, and too many trials to estimate.
MOST_WHITENED = 1000
Kind = TypeVar("Kind", bound=Analysis)

VARIABLES = {
    "channel_subjects": Variable("Subjects who have the channel"),
    "subject_channels": Variable("Channels that the subject has, of those that were chosen"),
}


def with_recorded_subjects(analysis: SignalChoice, materials: Materials) -> Materials:
    """The materials without the subjects who have none of the chosen channels."""
    if not materials.lacking:
        return materials
    channels = analysis.view(materials).channels
    has_any = materials.recorded(channels).any(1)
    if has_any.all():
        return materials
    kept, absent = materials.counts.index[has_any], materials.counts.index[~has_any]
    if len(kept) < 2:
        who = f"only subject {kept[0]!r} has" if len(kept) else "no subject who is kept has"
        raise InputError(
            f"channels: {who} {listing(channels)}, so no two subjects share them. Name others."
        )
    note = f"These subjects have none of the channels, and are left out: {listing(absent)}."
    return replace(
        materials,
        trials=materials.trials.only(kept),
        tables=materials.tables.only(kept),
        averages=materials.averages and materials.averages.only(kept),
        continuous=materials.continuous and materials.continuous.only(kept),
        counts=materials.counts.loc[kept],
        notes=(*materials.notes, note),
    )


def within_whitening_limit(analysis: Kind, materials: Materials) -> tuple[Kind, Materials]:
    """The analysis with no whitening by default if it has too many channels, and a note on that."""
    if not isinstance(analysis, SignalChoice) or "whiten" not in type(analysis).model_fields:
        return analysis, materials
    count = int(materials.recorded(analysis.view(materials).channels).sum(1).max())
    if count <= MOST_WHITENED:
        return analysis, materials
    settings = dict(analysis)
    if settings["whiten"] or settings.get("metric") == "crossnobis":
        raise InputError(
            f"whiten and crossnobis take at most {MOST_WHITENED:,} channels, and there are "
            f"{count:,}. Remove the setting, or choose fewer with `channels`."
        )
    if settings["whiten"] is None:
        note = f"The {count:,} channels are not whitened, since the limit is {MOST_WHITENED:,}."
        materials = replace(materials, notes=(*materials.notes, note))
    return analysis.model_copy(update={"whiten": False}), materials


def check_neighbours(analysis: SignalChoice, materials: Materials) -> None:
    """A searchlight on a region alone makes sense, and one on a single vertex does not."""
    is_searchlight = dict(analysis).get("features") == "searchlight"
    if is_searchlight and "source" in materials.channel_types and materials.links is None:
        raise InputError(
            "a searchlight over sources needs their neighbours. Give "
            "adjacency=mne.spatial_src_adjacency(src)."
        )


def with_channel_counts(result: Stage, analysis: Analysis, materials: Materials) -> Stage:
    """The result's stage, extended by `VARIABLES` if the subjects differ in the chosen channels."""
    if not isinstance(analysis, SignalChoice) or not materials.lacking:
        return result
    channels = analysis.view(materials).channels
    recorded = pd.DataFrame(materials.recorded(channels), materials.subjects, channels)
    if recorded.all(axis=None):
        return result
    return extended(result, add_channel_counts, {}, {"recorded": recorded})


def add_channel_counts(result: xr.Dataset, recorded: pd.DataFrame) -> xr.Dataset:
    """`recorded` (subject, channel) says who has which channel."""
    if "subject" in result.dims:
        recorded = recorded.loc[result["subject"].values]
    counts = {"channel": recorded.sum(axis=0), "subject": recorded.sum(axis=1)}
    names = {"channel": "channel_subjects", "subject": "subject_channels"}
    used = json.loads(result.attrs.get("used", "{}"))
    used["subject_channels"] = counts["subject"].agg(["min", "max"]).tolist()
    for dim in [dim for dim in names if dim in result.dims]:
        values = counts[dim][result[dim].values].to_numpy()
        result = result.assign({names[dim]: (dim, values, VARIABLES[names[dim]]._asdict())})
    if "channel" in result.dims and counts["channel"].max() > 1:
        used["channel_subjects"] = (
            counts["channel"][counts["channel"] > 1].agg(["min", "max"]).tolist()
        )
    notes = list(result.attrs["notes"])
    alone = recorded.columns[np.asarray(counts["channel"] < 2)]
    if "channel" in result.dims and len(alone):
        notes.append(
            f"Fewer than two subjects have {listing(alone)}, so there is no test across subjects "
            "there."
        )
    return result.assign_attrs(used=json.dumps(used, ensure_ascii=False), notes=notes)
