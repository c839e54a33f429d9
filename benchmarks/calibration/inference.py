"""False findings, power and coverage of the tests that all kinds share, in small studies.

    python -m benchmarks.calibration.inference [STUDIES] [DESIGN...]

For an interval, a miss counts as a rejection.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter1d

import clusterrsa
from benchmarks.harness import Rate, show
from clusterrsa.analyses.inference import GroupTesting
from clusterrsa.labelled.between import Between
from clusterrsa.labelled.group import GroupTests

PERMUTATIONS = 199
QUICK = {"permutations": PERMUTATIONS, "bootstrap": 0, "noise_ceiling": False, "matrices": False}
QUICK |= {"subject_permutations": False, "controls": False, "workers": 1}
TIMES = np.arange(-0.2, 1, 0.02)
WORDS = np.array([f"w{number:02}" for number in range(40)], object)
CHANNELS = ["Cz", "Pz", "Fz", "C3"]
POWER = "power: "
Outcomes = Iterator[tuple[str, bool]]


def passes(*p_values: xr.DataArray) -> bool:
    """Whether some point is significant in all the tests."""
    return bool(np.all([p.values < 0.05 for p in p_values], 0).any())


def misses(interval: xr.DataArray | list, truth: float) -> bool:
    lower, upper = np.ravel(interval)
    return not lower - 1e-9 <= truth <= upper + 1e-9


def courses(values: np.ndarray) -> xr.DataArray:
    labels = {"subject": np.arange(len(values)).astype(object), "model": ["m"], "time": TIMES}
    return xr.DataArray(values[:, None], labels, ("subject", "model", "time"))


def smooth_noise(rng: np.random.Generator, subjects: int) -> np.ndarray:
    noise = gaussian_filter1d(rng.normal(size=(subjects, len(TIMES))), 2, mode="wrap")
    return noise * np.sqrt(4 * np.sqrt(np.pi))


def few_subjects(rng: np.random.Generator) -> Outcomes:
    """Time courses with no effect, or one of 4 standard deviations from 300 to 500 ms."""
    for subjects in (5, 6, 7):
        noise, effect = smooth_noise(rng, subjects), 4 * (np.abs(TIMES - 0.4) < 0.101)
        tests = GroupTesting(bootstrap=0).tests(0, True, (), np.empty((0, 3)), subjects=subjects)
        for prefix, values in ("", noise), (POWER, noise + effect):
            p = tests.across_subjects(courses(values)).corrected()
            yield f"{prefix}p_group, {subjects} subjects", bool((p < 0.05).any())


def intervals(rng: np.random.Generator) -> Outcomes:
    """A bump at 400 ms whose size varies between subjects, 2 or 5 times the noise."""
    bump = np.exp(-(((TIMES - 0.4) / 0.1) ** 2) / 2)
    for subjects, height in (6, 2), (6, 5), (20, 2):
        sizes = height * rng.lognormal(-0.08, 0.4, (subjects, 1))
        score = courses(sizes * bump + smooth_noise(rng, subjects))
        result = GroupTests(bootstrap=2000).summary(score)
        design = f"{subjects} subjects, height {height}"
        at_peak = result["score_interval"].sel(time=0.4, method="nearest")
        yield f"score_interval, {design}", misses(at_peak, height)
        yield f"peak_time_interval, {design}", misses(result["peak_time_interval"], 0.4)
        rise = 0.4 - 0.1 * np.sqrt(2 * np.log(2))
        yield f"rise_time_interval, {design}", misses(result["rise_time_interval"], rise)


def sweep(rng: np.random.Generator) -> Outcomes:
    """Twelve equally good layers, of which neighbours correlate at 0.8."""
    steps = np.arange(12)
    mixing = np.linalg.cholesky(0.8 ** np.abs(steps[:, None] - steps))
    labels = np.array([f"net:{step}" for step in steps], object)
    tests = GroupTests("none", permutations=PERMUTATIONS, bootstrap=0)
    for subjects in (6, 20):
        values = rng.normal(size=(subjects, 12)) @ mixing.T
        score = xr.DataArray(values, {"model": labels}, ("subject", "model"))
        result = tests.summary(score)
        yield f"p_group, any layer, {subjects} subjects", passes(result["p_group"])
        best = [result["sweep_lower"].item(), result["sweep_upper"].item()]
        yield f"best layer's interval, {subjects} subjects", misses(best, 0)
        ruled_out = "net:5" not in result["sweep_candidates"].item().split(", ")
        yield f"a best layer is ruled out, {subjects} subjects", ruled_out
    planted = tests.across_subjects(score + 0.8 * np.exp(-(((steps - 6) / 3) ** 2)))
    yield f"{POWER}p_group, any layer, 20 subjects", bool((planted.corrected() < 0.05).any())


def people(rng: np.random.Generator) -> Outcomes:
    """Time courses of subjects whose scores differ only in spread, or also by 2 deviations."""
    tests = GroupTests("cluster", 2, permutations=PERMUTATIONS, seed=int(rng.integers(1e9)))

    def differ(values: np.ndarray, by: pd.Series, *covariates: np.ndarray) -> bool:
        between = Between(by, pd.DataFrame(np.reshape(covariates, (-1, len(by))).T))
        tallies = between.tallies(courses(values), tests, range(PERMUTATIONS))
        return bool((between.verdict(tallies, courses(values), tests).corrected() < 0.05).any())

    small = np.arange(24) < 6
    groups = pd.Series(pd.Categorical(np.where(small, "a", "b")))
    noise, age = smooth_noise(rng, 24), rng.lognormal(0, 0.5, 24)
    yield "p_between, 6 against 18", differ(noise, groups)
    yield (
        "p_between, 6 with three times the spread",
        differ(noise * (1 + 2 * small[:, None]), groups),
    )
    three = pd.Series(pd.Categorical(np.repeat(["a", "b", "c"], [6, 8, 10])))
    yield "p_between, three such groups", differ(noise * (1 + 2 * small[:, None]), three)
    yield (
        "p_between, a number that the spread follows",
        differ(noise * age[:, None], pd.Series(age)),
    )
    older = age + small
    yield "p_between, a covariate's effect", differ(noise + older[:, None], groups, older)
    effect = 2 * np.outer(small, np.abs(TIMES - 0.4) < 0.101)
    yield f"{POWER}p_between, 6 against 18", differ(noise + effect, groups)


def trials(
    rng: np.random.Generator, responses: np.ndarray, repeats: list[int], noise: float = 1
) -> xr.DataArray:
    """One subject's trials of the responses (condition, word, channel, time), in random order."""
    count = responses.shape[1]
    condition = np.repeat(np.arange(len(repeats)), np.multiply(repeats, count))
    order = rng.permutation(len(condition))
    condition, word = condition[order], order % count
    eeg = responses[condition, word] + noise * rng.normal(size=(len(word), *responses.shape[2:]))
    labels = {"word": ("trial", WORDS[word]), "task": ("trial", condition)}
    labels |= {"channel": CHANNELS, "time": np.arange(eeg.shape[2]) / 10}
    return xr.DataArray(eeg.astype(np.float32), labels, ("trial", "channel", "time"))


def evoked(rng: np.random.Generator, vectors: np.ndarray) -> np.ndarray:
    """Responses (word, channel, time) of unit size that follow the vectors."""
    return (vectors @ rng.normal(size=(vectors.shape[1], 20))).reshape(-1, 4, 5) / 2


def two_models(rng: np.random.Generator, errors: tuple[float, float]) -> Outcomes:
    truth = rng.normal(size=(40, 4))
    models = {
        name: (list(WORDS), truth + error * rng.normal(size=truth.shape))
        for name, error in zip("ab", errors, strict=True)
    }
    data = [trials(rng, evoked(rng, truth)[None], [1]) for _ in range(10)]
    prefix = "" if errors[0] == errors[1] else POWER
    for features in ("waveform", "time"):
        result = clusterrsa.rsa(data, models, features=features, **QUICK | {"permutations": 1})
        both = passes(result["p_difference"], result["p_difference_words"])
        yield f"{prefix}A beats B, {features}", both
        if not prefix:
            yield f"(p_difference alone), {features}", passes(result["p_difference"])


def conditions(rng: np.random.Generator, gain: float, shared: float = 0) -> Outcomes:
    """Each word comes 3 times in one condition and 12 times in the other.

    Or it comes 6 times in both, with `shared` responses in each that are unrelated to the model.
    """
    vectors = rng.normal(size=(24, 4))
    gains = np.array([gain, 1])[:, None, None, None]
    repeats = [6, 6] if shared else [3, 12]
    arbitrary = shared * rng.normal(size=(2, 24, 4, 5))
    data = [trials(rng, gains * evoked(rng, vectors) + arbitrary, repeats, 2) for _ in range(8)]
    settings = QUICK | {"permutations": 1}
    result = clusterrsa.rsa(data, {"m": (list(WORDS[:24]), vectors)}, by="task", **settings)
    p, over_words = result["p_condition_difference"], result["p_condition_difference_words"]
    yield f"{POWER * (gain != 1)}conditions differ", passes(p, over_words)
    if gain == 1:
        yield "(p_condition_difference alone)", passes(p)


def noisy_group(rng: np.random.Generator, gain: float) -> Outcomes:
    """The second group of 6 has 1.5 times the noise, or 1.1 times and a weaker response."""
    vectors, data = rng.normal(size=(16, 4)), []
    for group in np.repeat([0, 1], 6):
        noise = 2 * rng.lognormal(0, 0.1) * (1.5 if gain == 1 else 1.1) ** group
        own = trials(rng, gain**group * evoked(rng, vectors)[None], [4], noise)
        data.append(own.assign_coords(group=own["task"] + group))
    result = clusterrsa.rsa(data, {"m": (list(WORDS[:16]), vectors)}, between="group", **QUICK)
    firm = passes(result.get("p_between_beyond_noise", result["p_between"]))
    yield f"{POWER * (gain != 1)}groups' responses differ", firm
    if gain == 1:
        yield "(p_between alone)", passes(result["p_between"])


def recurring(rng: np.random.Generator, design: str, effect: float = 0) -> Outcomes:
    """160 pairs. Each prime and target has its own response, and its own mean similarity."""
    prime = np.repeat(np.arange(20), 8)
    target = np.arange(160)
    if design == "both":
        target = np.concatenate([rng.choice(40, 8, replace=False) for _ in range(20)])

    def crossed(*shape: int) -> np.ndarray:
        terms = rng.normal(size=(3, 160, *shape))
        return terms[0, prime] + terms[1, target] + terms[2]

    first, second = crossed(), crossed()
    eeg = crossed(4, 5) + effect * first[:, None, None]
    columns = {"prime": [f"p{k}" for k in prime], "word": [f"t{k}" for k in target]}
    labels = {
        name: ("trial", values) for name, values in (columns | {"a": first, "b": second}).items()
    }
    labels |= {"channel": CHANNELS, "time": np.arange(5) / 10}
    data = xr.DataArray(eeg, labels, ("trial", "channel", "time"))
    settings = {"permutations": PERMUTATIONS, "correction": "max", "workers": 1}
    settings["seed"] = int(rng.integers(1e9))
    result = clusterrsa.priming(data, ["a"], **settings)
    yield f"{POWER * bool(effect)}priming p_group", passes(result["p_group"])
    if not effect:
        data += (first + second)[:, None, None] / 2
        yield (
            "priming p_difference",
            passes(clusterrsa.priming(data, ["a", "b"], **settings)["p_difference"]),
        )


def spoken_pairs(rng: np.random.Generator, effect: float = 0) -> Outcomes:
    """120 targets follow their primes at once. Similar words are short; sound has a response."""
    rate, lags = 20, np.arange(-4, 17)
    lengths = rng.integers(3, 12, (120, 2))
    similarity = rng.normal(size=120) - lengths.sum(1) / 6
    onsets = (40 + 50 * np.arange(120)[:, None] + [0, 1] * lengths[:, :1]).ravel()
    eeg = 2 * gaussian_filter1d(rng.normal(size=(4, onsets[-1] + 60)), 1)
    for onset, length in zip(onsets, lengths.ravel(), strict=True):
        eeg[:2, onset + 2 : onset + 5] += [2, 5, 2]
        eeg[:2, onset + 3 : onset + 3 + length] -= 4
    for lag in (7, 8, 9):
        eeg[:2, onsets[1::2] + lag] += effect * (similarity - similarity.mean())
    words = np.array([f"w{number:03}" for number in range(240)], object)
    columns = {"word": words, "prime": np.where(np.arange(240) % 2, np.roll(words, 1), "")}
    columns |= {"onset": onsets / rate, "duration": lengths.ravel() / rate}
    labels = {key: ("trial", own) for key, own in (columns | {"x": similarity.repeat(2)}).items()}
    labels |= {"channel": CHANNELS, "time": lags / rate}
    epochs = eeg[:, onsets[:, None] + lags].swapaxes(0, 1)
    data = xr.DataArray(epochs, labels, ("trial", "channel", "time"))
    settings = {"permutations": PERMUTATIONS, "controls": False, "seed": int(rng.integers(1e9))}
    result = clusterrsa.priming(data, ["x"], **settings)
    yield f"{POWER * bool(effect)}priming p_group", passes(result["p_group"])
    if not effect:
        plain = clusterrsa.priming(data, ["x"], remove_shared=False, **settings)
        yield "(remove_shared = false)", passes(plain["p_group"])


NULLS: dict[str, Callable[[np.random.Generator], Outcomes]] = {
    "few subjects": few_subjects,
    "intervals": intervals,
    "sweep": sweep,
    "people": people,
    "equally good models": lambda rng: two_models(rng, (0.7, 0.7)),
    "unequal counts": lambda rng: conditions(rng, 1),
    "shared responses in each condition": lambda rng: conditions(rng, 1, shared=1),
    "unequal noise": lambda rng: noisy_group(rng, 1),
    "primes recur": lambda rng: recurring(rng, "primes"),
    "primes and targets recur": lambda rng: recurring(rng, "both"),
    "spoken pairs": spoken_pairs,
}
PLANTED: dict[str, Callable[[np.random.Generator], Outcomes]] = {
    "a better model": lambda rng: two_models(rng, (0.4, 1.2)),
    "half the response in one condition": lambda rng: conditions(rng, 0.5),
    "half the response in one group": lambda rng: noisy_group(rng, 0.5),
    "an effect where primes recur": lambda rng: recurring(rng, "primes", 0.3),
    "an effect where both recur": lambda rng: recurring(rng, "both", 0.3),
    "an effect in spoken pairs": lambda rng: spoken_pairs(rng, 0.3),
}


def rates(design: str, studies: int) -> Iterator[Rate]:
    """Tests in brackets are no finding by themselves."""
    if design in PLANTED:
        studies = max(1, studies // 10)
    rejected: Counter[str] = Counter()
    for seed in range(studies):
        rejected.update(dict((NULLS | PLANTED)[design](np.random.default_rng(seed))))
    for test, count in rejected.items():
        name, default = test.removeprefix(POWER), not test.startswith("(")
        yield Rate(name, design, studies, int(count), default, test.startswith(POWER))


def run(studies: int) -> Iterator[Rate]:
    for design in NULLS | PLANTED:
        yield from rates(design, studies)


if __name__ == "__main__":
    for chosen in sys.argv[2:] or NULLS | PLANTED:
        for rate in rates(chosen, int(sys.argv[1]) if sys.argv[1:] else 400):
            share = f"{rate.rejected / rate.studies:.1%}"
            show(rate.design, rate.test, "power" if rate.planted else "", share, rate.studies)
