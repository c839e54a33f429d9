"""The public functions that take settings, with every setting spelled out."""

# Written by docs/generate.py. Change the code, and run that.
# mypy: disable-error-code="empty-body"

from __future__ import annotations

from typing import TYPE_CHECKING

from clusterrsa.api.forwarding import implemented_in

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from pathlib import Path
    from typing import Any, Literal

    import pandas as pd
    import xarray as xr
    from distributed import Client
__all__ = [
    "behavior",
    "encoding",
    "erp",
    "group_test",
    "priming",
    "regression",
    "rsa",
    "similarity",
    "train",
    "trf",
    "trial_rsa",
]


@implemented_in("clusterrsa.api.kinds")
def rsa(
    data: Any,
    models: Any,
    *,
    features: Literal["waveform", "time", "searchlight", "time_by_time"] = "waveform",
    recurrence: bool | None = None,
    metric: Literal["correlation", "cosine", "euclidean", "crossnobis"]
    | str
    | Callable[..., Any] = "correlation",
    estimator: Literal["auto", "plain", "crossblock", "count_corrected"] = "auto",
    blocks: int = 10,
    remove_overlap: bool | None = None,
    comparator: Literal[
        "spearman", "pearson", "rho_a", "tau_a", "cosine", "corr_cov", "cosine_cov", "partial"
    ]
    | str
    | Callable[..., Any] = "spearman",
    mixture: bool = False,
    radius: float | None = None,
    width: float = 0.05,
    step: float | None = None,
    equal_counts: int | None = None,
    repeats: int = 100,
    noise_ceiling: bool = True,
    pool: Literal["ranks", "raw"] = "ranks",
    count_chance: bool = True,
    subject_permutations: bool | None = None,
    word_bootstrap: int | None = None,
    grand_interval: Literal["jackknife", "bootstrap"] = "jackknife",
    matrices: bool | None = None,
    vocabulary_correlation: bool = False,
    test: Literal["wilcoxon", "sign", "t"] = "wilcoxon",
    permutations: int = 10000,
    bootstrap: int | None = None,
    correction: Literal["none", "fdr", "max", "cluster", "tfce"] | None = None,
    cluster_alpha: float = 0.05,
    min_duration: float = 0,
    by: str | Sequence[str] | None = None,
    between: str | None = None,
    subject_covariates: str | Sequence[str] = (),
    alpha: float = 0.05,
    controls: bool = True,
    remove_shared: bool | None = None,
    whiten: bool | None = None,
    covariates: str | Sequence[str] = (),
    subset: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]] = {},
    exclude: str | Sequence[str] = (),
    top: int | None = None,
    all_words: bool = False,
    channels: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    baseline: bool | Sequence[float] = True,
    band: Sequence[float] | Sequence[Sequence[float]] | None = None,
    trusted: bool = False,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
) -> xr.Dataset:
    """Compare the similarity of responses to words with the models' similarity of those words.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    models
        One model, or a mapping from names to models. A model is gensim's `KeyedVectors`, a mapping
        from words to vectors, `(words, array)`, a labelled array, the path of a vector file, or a
        table as in the study file, such as `{"property": "length"}`. For "priming", a name such as
        `"FAS"`, or a list of names, picks numeric columns to score instead.
    features
        One pattern of all channels and samples, the scalp pattern at each sample, a patch around
        each channel and time, or one word's scalp pattern at one time with another's at another.
    recurrence
        Under `time_by_time`, score no model, but whether the words' geometry at one time returns at
        another. Default: where there is no model.
    metric
        How responses are compared. Or your own function from patterns (word, feature) to
        similarities (word, word).
    estimator
        How noise is kept out of that comparison. `auto` is `crossblock` where words repeat or
        epochs overlap, `count_corrected` for averages of unequal counts, else `plain`.
    blocks
        Stretches of the session, for `crossblock`.
    remove_overlap
        Remove the similarity that words get from having the same neighbours. Default: where epochs
        overlap, but not for `plain`.
    comparator
        How similarities are scored against a model's. With covariates, `spearman`, `pearson` and
        `corr_cov` are partial correlations; `partial` is `spearman` that insists on them. Or your
        own function of two vectors.
    mixture
        Also score a mixture of the models, labelled "mixture". Its weights are at least 0, and are
        fitted on other subjects and other words than it is scored on.
    radius
        Metres around each channel that a searchlight takes in. Default: its neighbours in the
        montage.
    width
        Seconds that a searchlight takes in.
    step
        Seconds between a searchlight's centres, by default 0.02. For `time_by_time`, the seconds
        averaged into each time, by default the fewest that leave at most 64.
    equal_counts
        Draw this many trials of each word, leaving out words that any subject has fewer of.
    repeats
        Such draws, whose results are averaged.
    noise_ceiling
        Estimate the noise ceiling.
    pool
        For the ceiling, average subjects' similarities as the comparator sees them (ranked or
        standardised), or as they are.
    count_chance
        Where `plain` meets unequal trial counts, also give the score that the counts alone produce.
    subject_permutations
        Test each subject by permutation too. Default: for the waveform only, since it costs as much
        for each subject as the group's test does.
    word_bootstrap
        Resamples of words, for inference about new words and new subjects at once. Default: 1,000
        for the waveform under a correlation, if intervals are on and `equal_counts` is not; else 0.
    grand_interval
        The interval of the grand-average matrix's score.
    matrices
        Keep the similarity matrices in the result. Default: for the waveform only.
    vocabulary_correlation
        Also score models against each other on every word they share.
    test
        The test behind `p_group` and the tests between models.
    permutations
        Draws for permutation tests. 0 turns them off, and makes `fdr` the default.
    bootstrap
        Resamples of subjects for intervals. 0 turns them off. Default: 100,000, or 10,000 for
        results over time.
    correction
        Correction within each model's map. Default: `fdr` over time, or `cluster` with 5 to 7
        subjects; `cluster` over channels, or `max` if a channel has no position.
    cluster_alpha
        The pointwise p under which points join a cluster.
    min_duration
        Seconds that a significant interval must last to be listed.
    by
        Trial columns whose values make conditions. Each gets its own result, and they are compared
        within subjects.
    between
        A column of the subjects' table: groups to compare, or a number such as age. A trial column
        with one value in each subject serves too.
    subject_covariates
        Other such columns, whose share `between` removes.
    alpha
        Significance level. Intervals cover 1 - alpha.
    controls
        Test each model again beyond the words' length, duration and corpus frequency, as far as
        those are known.
    remove_shared
        Remove the response that all words share: to each onset, to a word's lasting, and to the
        envelope of any audio. Default: where epochs overlap, but not for `plain`.
    whiten
        Weight channels, and the samples of a waveform, by their noise. Default: wherever there are
        single trials, but not for `plain`.
    covariates
        Models whose share is removed before each model is scored.
    subset
        Keep the words, trials or subjects with these values, such as `{ class = "content",
        attention = "attended" }`.
    exclude
        Words to leave out.
    top
        Keep only this many of the commonest words.
    all_words
        Start from every word, not from those that `[words]` picks.
    channels
        Channels to use. Default: all.
    window
        Seconds to use, both ends included. Default: from onset on where the waveform is one
        pattern, and otherwise the whole epoch.
    baseline
        `true` keeps the trials as stored, `false` restores the baseline that `[preprocess]`
        removed, and a window removes that baseline instead.
    band
        Use log power (dB) between two frequencies in Hz, in place of voltage. A list of bands gives
        the dimension `band`, and their tests are corrected together.
    trusted
        Allow a function to be named as `"package.module:function"`. That runs the module's code, so
        set this only if you know where it comes from.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing
        As under `[words]` in the study file.
    case
        As under `[words]` in the study file.
    language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.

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


@implemented_in("clusterrsa.api.kinds")
def trial_rsa(
    data: Any,
    models: Any,
    *,
    min_gap: float = 10,
    same_word: bool = False,
    adjust: bool | None = None,
    remove_shared: bool | None = None,
    whiten: bool | None = None,
    semipartial: bool = False,
    word_average: bool = False,
    test: Literal["wilcoxon", "sign", "t"] = "wilcoxon",
    permutations: int = 10000,
    bootstrap: int | None = None,
    correction: Literal["none", "fdr", "max", "cluster", "tfce"] | None = None,
    cluster_alpha: float = 0.05,
    min_duration: float = 0,
    by: str | Sequence[str] | None = None,
    between: str | None = None,
    subject_covariates: str | Sequence[str] = (),
    alpha: float = 0.05,
    channels: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    baseline: bool | Sequence[float] = True,
    band: Sequence[float] | Sequence[Sequence[float]] | None = None,
    covariates: str | Sequence[str] = (),
    subset: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]] = {},
    exclude: str | Sequence[str] = (),
    top: int | None = None,
    all_words: bool = False,
    word_permutations: int = 500,
    controls: bool = True,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
) -> xr.Dataset:
    """Compare the similarity of single trials with the models' similarity of their words.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    models
        One model, or a mapping from names to models. A model is gensim's `KeyedVectors`, a mapping
        from words to vectors, `(words, array)`, a labelled array, the path of a vector file, or a
        table as in the study file, such as `{"property": "length"}`. For "priming", a name such as
        `"FAS"`, or a list of names, picks numeric columns to score instead.
    min_gap
        Leave out pairs whose onsets are fewer seconds apart than this.
    same_word
        Keep the pairs of two trials of one word.
    adjust
        Test `adjusted_score`, from which slow changes and shared words are removed, in place of
        `score`. The controls need it, and without it `p_words` runs only if permutations are given.
        Default: true, unless every pair is kept.
    remove_shared
        Remove the response that all words share: to each onset, to a word's lasting, and to the
        envelope of any audio. Default: where epochs overlap, under `adjust`.
    whiten
        Weight channels and samples by their noise. Default: as `adjust`.
    semipartial
        Also give each model's score with the other models removed from it.
    word_average
        Also score each contextual model's vectors averaged over a word's occurrences, under the
        label `MODEL:average`.
    test
        The test behind `p_group` and the tests between models.
    permutations
        Draws for permutation tests. 0 turns them off, and makes `fdr` the default.
    bootstrap
        Resamples of subjects for intervals. 0 turns them off. Default: 100,000, or 10,000 for
        results over time.
    correction
        Correction within each model's map. Default: `fdr` over time, or `cluster` with 5 to 7
        subjects; `cluster` over channels, or `max` if a channel has no position.
    cluster_alpha
        The pointwise p under which points join a cluster.
    min_duration
        Seconds that a significant interval must last to be listed.
    by
        Trial columns whose values make conditions. Each gets its own result, and they are compared
        within subjects.
    between
        A column of the subjects' table: groups to compare, or a number such as age. A trial column
        with one value in each subject serves too.
    subject_covariates
        Other such columns, whose share `between` removes.
    alpha
        Significance level. Intervals cover 1 - alpha.
    channels
        Channels to use. Default: all.
    window
        Seconds to use, both ends included. Default: from onset on where the waveform is one
        pattern, and otherwise the whole epoch.
    baseline
        `true` keeps the trials as stored, `false` restores the baseline that `[preprocess]`
        removed, and a window removes that baseline instead.
    band
        Use log power (dB) between two frequencies in Hz, in place of voltage. A list of bands gives
        the dimension `band`, and their tests are corrected together.
    covariates
        Models whose share is removed before each model is scored.
    subset
        Keep the words, trials or subjects with these values, such as `{ class = "content",
        attention = "attended" }`.
    exclude
        Words to leave out.
    top
        Keep only this many of the commonest words.
    all_words
        Start from every word, not from those that `[words]` picks.
    word_permutations
        Draws for `p_words`, but no more than `permutations`. 0 turns it off.
    controls
        Test each model again beyond the words' length, duration and corpus frequency, as far as
        those are known.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing
        As under `[words]` in the study file.
    case
        As under `[words]` in the study file.
    language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.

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


@implemented_in("clusterrsa.api.kinds")
def priming(
    data: Any,
    models: Any = None,
    *,
    contrast: Literal["auto", "difference", "target"] = "auto",
    covariates: str | Sequence[str] = (),
    compare: str | Sequence[str] | None = None,
    comparison_null: Literal["swap", "shuffle"] = "swap",
    remove_shared: bool | None = None,
    permutations: int = 1000,
    correction: Literal["none", "fdr", "max", "cluster", "tfce"] = "cluster",
    cluster_alpha: float = 0.05,
    min_duration: float = 0,
    by: str | Sequence[str] | None = None,
    between: str | None = None,
    subject_covariates: str | Sequence[str] = (),
    alpha: float = 0.05,
    pairs: str | Path | None = None,
    fillers: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]]
    | None = None,
    channels: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    baseline: bool | Sequence[float] = True,
    band: Sequence[float] | Sequence[Sequence[float]] | None = None,
    subset: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]] = {},
    exclude: str | Sequence[str] = (),
    top: int | None = None,
    all_words: bool = False,
    controls: bool = True,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
) -> xr.Dataset:
    """Correlate the priming effect with the similarity of prime and target.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    models
        One model, or a mapping from names to models. A model is gensim's `KeyedVectors`, a mapping
        from words to vectors, `(words, array)`, a labelled array, the path of a vector file, or a
        table as in the study file, such as `{"property": "length"}`. For "priming", a name such as
        `"FAS"`, or a list of names, picks numeric columns to score instead.
    contrast
        `difference` is a word as target minus the same word as prime, and `target` is the target
        alone. `auto` takes the difference if most targets are also primes.
    covariates
        Models or numeric columns to remove from both sides of the correlation.
    compare
        Models or columns to compare with each other; `[]` compares none. Default: all, if there are
        at most 6.
    comparison_null
        `swap` exchanges two models within items. `shuffle`, the paper's, shuffles the pairing, and
        rejects too often when the models are equally good.
    remove_shared
        Remove the response that all words share: to each onset, to a word's lasting, and to the
        envelope of any audio. Default: where epochs overlap and their timing varies.
    permutations
        Draws for permutation tests. 0 turns them off.
    correction
        Correction within each map. The default gives way to `max` if a channel has no position.
    cluster_alpha
        The pointwise p under which points join a cluster.
    min_duration
        Seconds that a significant interval must last to be listed.
    by
        Trial columns whose values make conditions. Each gets its own result, and they are compared
        within subjects.
    between
        A column of the subjects' table: groups to compare, or a number such as age. A trial column
        with one value in each subject serves too.
    subject_covariates
        Other such columns, whose share `between` removes.
    alpha
        Significance level. Intervals cover 1 - alpha.
    pairs
        A table with prime and target (or prime_word and target_word), and any other columns. Pairs
        that it lacks are fillers. Default: the trials' own `prime` column.
    fillers
        Values of trial or pair columns that mark a filler; `{}` marks none. Default: `{ wordness =
        false, filler = true, condition = "filler" }`, where such columns exist.
    channels
        Channels to use. Default: all.
    window
        Seconds to use, both ends included. Default: from onset on where the waveform is one
        pattern, and otherwise the whole epoch.
    baseline
        `true` keeps the trials as stored, `false` restores the baseline that `[preprocess]`
        removed, and a window removes that baseline instead.
    band
        Use log power (dB) between two frequencies in Hz, in place of voltage. A list of bands gives
        the dimension `band`, and their tests are corrected together.
    subset
        Keep the words, trials or subjects with these values, such as `{ class = "content",
        attention = "attended" }`.
    exclude
        Words to leave out.
    top
        Keep only this many of the commonest words.
    all_words
        Start from every word, not from those that `[words]` picks.
    controls
        Test each model again beyond the words' length, duration and corpus frequency, as far as
        those are known.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing
        As under `[words]` in the study file.
    case
        As under `[words]` in the study file.
    language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.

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


@implemented_in("clusterrsa.api.kinds")
def erp(
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    differences: Sequence[Sequence[str | bool | int | float]] | None = None,
    permutations: int = 1000,
    correction: Literal["none", "fdr", "max", "cluster", "tfce"] = "cluster",
    cluster_alpha: float = 0.05,
    min_duration: float = 0,
    between: str | None = None,
    subject_covariates: str | Sequence[str] = (),
    alpha: float = 0.05,
    pairs: str | Path | None = None,
    fillers: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]]
    | None = None,
    channels: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    baseline: bool | Sequence[float] = True,
    band: Sequence[float] | Sequence[Sequence[float]] | None = None,
    subset: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]] = {},
    exclude: str | Sequence[str] = (),
    top: int | None = None,
    all_words: bool = False,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
) -> xr.Dataset:
    """Average by condition, with differences, global field power and component boundaries.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    by
        Trial, word or subject columns whose values make the conditions. Default: `role` or
        `condition`, if the trials have one, and else a single average.
    differences
        Conditions to subtract, such as `[["target", "prime"]]`. Default: with two conditions, the
        second minus the first in sorted order.
    permutations
        Draws for permutation tests. 0 turns them off.
    correction
        Correction within each map. The default gives way to `max` if a channel has no position.
    cluster_alpha
        The pointwise p under which points join a cluster.
    min_duration
        Seconds that a significant interval must last to be listed.
    between
        A column of the subjects' table: groups to compare, or a number such as age. A trial column
        with one value in each subject serves too.
    subject_covariates
        Other such columns, whose share `between` removes.
    alpha
        Significance level. Intervals cover 1 - alpha.
    pairs
        A table with prime and target (or prime_word and target_word), and any other columns. Pairs
        that it lacks are fillers. Default: the trials' own `prime` column.
    fillers
        Values of trial or pair columns that mark a filler; `{}` marks none. Default: `{ wordness =
        false, filler = true, condition = "filler" }`, where such columns exist.
    channels
        Channels to use. Default: all.
    window
        Seconds to use, both ends included. Default: from onset on where the waveform is one
        pattern, and otherwise the whole epoch.
    baseline
        `true` keeps the trials as stored, `false` restores the baseline that `[preprocess]`
        removed, and a window removes that baseline instead.
    band
        Use log power (dB) between two frequencies in Hz, in place of voltage. A list of bands gives
        the dimension `band`, and their tests are corrected together.
    subset
        Keep the words, trials or subjects with these values, such as `{ class = "content",
        attention = "attended" }`.
    exclude
        Words to leave out.
    top
        Keep only this many of the commonest words.
    all_words
        Start from every word, not from those that `[words]` picks.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing
        As under `[words]` in the study file.
    case
        As under `[words]` in the study file.
    language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.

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


@implemented_in("clusterrsa.api.kinds")
def behavior(
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    accuracy: str | None = None,
    reaction_time: str | None = None,
    correct_only: bool = True,
    exclude_below_sd: Literal[False] | float = 3.0,
    between: str | None = None,
    subject_covariates: str | Sequence[str] = (),
    alpha: float = 0.05,
    pairs: str | Path | None = None,
    fillers: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]]
    | None = None,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
) -> xr.Dataset:
    """Compare accuracy and reaction time between conditions.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    by
        Trial or word columns whose values make the conditions. Default: critical against filler
        trials if there are both, and else `condition` if the trials have it.
    accuracy
        The column that says whether a response was correct. Default: 'accuracy', 'correct', 'acc'.
    reaction_time
        The column of reaction times, in seconds or milliseconds. Default: 'rt', 'reaction_time',
        'reaction-time', 'reaction time', 'response_time'.
    correct_only
        Leave errors out of the reaction times.
    exclude_below_sd
        Every analysis leaves out subjects whose accuracy is more than this many standard deviations
        below the mean. `false` keeps them.
    between
        A column of the subjects' table: groups to compare, or a number such as age. A trial column
        with one value in each subject serves too.
    subject_covariates
        Other such columns, whose share `between` removes.
    alpha
        Significance level. Intervals cover 1 - alpha.
    pairs
        A table with prime and target (or prime_word and target_word), and any other columns. Pairs
        that it lacks are fillers. Default: the trials' own `prime` column.
    fillers
        Values of trial or pair columns that mark a filler; `{}` marks none. Default: `{ wordness =
        false, filler = true, condition = "filler" }`, where such columns exist.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing
        As under `[words]` in the study file.
    case
        As under `[words]` in the study file.
    language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.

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


@implemented_in("clusterrsa.api.kinds")
def encoding(
    data: Any,
    models: Any,
    *,
    folds: int | None = None,
    penalties: float | Sequence[float] | None = None,
    min_gap: float | None = None,
    components: int = 768,
    borrow: bool | None = None,
    remove_shared: bool | None = None,
    remove_neighbours: bool | None = None,
    whiten: bool = False,
    partition: bool = False,
    noise_ceiling: bool = True,
    word_average: bool = False,
    test: Literal["wilcoxon", "sign", "t"] = "wilcoxon",
    permutations: int = 10000,
    bootstrap: int | None = None,
    correction: Literal["none", "fdr", "max", "cluster", "tfce"] | None = None,
    cluster_alpha: float = 0.05,
    min_duration: float = 0,
    by: str | Sequence[str] | None = None,
    between: str | None = None,
    subject_covariates: str | Sequence[str] = (),
    alpha: float = 0.05,
    channels: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    baseline: bool | Sequence[float] = True,
    band: Sequence[float] | Sequence[Sequence[float]] | None = None,
    covariates: str | Sequence[str] = (),
    subset: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]] = {},
    exclude: str | Sequence[str] = (),
    top: int | None = None,
    all_words: bool = False,
    word_permutations: int = 500,
    controls: bool = True,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
) -> xr.Dataset:
    """Predict every channel and time from the models' vectors, for words that were held out.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    models
        One model, or a mapping from names to models. A model is gensim's `KeyedVectors`, a mapping
        from words to vectors, `(words, array)`, a labelled array, the path of a vector file, or a
        table as in the study file, such as `{"property": "length"}`. For "priming", a name such as
        `"FAS"`, or a list of names, picks numeric columns to score instead.
    folds
        Groups of words, and parts of the session. Each combination is predicted from the other
        words in the other parts. Default: 5, or 4 under 200 trials, or 3 under 128.
    penalties
        Ridge penalties that each fold chooses from for each model and covariate, as multiples of
        its sum of squares. Default: the powers of ten from 1e-5 to 10, and further where that is
        better.
    min_gap
        Fewest seconds between a training trial and a test trial. Default: 10, or less in a session
        of under 150 s, but at least an epoch.
    components
        A wider model keeps this many principal components. Unless you set this, a long session's
        fit uses the leading 256 where the others would add under 2% to r.
    borrow
        Train on other subjects' responses to the training words too, as far as subjects agree.
        Default: in small studies of 4 or more subjects whose epochs do not overlap, unless there is
        `between`.
    remove_shared
        Remove the response that all words share: to each onset, to a word's lasting, and to the
        envelope of any audio. Default: where epochs overlap.
    remove_neighbours
        Before word onset, remove what the model predicts from the three preceding words. Default:
        where epochs overlap.
    whiten
        Make the channels' noise independent first. That finds a little more, but a channel then
        holds some of the others' signal.
    partition
        Also fit all models together, for each one's `unique_variance` and `shared_variance`.
    noise_ceiling
        Estimate the noise ceiling.
    word_average
        Also score each contextual model's vectors averaged over a word's occurrences, under the
        label `MODEL:average`.
    test
        The test behind `p_group` and the tests between models.
    permutations
        Draws for permutation tests. 0 turns them off, and makes `fdr` the default.
    bootstrap
        Resamples of subjects for intervals. 0 turns them off. Default: 100,000, or 10,000 for
        results over time.
    correction
        Correction within each model's map. Default: `fdr` over time, or `cluster` with 5 to 7
        subjects; `cluster` over channels, or `max` if a channel has no position.
    cluster_alpha
        The pointwise p under which points join a cluster.
    min_duration
        Seconds that a significant interval must last to be listed.
    by
        Trial columns whose values make conditions. Each gets its own result, and they are compared
        within subjects.
    between
        A column of the subjects' table: groups to compare, or a number such as age. A trial column
        with one value in each subject serves too.
    subject_covariates
        Other such columns, whose share `between` removes.
    alpha
        Significance level. Intervals cover 1 - alpha.
    channels
        Channels to use. Default: all.
    window
        Seconds to use, both ends included. Default: from onset on where the waveform is one
        pattern, and otherwise the whole epoch.
    baseline
        `true` keeps the trials as stored, `false` restores the baseline that `[preprocess]`
        removed, and a window removes that baseline instead.
    band
        Use log power (dB) between two frequencies in Hz, in place of voltage. A list of bands gives
        the dimension `band`, and their tests are corrected together.
    covariates
        Models whose share is removed before each model is scored.
    subset
        Keep the words, trials or subjects with these values, such as `{ class = "content",
        attention = "attended" }`.
    exclude
        Words to leave out.
    top
        Keep only this many of the commonest words.
    all_words
        Start from every word, not from those that `[words]` picks.
    word_permutations
        Draws for `p_words`, but no more than `permutations`. 0 turns it off.
    controls
        Test each model again beyond the words' length, duration and corpus frequency, as far as
        those are known.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing
        As under `[words]` in the study file.
    case
        As under `[words]` in the study file.
    language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.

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


@implemented_in("clusterrsa.api.kinds")
def regression(
    data: Any,
    models: Any,
    *,
    covariates: str | Sequence[str] = (),
    interactions: Sequence[str | Sequence[str]] = (),
    reference: Mapping[str, str | bool | int | float] = {},
    deconvolve: bool | None = None,
    word_average: bool = False,
    test: Literal["wilcoxon", "sign", "t"] = "wilcoxon",
    permutations: int = 10000,
    bootstrap: int | None = None,
    correction: Literal["none", "fdr", "max", "cluster", "tfce"] | None = None,
    cluster_alpha: float = 0.05,
    min_duration: float = 0,
    by: str | Sequence[str] | None = None,
    between: str | None = None,
    subject_covariates: str | Sequence[str] = (),
    alpha: float = 0.05,
    channels: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    baseline: bool | Sequence[float] = True,
    band: Sequence[float] | Sequence[Sequence[float]] | None = None,
    subset: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]] = {},
    exclude: str | Sequence[str] = (),
    top: int | None = None,
    all_words: bool = False,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
) -> xr.Dataset:
    """Fit a few predictors together at every channel and time, and separate overlapping responses.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    models
        One model, or a mapping from names to models. A model is gensim's `KeyedVectors`, a mapping
        from words to vectors, `(words, array)`, a labelled array, the path of a vector file, or a
        table as in the study file, such as `{"property": "length"}`. For "priming", a name such as
        `"FAS"`, or a list of names, picks numeric columns to score instead.
    covariates
        Further predictors, which are fitted but not reported.
    interactions
        Products of predictors to fit too, such as `[["cloze", "class"]]`.
    reference
        The class that a predictor's others are compared with, such as `{ class = "function" }`.
        Default: the first in alphabetical order.
    deconvolve
        Separate the responses of neighbouring words. Default: if their epochs overlap.
    word_average
        Also score each contextual model's vectors averaged over a word's occurrences, under the
        label `MODEL:average`.
    test
        The test behind `p_group` and the tests between models.
    permutations
        Draws for permutation tests. 0 turns them off, and makes `fdr` the default.
    bootstrap
        Resamples of subjects for intervals. 0 turns them off. Default: 100,000, or 10,000 for
        results over time.
    correction
        Correction within each model's map. Default: `fdr` over time, or `cluster` with 5 to 7
        subjects; `cluster` over channels, or `max` if a channel has no position.
    cluster_alpha
        The pointwise p under which points join a cluster.
    min_duration
        Seconds that a significant interval must last to be listed.
    by
        Trial columns whose values make conditions. Each gets its own result, and they are compared
        within subjects.
    between
        A column of the subjects' table: groups to compare, or a number such as age. A trial column
        with one value in each subject serves too.
    subject_covariates
        Other such columns, whose share `between` removes.
    alpha
        Significance level. Intervals cover 1 - alpha.
    channels
        Channels to use. Default: all.
    window
        Seconds to use, both ends included. Default: from onset on where the waveform is one
        pattern, and otherwise the whole epoch.
    baseline
        `true` keeps the trials as stored, `false` restores the baseline that `[preprocess]`
        removed, and a window removes that baseline instead.
    band
        Use log power (dB) between two frequencies in Hz, in place of voltage. A list of bands gives
        the dimension `band`, and their tests are corrected together.
    subset
        Keep the words, trials or subjects with these values, such as `{ class = "content",
        attention = "attended" }`.
    exclude
        Words to leave out.
    top
        Keep only this many of the commonest words.
    all_words
        Start from every word, not from those that `[words]` picks.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing
        As under `[words]` in the study file.
    case
        As under `[words]` in the study file.
    language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.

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


@implemented_in("clusterrsa.api.kinds")
def trf(
    data: Any,
    models: Any,
    *,
    window: Sequence[float] | None = None,
    word_onsets: bool = True,
    envelope: bool = True,
    folds: int = 5,
    penalties: float | Sequence[float] | None = None,
    components: int | None = None,
    partition: bool = False,
    noise_ceiling: bool = True,
    word_average: bool = False,
    test: Literal["wilcoxon", "sign", "t"] = "wilcoxon",
    permutations: int = 10000,
    bootstrap: int | None = None,
    correction: Literal["none", "fdr", "max", "cluster", "tfce"] | None = None,
    cluster_alpha: float = 0.05,
    min_duration: float = 0,
    by: str | Sequence[str] | None = None,
    between: str | None = None,
    subject_covariates: str | Sequence[str] = (),
    alpha: float = 0.05,
    channels: str | Sequence[str] | None = None,
    baseline: bool | Sequence[float] = True,
    band: Sequence[float] | Sequence[Sequence[float]] | None = None,
    covariates: str | Sequence[str] = (),
    subset: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]] = {},
    exclude: str | Sequence[str] = (),
    top: int | None = None,
    all_words: bool = False,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
) -> xr.Dataset:
    """Predict held-out continuous EEG from words and sound, by temporal response functions.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    models
        One model, or a mapping from names to models. A model is gensim's `KeyedVectors`, a mapping
        from words to vectors, `(words, array)`, a labelled array, the path of a vector file, or a
        table as in the study file, such as `{"property": "length"}`. For "priming", a name such as
        `"FAS"`, or a list of names, picks numeric columns to score instead.
    window
        The kernels' lags in seconds. Default: the whole epoch.
    word_onsets
        Make an impulse at every word's onset a covariate. Where epochs overlap, the tests then also
        allow for each word's lasting, and for the time since the last.
    envelope
        Make the study's audio envelope a covariate, unless it is a model to score.
    folds
        Parts of the recording that are held out in turn.
    penalties
        Ridge penalties that each model and covariate chooses from, as multiples of its features'
        mean sum of squares. Default: 0.001 to 1,000, and beyond as needed.
    components
        Wider vectors are reduced to this many principal components. Default: 3,000 divided by the
        number of lags.
    partition
        Also fit all models together, for each one's unique and shared variance.
    noise_ceiling
        Estimate the noise ceiling from the other subjects.
    word_average
        Also score each contextual model's vectors averaged over a word's occurrences, under the
        label `MODEL:average`.
    test
        The test behind `p_group` and the tests between models.
    permutations
        Draws for permutation tests. 0 turns them off, and makes `fdr` the default.
    bootstrap
        Resamples of subjects for intervals. 0 turns them off. Default: 100,000, or 10,000 for
        results over time.
    correction
        Correction within each model's map. Default: `fdr` over time, or `cluster` with 5 to 7
        subjects; `cluster` over channels, or `max` if a channel has no position.
    cluster_alpha
        The pointwise p under which points join a cluster.
    min_duration
        Seconds that a significant interval must last to be listed.
    by
        Trial columns whose values make conditions. Each gets its own result, and they are compared
        within subjects.
    between
        A column of the subjects' table: groups to compare, or a number such as age. A trial column
        with one value in each subject serves too.
    subject_covariates
        Other such columns, whose share `between` removes.
    alpha
        Significance level. Intervals cover 1 - alpha.
    channels
        Channels to use. Default: all.
    baseline
        `true` keeps the trials as stored, `false` restores the baseline that `[preprocess]`
        removed, and a window removes that baseline instead.
    band
        Use log power (dB) between two frequencies in Hz, in place of voltage. A list of bands gives
        the dimension `band`, and their tests are corrected together.
    covariates
        Models whose share is removed before each model is scored.
    subset
        Keep the words, trials or subjects with these values, such as `{ class = "content",
        attention = "attended" }`.
    exclude
        Words to leave out.
    top
        Keep only this many of the commonest words.
    all_words
        Start from every word, not from those that `[words]` picks.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing
        As under `[words]` in the study file.
    case
        As under `[words]` in the study file.
    language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.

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


@implemented_in("clusterrsa.api.steps")
def similarity(
    data: Any,
    *,
    features: Literal["waveform", "time", "searchlight", "time_by_time"] = "waveform",
    metric: Literal["correlation", "cosine", "euclidean", "crossnobis"]
    | str
    | Callable[..., Any] = "correlation",
    estimator: Literal["auto", "plain", "crossblock", "count_corrected"] = "auto",
    blocks: int = 10,
    remove_overlap: bool | None = None,
    radius: float | None = None,
    width: float = 0.05,
    step: float | None = None,
    remove_shared: bool | None = None,
    whiten: bool | None = None,
    subset: Mapping[str, str | bool | int | float | Sequence[str | bool | int | float]] = {},
    exclude: str | Sequence[str] = (),
    top: int | None = None,
    all_words: bool = False,
    channels: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    baseline: bool | Sequence[float] = True,
    band: Sequence[float] | Sequence[Sequence[float]] | None = None,
    trusted: bool = False,
    columns: Mapping[str, str] | None = None,
    words: pd.DataFrame | str | Path | None = None,
    adjacency: Any = None,
) -> xr.DataArray:
    """Each subject's similarity matrices, from trials or from averages.

    The settings are those of `rsa` that concern the EEG.

    Parameters
    ----------
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time). It may
        also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    features
        One pattern of all channels and samples, the scalp pattern at each sample, a patch around
        each channel and time, or one word's scalp pattern at one time with another's at another.
    metric
        How responses are compared. Or your own function from patterns (word, feature) to
        similarities (word, word).
    estimator
        How noise is kept out of that comparison. `auto` is `crossblock` where words repeat or
        epochs overlap, `count_corrected` for averages of unequal counts, else `plain`.
    blocks
        Stretches of the session, for `crossblock`.
    remove_overlap
        Remove the similarity that words get from having the same neighbours. Default: where epochs
        overlap, but not for `plain`.
    radius
        Metres around each channel that a searchlight takes in. Default: its neighbours in the
        montage.
    width
        Seconds that a searchlight takes in.
    step
        Seconds between a searchlight's centres, by default 0.02. For `time_by_time`, the seconds
        averaged into each time, by default the fewest that leave at most 64.
    remove_shared
        Remove the response that all words share: to each onset, to a word's lasting, and to the
        envelope of any audio. Default: where epochs overlap, but not for `plain`.
    whiten
        Weight channels, and the samples of a waveform, by their noise. Default: wherever there are
        single trials, but not for `plain`.
    subset
        Keep the words, trials or subjects with these values, such as `{ class = "content",
        attention = "attended" }`.
    exclude
        Words to leave out.
    top
        Keep only this many of the commonest words.
    all_words
        Start from every word, not from those that `[words]` picks.
    channels
        Channels to use. Default: all.
    window
        Seconds to use, both ends included. Default: from onset on where the waveform is one
        pattern, and otherwise the whole epoch.
    baseline
        `true` keeps the trials as stored, `false` restores the baseline that `[preprocess]`
        removed, and a window removes that baseline instead.
    band
        Use log power (dB) between two frequencies in Hz, in place of voltage. A list of bands gives
        the dimension `band`, and their tests are corrected together.
    trusted
        Allow a function to be named as `"package.module:function"`. That runs the module's code, so
        set this only if you know where it comes from.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.

    Returns
    -------
    xarray.DataArray
        (subject, word, other_word), over time and channels where `features` asks for them. A pair
        that a subject lacks is NaN.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> trials, _ = example(subjects=2)
    >>> clusterrsa.similarity(trials, features="time").dims
    ('subject', 'time', 'word', 'other_word')
    """


@implemented_in("clusterrsa.api.steps")
def group_test(
    score: xr.DataArray,
    *,
    test: Literal["wilcoxon", "sign", "t"] = "wilcoxon",
    permutations: int = 10000,
    bootstrap: int | None = None,
    correction: Literal["none", "fdr", "max", "cluster", "tfce"] | None = None,
    cluster_alpha: float = 0.05,
    min_duration: float = 0,
    alpha: float = 0.05,
    adjacency: Any = None,
    seed: int = 0,
) -> xr.Dataset:
    """Means, intervals and tests against zero of scores (subject, model, channel, time).

    Parameters
    ----------
    score
        Each subject's scores. Only the dimension `subject` is required, and NaN is left out.
    test
        The test behind `p_group` and the tests between models.
    permutations
        Draws for permutation tests. 0 turns them off, and makes `fdr` the default.
    bootstrap
        Resamples of subjects for intervals. 0 turns them off. Default: 100,000, or 10,000 for
        results over time.
    correction
        Correction within each model's map. Default: `fdr` over time, or `cluster` with 5 to 7
        subjects; `cluster` over channels, or `max` if a channel has no position.
    cluster_alpha
        The pointwise p under which points join a cluster.
    min_duration
        Seconds that a significant interval must last to be listed.
    alpha
        Significance level. Intervals cover 1 - alpha.
    adjacency
        Which channels are neighbours, as a square matrix. Default: by their 10-05 names.
    seed
        Every random draw derives from this.

    Returns
    -------
    xarray.Dataset
        `score_mean`, `score_interval`, the one-tailed `p_group`, and the tests between models.

    Examples
    --------
    >>> import clusterrsa
    >>> import xarray as xr
    >>> score = xr.DataArray([0.1, 0.2, 0.3], dims="subject")
    >>> clusterrsa.group_test(score)["p_group"].item()
    0.125
    """


@implemented_in("clusterrsa.embeddings.training")
def train(
    corpus: Path | str | Sequence[Path | str],
    out: Path | str,
    *,
    method: Literal["cbow", "skipgram", "fasttext", "cwe", "glove"],
    size: int = 300,
    min_count: int = 5,
    lowercase: bool = False,
    seed: int = 1,
    window: int = 5,
    epochs: int = 5,
    learning_rate: float = 0.05,
    negative: int = 5,
    sample: float = 0.001,
    min_n: int = 3,
    max_n: int = 6,
    buckets: int = 2000000,
    x_max: float = 100,
    memory: float = 2,
    workers: int = 1,
) -> list[Path]:
    """Train word vectors, and write them in a standard format.

    Parameters
    ----------
    corpus
        Text files, compressed or not, with a sentence or document on each line and spaces between
        its tokens. They are streamed.
    out
        A new file. `.bin` gives word2vec's binary format, or fastText's own with its subwords.
        `.vec` and `.txt` give text.
    method
        The model to train.
    size
        Numbers in each vector.
    min_count
        Rarer words are left out.
    lowercase
        Put the corpus in lower case.
    seed
        With one worker, fixes the result.
    window
        Words of context on each side.
    epochs
        Passes over the corpus.
    learning_rate
        The first step size.
    negative
        Noise words for each real one.
    sample
        Words above this share of the text are thinned out; 0 keeps all.
    min_n
        Letters in the shortest subword.
    max_n
        Letters in the longest subword.
    buckets
        Rows that subwords are hashed into.
    x_max
        The co-occurrence count that gets full weight.
    memory
        Gigabytes for co-occurrence counts.
    workers
        Threads. Only one thread gives the same vectors every time.

    Returns
    -------
    list of pathlib.Path
        `out` and, for CWE, its character vectors.

    Examples
    --------
    >>> import clusterrsa, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     corpus = pathlib.Path(folder, "corpus.txt")
    ...     _ = corpus.write_text("the cat sat on the mat\\n" * 10)
    ...     written = clusterrsa.train(corpus, corpus.with_name("cbow.vec"), method="cbow", size=5)
    >>> written[0].name
    'cbow.vec'
    """
