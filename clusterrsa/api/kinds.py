"""One function for each kind of analysis.

`docs/generate.py` adds `analyse`'s arguments and the kind's settings to each, in `signatures.py`.
"""

from typing import Any

import xarray as xr

from clusterrsa.api.notebook import analyse


def rsa(data: Any, models: Any, **settings: Any) -> xr.Dataset:
    """Compare the similarity of responses to words with the models' similarity of those words.

    Returns
    -------
    xarray.Dataset
        `score(subject, model)`, over time and channels where `features` asks for them, with its
        mean and interval, `p_group` over subjects, `p_words` over words, and the noise ceiling.

    References
    ----------
    Kriegeskorte, Mur and Bandettini (2008). Representational similarity analysis. Frontiers in
    Systems Neuroscience, 2, 4.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, vectors = example()
    >>> result = clusterrsa.rsa(trials, vectors, features="time", permutations=200)
    >>> result["score"].dims
    ('subject', 'model', 'time')
    """
    return analyse("rsa", data, models, **settings)


def trial_rsa(data: Any, models: Any, **settings: Any) -> xr.Dataset:
    """Compare the similarity of single trials with the models' similarity of their words.

    Returns
    -------
    xarray.Dataset
        `score(subject, model)`, and the `adjusted_score` that the tests are of, with their means,
        intervals and p-values.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, vectors = example(subjects=3)
    >>> clusterrsa.trial_rsa(trials, vectors, min_gap=5)["score"].dims
    ('subject', 'model')
    """
    return analyse("trial_rsa", data, models, **settings)


def encoding(data: Any, models: Any, **settings: Any) -> xr.Dataset:
    """Predict every channel and time from the models' vectors, for words that were held out.

    Returns
    -------
    xarray.Dataset
        `score(subject, model, channel, time)`, the correlation of the EEG with its prediction,
        with its mean, interval and p-values. With covariates, the tests are of the `gain`.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, vectors = example(subjects=3)
    >>> clusterrsa.encoding(trials, vectors, permutations=200)["score"].dims
    ('subject', 'model', 'channel', 'time')
    """
    return analyse("encoding", data, models, **settings)


def priming(data: Any, models: Any = None, **settings: Any) -> xr.Dataset:
    """Correlate the priming effect with the similarity of prime and target.

    Returns
    -------
    xarray.Dataset
        `score(model, channel, time)`, the correlation over word pairs, with its p-values and the
        comparisons between models.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import priming_example
    >>> trials, vectors = priming_example()
    >>> clusterrsa.priming(trials, vectors, permutations=200)["score"].dims
    ('model', 'channel', 'time')
    """
    return analyse("priming", data, models, **settings)


def erp(data: Any, **settings: Any) -> xr.Dataset:
    """Average by condition, with differences, global field power and component boundaries.

    Returns
    -------
    xarray.Dataset
        `erp` for each condition, channel and time, and the `difference` of conditions with its
        p-values.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import priming_example
    >>> trials, _ = priming_example()
    >>> sorted(clusterrsa.erp(trials, by="role", permutations=200)["condition"].values)
    ['prime', 'target']
    """
    return analyse("erp", data, **settings)


def behavior(data: Any, **settings: Any) -> xr.Dataset:
    """Compare accuracy and reaction time between conditions.

    Returns
    -------
    xarray.Dataset
        `accuracy` and `reaction_time` for each subject and condition, with their paired tests.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import priming_example
    >>> trials, _ = priming_example()
    >>> clusterrsa.behavior(trials)["accuracy"].dims
    ('subject', 'condition')
    """
    return analyse("behavior", data, **settings)


def regression(data: Any, models: Any, **settings: Any) -> xr.Dataset:
    """Fit a few predictors together at every channel and time, and separate overlapping responses.

    Returns
    -------
    xarray.Dataset
        `coefficient(subject, model, channel, time)` in µV for each unit of the predictor, with its
        mean and interval, and the two-tailed `p_group` over subjects and `p_words` over words.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, _ = example(subjects=3)
    >>> result = clusterrsa.regression(trials, {"length": {"property": "length"}}, permutations=0)
    >>> result["coefficient"].dims
    ('subject', 'model', 'channel', 'time')
    """
    return analyse("regression", data, models, **settings)


def trf(data: Any, models: Any, **settings: Any) -> xr.Dataset:
    """Predict held-out continuous EEG from words and sound, by temporal response functions.

    Returns
    -------
    xarray.Dataset
        `score(subject, model, channel)`, its `gain` over the covariates with `p_group` and
        `p_words`, and `kernel(subject, model, feature, channel, time)`.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, vectors = example(subjects=2)
    >>> clusterrsa.trf(trials, vectors, components=2, permutations=0)["gain"].dims
    ('subject', 'model', 'channel')
    """
    return analyse("trf", data, models, **settings)
