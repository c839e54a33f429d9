"""`features = "time_by_time"`, with models and with `recurrence`."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from rsatoolbox.rdm import RDMs, compare
from scipy import stats
from scipy.signal import lfilter

import clusterrsa
from clusterrsa.errors import InputError
from clusterrsa.report import planes, reading
from clusterrsa.report.findings import findings
from tests.analyses.rsa import reference as slow
from tests.analyses.rsa.reference import CHANNELS, QUICK, make_study, upper
from tests.studies import command, run, write_study

PLANE = {"features": "time_by_time"}
TESTED = PLANE | {"permutations": 199, "bootstrap": 0}
WORDS = [f"w{code:02}" for code in range(20)]
EARLY, LATE = slice(2, 4), slice(8, 10)


def planted(late, subjects=9, size=1.2):
    """The model's code at 100 to 150 ms, and at 400 to 450 the "same", a "moved" or a "new" one.

    A moved code has other scalp patterns. A new one is of unrelated vectors. The noise is slow,
    and drifts over the session.
    """
    rng = np.random.default_rng(0)
    vectors, unrelated = np.linalg.qr(rng.normal(size=(20, 4)))[0].T.reshape(2, 2, 20).mT * 20**0.5
    data = {}
    for subject in range(subjects):
        codes = rng.permutation(np.repeat(np.arange(20), 10))
        drift = np.cumsum(rng.normal(size=(200, 6, 1)), 0) / 5
        eeg = drift + lfilter([0.6], [1, -0.8], rng.normal(size=(200, 6, 24)))[..., 12:]
        maps = np.linalg.qr(np.column_stack([np.ones(6), rng.normal(size=(6, 4))]))[0].T[1:]
        later = {
            "same": vectors @ maps[:2],
            "moved": vectors @ maps[2:],
            "new": unrelated @ maps[:2],
        }
        eeg[..., EARLY] += size * (vectors @ maps[:2])[codes, :, None]
        eeg[..., LATE] += size * later[late][codes, :, None]
        labels = {
            "word": ("trial", np.array(WORDS)[codes]),
            "onset": ("trial", 2.0 * np.arange(200)),
        }
        labels |= {"channel": CHANNELS, "time": np.arange(12) / 20}
        labels["task"] = "trial", np.tile(["a", "b"], 100)
        data[f"s{subject}"] = xr.DataArray(eeg.astype("f4"), labels, ("trial", "channel", "time"))
    return data, {"m": pd.DataFrame(vectors, WORDS)}


def blocks_found(result):
    """Whether all of (early, early), (late, late) and (early, late) are significant, or none."""
    passed = reading.significant(result).values[0]
    return [passed[a, b].mean() for a, b in ((EARLY, EARLY), (LATE, LATE), (EARLY, LATE))]


def test_similarities_are_products_between_blocks_at_two_times():
    data, _ = make_study(0, subjects=1, words=7, samples=7)
    ours = clusterrsa.similarity(data, **PLANE, step=0.02, whiten=False, metric="cosine")
    assert ours.dims == ("subject", "other_time", "time", "word", "other_word")
    np.testing.assert_allclose(ours["time"], [0.005, 0.025, 0.045])
    # The cross term of (a + b)² less (a - b)², with signs that make the channels' means vanish.
    first, second = (data["s0"][..., at : at + 2].mean("time", keepdims=True) for at in (0, 4))
    first, second = (xr.concat([own, -own], "channel") for own in (first, second))

    def lengths(trials):
        codes = np.unique(trials["word"], return_inverse=True)[1]
        weights, total = 1 / np.bincount(codes)[codes], np.zeros((7, 10))
        for block in np.array_split(np.arange(len(codes)), 10):
            values = trials.values[block, :, 0]
            centred = values - np.average(values, 0, weights[block])
            np.add.at(total, codes[block], weights[block, None] * centred)
        return np.linalg.norm(total, axis=1)

    def gram(trials):
        return slow.crossblock(trials) * np.outer(lengths(trials), lengths(trials))

    scale = np.sqrt(lengths(first) * lengths(second))
    expected = (gram(first + second) - gram(first - second)) / 4 / np.outer(scale, scale)
    for cell in ((0, 2), (2, 0)):
        np.testing.assert_allclose(upper(ours[0][cell]), upper(expected), atol=1e-5)


@pytest.mark.parametrize("metric", ["correlation", "crossnobis"])
def test_the_diagonal_is_the_time_course(metric):
    data, models = make_study(1, words=10)
    settings = {"metric": metric, "permutations": 19, "bootstrap": 0, "correction": "none"}
    settings["test"] = "sign"
    course = clusterrsa.rsa(data, models, features="time", **settings)
    plane = clusterrsa.rsa(data, models, **PLANE, **settings)
    assert plane["score"].dims == ("subject", "model", "other_time", "time")
    for name in ("score", "p_group", "p_words", "noise_ceiling", "p_difference_words_uncorrected"):
        np.testing.assert_allclose(np.diagonal(plane[name], 0, -2, -1), course[name], atol=1e-4)


@pytest.mark.parametrize(
    ("late", "with_model", "without"),
    [
        ("same", [1, 1, 1], [1, 1, 1]),
        ("moved", [1, 1, 0], [1, 1, 1]),
        ("new", [1, 0, 0], [1, 1, 0]),
    ],
)
def test_a_code_that_returns_is_found_and_two_codes_are_not_joined(late, with_model, without):
    data, models = planted(late)
    for given, expected in ((models, with_model), (None, without)):
        result = clusterrsa.rsa(data, given, **TESTED)
        assert result["p_group"].attrs["correction"] == "cluster"
        assert blocks_found(result) == expected
        assert ("returns at about" in findings(result)[0].text) == expected[2]


def test_lasting_and_drifting_noise_gives_no_ridge():
    data, models = planted("same", size=0)
    for given in (models, None):
        result = clusterrsa.rsa(data, given, **TESTED)
        assert not reading.significant(result).any()
        assert abs(np.diag(result["score_mean"][0]).mean()) < 0.05
    within = clusterrsa.similarity(data, features="time", estimator="plain")[0]
    assert slow.spearman(upper(within[0]), upper(within[2])) > 0.3


def test_recurrence_is_the_whitened_correlation_between_halves_and_flips_words():
    rng = np.random.default_rng(2)
    data = {"s": slow.make_trials(rng, [12] * 8, samples=2, signal=0.2)}
    result = clusterrsa.rsa(data, None, **PLANE, whiten=False, blocks=4, correction="none")
    odd = np.arange(96) // 24 % 2 == 1
    halves = []
    for half in (data["s"][~odd], data["s"][odd]):
        lists = [upper(slow.crossblock(half[..., [time]], 2)) for time in range(2)]
        halves.append(RDMs(stats.rankdata(lists, axis=1)))
    expected = compare(*halves, "corr_cov")
    np.testing.assert_allclose(result["score"][0, 0], (expected + expected.T) / 2, atol=1e-5)
    assert result["model"].item() == "recurrence"
    assert "random sign" in result.attrs["methods"]


def test_recurrence_can_be_had_beyond_a_model():
    data, models = planted("same")
    plain = clusterrsa.rsa(data, models, **PLANE, **QUICK, recurrence=True)
    beyond = clusterrsa.rsa(data, models, **PLANE, **QUICK, recurrence=True, covariates="m")
    assert beyond["score_mean"][0, 2, 8] < plain["score_mean"][0, 2, 8] / 2


@pytest.mark.parametrize("recurrence", [False, True])
def test_conditions_and_groups_are_compared_over_the_plane(recurrence):
    (data, models), (noise, _) = planted("same", 12, 2), planted("same", 12, 0)
    data = {name: own.where(own["task"] == "b", noise[name]) for name, own in data.items()}
    people = pd.DataFrame({"age": np.arange(12) * 7 % 12}, list(data))
    settings = TESTED | {"by": "task", "between": "age", "recurrence": recurrence, "blocks": 4}
    result = clusterrsa.rsa(data, models, subjects=people, **settings)
    for name in ("p_condition_difference", "p_condition_difference_words"):
        assert (result[name][0, 0, EARLY, LATE] < 0.05).all()
    assert result["p_between"].dims == ("condition", "model", "other_time", "time")
    assert not (result["p_between"] < 0.05).any()
    assert any(
        region.apart for region in planes.regions(result.sel(condition="b"), result["model"].item())
    )
    assert "between about" in next(f.text for f in findings(result) if "difference" in f.text)


def test_a_long_epoch_is_averaged_into_at_most_64_times():
    data, _ = make_study(3, subjects=1, words=4, samples=300)
    times = clusterrsa.similarity(data, **PLANE)["time"].values
    np.testing.assert_allclose(times, 0.02 + 0.05 * np.arange(60))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": "plain"}, "noise would join the times"),
        ({"metric": np.corrcoef}, "your own metric cannot"),
        ({"min_duration": 0.1}, "does not apply to pairs of times"),
        ({"step": 0.01}, "300 times, and the limit is 200"),
        ({"step": 2}, "at least two times"),
        ({"equal_counts": 3, "repeats": 10_000}, "the limit is 100,000,000.*lower `repeats`"),
        ({"recurrence": True, "matrices": True}, "matrices does not apply with recurrence"),
        ({"recurrence": True, "comparator": "tau_a"}, "recurrence needs comparator"),
        ({"recurrence": True, "blocks": 3}, "at least 4 blocks"),
        ({"recurrence": True, "features": "time"}, "recurrence applies only with"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(*make_study(4, subjects=1, samples=300), **PLANE | settings)


def test_data_that_cannot_be_cross_validated_are_refused():
    data, models = make_study(5, subjects=2)
    with pytest.raises(InputError, match="needs single trials, but the data are averages"):
        clusterrsa.rsa(clusterrsa.average(data), models, **PLANE)
    once = {"s": slow.make_trials(np.random.default_rng(0), [1] * 30)}
    with pytest.raises(InputError, match="only 0 words occur in both"):
        clusterrsa.rsa(once, None, **PLANE)


STUDY = """
eeg.files = "sub-{subject}-epo.fif"
models.m.path = "m.txt"
models.other.path = "other.txt"

[analyses.code]
kind = "rsa"
features = "time_by_time"
comparator = "corr_cov"
mixture = true
step = 0.1
permutations = 399
bootstrap = 0
controls = false

[analyses.geometry]
kind = "rsa"
features = "time_by_time"
recurrence = true
step = 0.1
permutations = 599
bootstrap = 50
"""


def test_a_study_file_gives_the_same_planes_in_shards_and_reports_them(tmp_path):
    data, models = planted("same", subjects=6)
    models["other"] = models["m"].set_axis(WORDS[::-1])
    folder = write_study(tmp_path, data, models, STUDY)
    (folder / "fine.toml").write_text("shard_seconds = 0.001")
    options = "--out", folder / "fine", "--site", folder / "fine.toml", "--workers", 1
    assert run(folder).status == 0
    outcome = command("run", folder / "study.toml", *options)
    assert outcome.status == 0, outcome.err
    whole, sharded = (clusterrsa.open_results(folder / out) for out in ("out", "fine"))
    for name in ("code", "geometry"):
        # Where the mixture is all but one model, rounding shows in the tests of their difference.
        names = [key for key in whole[name].data_vars if not key.startswith("p_difference")]
        xr.testing.assert_allclose(sharded[name].ds[names], whole[name].ds[names], atol=1e-5)
    (page,) = (folder / "fine").rglob("*.html")
    assert "returns at about" in page.read_text()
    assert "Time by time." in page.read_text()
