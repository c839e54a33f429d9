"""One function for each kind of analysis. `analyse` describes their arguments."""

from typing import Any

import xarray as xr

from clusterrsa.api.notebook import analyse


def rsa(data: Any, models: Any, **settings: Any) -> xr.Dataset:
    """Compare the similarity of responses to words with the models' similarity of those words.

    Examples
    --------
    >>> from clusterrsa.simulate import example
    >>> rsa(*example(), features="time", permutations=0)["score"].dims
    ('subject', 'model', 'time')
    """
    return analyse("rsa", data, models, **settings)


def trial_rsa(data: Any, models: Any, **settings: Any) -> xr.Dataset:
    """Like `rsa`, with every single trial as an item.

    Examples
    --------
    >>> from clusterrsa.simulate import example
    >>> trial_rsa(*example(), min_gap=5)["score"].dims
    ('subject', 'model')
    """
    return analyse("trial_rsa", data, models, **settings)


def encoding(data: Any, models: Any, **settings: Any) -> xr.Dataset:
    """Predict every channel and time from the models' vectors, for words that were held out.

    Examples
    --------
    >>> from clusterrsa.simulate import example
    >>> encoding(*example(), permutations=0)["score"].dims
    ('subject', 'model', 'channel', 'time')
    """
    return analyse("encoding", data, models, **settings)


def priming(data: Any, models: Any = None, **settings: Any) -> xr.Dataset:
    """Correlate the priming effect with the similarity of prime and target.

    Examples
    --------
    >>> priming(epochs, vectors, contrast="target")["p_group"]  # doctest: +SKIP
    """
    return analyse("priming", data, models, **settings)


def erp(data: Any, **settings: Any) -> xr.Dataset:
    """Average by condition, with differences, global field power and component boundaries.

    Examples
    --------
    >>> erp(epochs, by="role")["erp"]  # doctest: +SKIP
    """
    return analyse("erp", data, **settings)


def behavior(data: Any, **settings: Any) -> xr.Dataset:
    """Compare accuracy and reaction time between conditions.

    Examples
    --------
    >>> behavior(epochs, by="condition")["accuracy"]  # doctest: +SKIP
    """
    return analyse("behavior", data, **settings)
