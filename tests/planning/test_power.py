import mne
import numpy as np
import pandas as pd
import pytest

import clusterrsa
from clusterrsa import InputError
from clusterrsa.planning.analysis import set_up
from clusterrsa.planning.findings import findings
from clusterrsa.simulate.files import write_vectors
from clusterrsa.study.file import read_study
from tests.studies import command, run

WORDS = [f"w{number}" for number in range(14)]
MODEL = 'models.m.path = "m.txt"\n'
TABLE = 'events.table = "story.csv"\n'
MAIN = '[analyses.main]\nkind = "rsa"\n'
FEW = 'channels = ["Cz", "Pz", "Fz"]\n'


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    write_vectors(tmp_path / "m.txt", pd.DataFrame(rng.normal(size=(14, 3)), WORDS))
    story = pd.DataFrame({"onset": 1 + 1.5 * np.arange(70), "word": rng.permutation(WORDS * 5)})
    story.to_csv(tmp_path / "story.csv", index=False)
    return tmp_path


def study(folder, text):
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def setup_of(folder, text):
    return set_up(read_study(study(folder, text), needs_recordings=False), None, None)


def record(folder, subjects=2, effect=0):
    """Noise of 50 µV at channels of no standard name, with a blink after the tenth word."""
    rng, story = np.random.default_rng(1), pd.read_csv(folder / "story.csv")
    vectors = pd.read_csv(folder / "m.txt", sep=" ", header=None, index_col=0)
    for subject in range(subjects):
        signal = 50 * rng.normal(size=(3, 32 * 110))
        for onset, word in story.itertuples(index=False):
            signal[:, round(32 * onset) + 10 :][:, :8] += effect * vectors.loc[word].values[:, None]
        signal[0, round(32 * story["onset"][9]) + 5] = 5000
        raw = mne.io.RawArray(signal * 1e-6, mne.create_info(["E1", "E2", "E3"], 32, "eeg"))
        raw.save(folder / f"s{subject}_raw.fif")
    steps = "preprocess = { epoch = [-0.2, 1], reject = { microvolts = 3000 } }\n"
    return 'eeg.files = "s{subject}_raw.fif"\n' + TABLE + steps + MODEL


def test_a_study_without_eeg_gets_its_rates_however_it_is_sharded(folder):
    file = study(folder, TABLE + MODEL + MAIN + FEW)
    (folder / "site.toml").write_text("shard_seconds = 1e-9")
    options = ["--subjects", 4, 7, "--sizes", 0.01, 8, "--studies", 2, "--workers", 1]
    outcome = command("power", file, *options, "--site", folder / "site.toml")
    assert outcome.status == 0 and "14 computed" in outcome.err, outcome.err
    assert "noise is simulated" in outcome.out and "100% (34-100)" in outcome.out
    assert (folder / "study-power/power.png").stat().st_size > 10_000
    table = pd.read_csv(folder / "study-power/power.csv")
    # No test across four subjects reaches 0.05.
    sure = (table["size"] == 8) & (table["subjects"] == 7)
    assert (table["rate"][sure] == 1).all() and table["findings"][~sure].sum() <= 1
    assert " 0 computed" in command("power", file, *options).err
    direct = clusterrsa.power(file, subjects=[4, 7], sizes=8, studies=2, workers=1).table
    pd.testing.assert_frame_equal(direct, table[table["size"] != 0.01].reset_index(drop=True))


def test_the_first_subjects_are_judged_as_a_study_of_their_own(folder):
    setup = setup_of(folder, TABLE + MODEL + MAIN + FEW)
    seen = set()
    for seed, size in enumerate([0.5, 1.5, 4]):
        trials = setup.listening.study("spread", size, 8, seed)
        found, _ = findings(trials, setup.vectors, [6, 8], setup.settings)
        for count, verdict in zip([6, 8], found, strict=True):
            result = clusterrsa.rsa(trials[:count], setup.vectors, permutations=199, bootstrap=0)
            assert verdict == (max(result["p_group"], result["p_words"]) < 0.05).item()
            seen.add(verdict)
    assert seen == {False, True}


def test_own_eeg_is_the_noise_and_its_effect_is_detached(folder):
    setup = setup_of(folder, record(folder, effect=60) + MAIN)
    assert 50 < setup.inputs.noise < 65 and len(setup.listening.recordings) == 2
    assert max(np.abs(noise).max() for noise in setup.listening.recordings) < 1000
    assert np.flatnonzero(setup.listening.events["is_trial"] == 0).tolist() == [9]
    as_recorded = clusterrsa.open_results(folder / "out") if run(folder).status == 0 else None
    _, score = findings(
        setup.listening.study("spread", 0, 6, 0), setup.vectors, [6], setup.settings
    )
    assert as_recorded["main"]["score_mean"].item() > 0.3 and abs(score) < 0.1
    with pytest.raises(InputError, match="holds a study's results"):
        clusterrsa.power(folder / "study.toml", folder / "out")


def test_epochs_serve_as_noise_too(folder):
    words = pd.read_csv(folder / "story.csv")[["word"]]
    signal = np.random.default_rng(0).normal(size=(70, 5, 33)) * 20e-6
    info = mne.create_info(["Cz", "Pz", "Fz", "C3", "Oz"], 32, "eeg")
    mne.EpochsArray(signal, info, metadata=words).save(folder / "a-epo.fif")
    setup = setup_of(folder, 'eeg.files = "a-epo.fif"\n' + MODEL + MAIN + 'features = "time"')
    assert setup.inputs.noise == pytest.approx(20, rel=0.1)
    assert "2 s apart" in " ".join(setup.notes)
    trials = setup.listening.study("n400", 60, 9, 0)
    assert findings(trials, setup.vectors, [9], setup.settings)[0] == [True]


def test_the_studys_choice_of_words_and_model_is_simulated(folder):
    story = pd.read_csv(folder / "story.csv")
    story["word"] = story["word"].where(story.index % 9 > 0, story["word"].str.upper())
    story.assign(rank=story["word"].str[1:]).to_csv(folder / "story.csv", index=False, sep=";")
    text = TABLE + 'words.top = 12\nmodels.r.property = "rank"\n' + MODEL + MAIN + FEW
    setup = setup_of(folder, text + 'exclude = ["W1"]\nmodels = ["r"]\ncovariates = ["m"]')
    assert "'r'" in setup.notes[0] and "leaves out 'covariates'" in setup.notes[-1]
    trials = setup.listening.study("spread", 30, 2, 0)
    result = clusterrsa.analyse(data=trials, models=setup.vectors, **setup.settings)
    assert set(result["word"].values) == set(WORDS) - {"w1", "w8", "w9"}
    assert result["score_mean"].item() > 0.7


@pytest.mark.parametrize("kind", ["trial_rsa", "encoding", "regression", "trf"])
def test_every_kind_that_scores_words_is_simulated(folder, kind):
    words = [f"w{number}" for number in range(60)]
    numbers = np.random.default_rng(0).normal(size=60)
    story = pd.DataFrame({"onset": 1 + 1.5 * np.arange(180), "word": words * 3})
    story.assign(x=np.tile(numbers, 3)).to_csv(folder / "story.csv", index=False)
    text = TABLE + 'models.x.property = "x"\n' + MAIN.replace("rsa", kind) + FEW
    setup = setup_of(folder, text)
    assert setup.settings["kind"] == kind
    for scenario, expected in ("n400", True), ("own", False):
        trials = setup.listening.study(scenario, 8, 7, 0)
        assert findings(trials, setup.vectors, [7], setup.settings)[0] == [expected]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MODEL + MAIN, {}, "must come from a table"),
        (TABLE + MAIN, {}, "no such model"),
        (TABLE + MODEL + MAIN.replace("rsa", "regression"), {}, "one number"),
        (TABLE + MODEL + MAIN, {"model": "n"}, "no model 'n'"),
        (TABLE + MODEL + MAIN, {"analysis": "mian"}, "Did you mean 'main'"),
        (TABLE + MODEL + MAIN, {"studies": 0}, "studies"),
        (TABLE + MODEL + MAIN + "window = [0, 5]", {}, "outside the epoch"),
    ],
)
def test_mistakes_are_explained_at_once(folder, text, options, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.power(study(folder, text), **options)
