"""The plain properties of words that a finding should go beyond."""

import numpy as np
import pandas as pd
from pydantic import Field

from clusterrsa.analyses.materials import Materials
from clusterrsa.labelled.timeline import known_durations
from clusterrsa.settings import Settings

# With fewer words, the controls would leave nothing to test.
_FEWEST_WORDS = 10


class ControlChoice(Settings):
    """Whether each finding is tested once more."""

    controls: bool = Field(
        default=True,
        description="Test each model again beyond the words' length, duration and corpus "
        "frequency, as far as those are known.",
    )


def control_values(materials: Materials, words: list[str]) -> pd.DataFrame:
    """z-scores of `length` in letters, mean `duration` and log corpus `frequency`.

    They are on the scale of these `words`, and are given for all the study's words, since those
    may be their neighbours. A property is left out if it does not vary, or is unknown for most of
    the `words`. Other unknown values are 0. `attrs["source"]` tells where frequencies come from.
    """
    heard = list(materials.words.index)
    frequency = materials.corpus_frequency(heard)
    properties = {
        "length": [len(word) for word in heard],
        "duration": materials.once(_mean_durations).reindex(heard),
        "frequency": frequency,
    }
    table = pd.DataFrame(properties, heard, dtype=float)
    own = table.loc[words]
    usable = (own.notna().mean() > 0.5) & (own.std() > 1e-6) & (len(words) >= _FEWEST_WORDS)
    table = ((table - own.mean()) / own.std()).loc[:, usable].fillna(0)
    table.attrs = {"source": frequency.attrs["source"]}
    return table


def control_notes(controls: pd.DataFrame) -> list[str]:
    """What a user can do to get a control that is lacking."""
    if "frequency" in controls or not len(controls.columns):
        return []
    return [
        "The words' corpus frequencies are unknown, so no finding is tested beyond them. Set "
        "`language`, or give the word table a `frequency` column."
    ]


def _mean_durations(materials: Materials) -> pd.Series:
    if "duration" in materials.words and pd.api.types.is_numeric_dtype(materials.words["duration"]):
        return materials.words["duration"]
    words = materials.words.index
    totals, counts = np.zeros((2, len(words)))
    for subject in materials.subjects:
        table = materials.trial_table(subject)
        durations = known_durations(table)
        known = np.isfinite(durations)
        codes = words.get_indexer(table["word"][known])
        totals += np.bincount(codes, durations[known], len(words))
        counts += np.bincount(codes, minlength=len(words))
    return pd.Series(totals / np.where(counts > 0, counts, np.nan), words)
