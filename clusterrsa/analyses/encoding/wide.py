"""Wide models keep their leading principal components, which are found once for all subjects."""

import numpy as np
import xarray as xr

# Further random directions, and passes over the vectors, that make the components accurate.
_OVERSAMPLES, _POWER_ITERATIONS = 32, 1
# A fit of a long session tries this many components first.
LEADING = 256
# The share of the explained variance that the others may hold. The share of r is half of that.
_NEGLIGIBLE = 0.03


def leading_components(model: xr.Dataset, layer: str, per_token: bool, count: int) -> xr.Dataset:
    """The model's one layer, on the `count` axes along which it varies most, in falling order."""
    model = model.isel(model=[list(model["model"].values).index(layer)])
    name = "token_vector" if per_token else "vector"
    if name not in model:
        return model
    vectors = model[name].values[0].astype(np.float32)
    vectors -= vectors.mean(0)
    if vectors.shape[1] > count + _OVERSAMPLES:
        from sklearn.utils.extmath import randomized_range_finder

        vectors = vectors @ randomized_range_finder(
            vectors.T, size=count + _OVERSAMPLES, n_iter=_POWER_ITERATIONS, random_state=0
        )
    precise = vectors.astype(float)
    axes = np.linalg.eigh(precise.T @ precise)[1][:, ::-1][:, :count]
    components = vectors @ axes.astype(np.float32)
    narrow = model.drop_dims("feature").assign({name: (model[name].dims, components[None])})
    return narrow.assign_attrs(ordered=True)


def suffice(variances: np.ndarray, count: int, penalty: float) -> bool:
    """Whether the first `count` components do nearly all that ridge regression can do with all.

    `penalty` is the one that they chose, over their total variance. Ridge regression shrinks a
    component of variance v by v / (v + λ), and so expects it to explain v² / (v + λ).
    """
    if count >= len(variances):
        return True
    explained = variances**2 / (variances + penalty * variances[:count].sum())
    return bool(explained[count:].sum() <= _NEGLIGIBLE * explained.sum())
