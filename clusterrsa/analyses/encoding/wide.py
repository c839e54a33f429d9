"""Wide models keep their leading principal components, which are found once for all subjects."""

import numpy as np
import xarray as xr

# Further random directions, and passes over the vectors, that make the components accurate.
_OVERSAMPLES, _POWER_ITERATIONS = 32, 1


def leading_components(model: xr.Dataset, layer: str, per_token: bool, count: int) -> xr.Dataset:
    """The model's one layer, with its vectors on the `count` axes along which they vary most."""
    from sklearn.utils.extmath import randomized_range_finder

    model = model.isel(model=[list(model["model"].values).index(layer)])
    name = "token_vector" if per_token else "vector"
    if name not in model:
        return model
    vectors = model[name].values[0].astype(np.float32)
    vectors -= vectors.mean(0)
    span = randomized_range_finder(
        vectors.T, size=count + _OVERSAMPLES, n_iter=_POWER_ITERATIONS, random_state=0
    )
    within = vectors @ span
    components = within @ np.linalg.eigh(within.T @ within)[1][:, ::-1][:, :count]

    return model.drop_dims("feature").assign({name: (model[name].dims, components[None])})
