"""Which of a result's components, word classes and channels are worth showing."""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.report.reading import table


def main_components(result: xr.Dataset) -> pd.DataFrame:
    """The components after word onset that reach half the highest power. The rest are ripples."""
    after = table(result, "component").sort_values("gfp", ascending=False)
    after = after[after["peak_time"] > 0]
    strong = after[after["gfp"] >= after["gfp"].max() / 2]
    return strong.drop_duplicates(["start", "stop"]).sort_values("peak_time")


def word_classes(result: xr.Dataset) -> np.ndarray:
    """Each word's `class`, or else its first property that makes a few groups. Else all are ""."""
    words = result.sizes["word"]
    for name in sorted(map(str, result.coords), key=lambda name: name != "word_class"):
        values = result[name].values
        is_property = name.startswith("word_") and values.dtype == object
        if is_property and 1 < len(set(values)) <= min(12, words // 2):
            return values
    return np.full(words, "", object)


def word_counts(result: xr.Dataset) -> np.ndarray:
    """Each word's trials over all subjects."""
    return result["n_trials"].sum("subject").values


def sensor_types(result: xr.Dataset) -> list[str]:
    """The types of the result's channels, if it records them."""
    if "channel_type" not in result.coords:
        return []
    return list(dict.fromkeys(result["channel_type"].values.ravel()))


def on_scalp(result: xr.Dataset) -> np.ndarray:
    """Which channels a scalp map can show: those of known position, if there are four or more."""
    if "channel_position" not in result or "channel" not in result.dims:
        return np.zeros(result.sizes.get("channel", 0), bool)
    known = np.isfinite(result["channel_position"].values).all(1)
    return known & (known.sum() >= 4)
