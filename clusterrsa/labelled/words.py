"""Words and their properties as coordinates of a result."""

import re

import numpy as np
import pandas as pd
import xarray as xr


def word_coordinates(properties: pd.DataFrame) -> dict[str, xr.Variable]:
    """`word`, and `word_NAME` for each column of a table that is indexed by word."""
    coordinates = {"word": xr.Variable("word", properties.index.to_numpy(object))}
    for name, column in properties.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy()
        else:
            values = np.array(["" if pd.isna(value) else str(value) for value in column], object)
        attrs = {"description": f"The word's {name}", "units": "1"}
        # A variable's name is a folder's name in the store.
        coordinates["word_" + re.sub(r"\W", "_", str(name).lower())] = xr.Variable(
            "word", values, attrs
        )
    return coordinates
