import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa import InputError

CHANNELS, RATE = ["Fz", "Cz", "Pz", "Oz"], 100
TIMES = np.arange(-30, 91) / RATE
WORDS = [f"w{number}" for number in range(12)]


def as_trials(eeg, times=TIMES, **coords):
    words = np.resize(np.array(WORDS, object), len(eeg))
    labels = {"word": ("trial", words), "channel": CHANNELS, "time": times, **coords}
    return xr.DataArray(eeg, labels, ("trial", "channel", "time"))


def noise(seed=0, trials=24):
    return np.random.default_rng(seed).normal(size=(trials, len(CHANNELS), len(TIMES)))


def test_power_finds_an_induced_effect_that_voltage_misses():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(len(WORDS), 4))
    strength = np.exp(np.resize(vectors, (96, 4)))[:, :, None]
    subjects = []
    for seed in range(8):
        phases = rng.uniform(0, 2 * np.pi, (96, 4, 1))
        subjects.append(as_trials(noise(seed, 96) + strength * np.cos(20 * np.pi * TIMES + phases)))
    options = {"permutations": 199, "bootstrap": 0}
    power = clusterrsa.rsa(subjects, (WORDS, vectors), band=[8, 12], **options)
    voltage = clusterrsa.rsa(subjects, (WORDS, vectors), **options)
    assert max(power["p_group"].item(), power["p_words"].item()) < 0.02
    assert max(voltage["p_group"].item(), voltage["p_words"].item()) > 0.05


def test_a_steady_wave_in_epochs_has_its_power_in_decibels_whatever_the_offset():
    wave = 3e4 + 10 * np.cos(20 * np.pi * TIMES) + np.zeros((24, 4, 1))
    result = clusterrsa.erp([as_trials(wave)] * 2, band=[8, 12], window=[0.1, 0.5])
    np.testing.assert_allclose(result["erp"], 20, atol=0.2)
    assert result["erp"].attrs["units"] == "dB"


@pytest.mark.parametrize("baseline", ["", "baseline = [-0.3, 0]"])
def test_power_of_a_recording_equals_mnes_up_to_the_edges_of_the_epochs(tmp_path, baseline):
    volts = np.random.default_rng(0).normal(0, 1e-5, (4, 60 * RATE))
    raw = mne.io.RawArray(volts, mne.create_info(CHANNELS, RATE, "eeg"), verbose="error")
    samples = 1000 + 77 * np.arange(48)
    raw.save(tmp_path / "sub-1_raw.fif", verbose="error")
    pd.DataFrame({"onset": samples / RATE, "word": WORDS * 4}).to_csv(
        tmp_path / "events.csv", index=False
    )
    (tmp_path / "study.toml").write_text(
        '[eeg]\nfiles = "sub-{subject}_raw.fif"\n[events]\ntable = "events.csv"\n'
        f"[preprocess]\nepoch = [-0.3, 0.9]\n{baseline}\n"
        '[analyses.alpha]\nkind = "erp"\nband = [8, 12]\n'
    )
    clusterrsa.run(tmp_path / "study.toml", tmp_path / "out", workers=1, report=False)
    envelope = raw.filter(8, 12, verbose="error").apply_hilbert(envelope=True).get_data() * 1e6
    expected = 20 * np.log10(envelope[:, samples[:, None] + np.arange(-30, 91)]).mean(1)
    if baseline:
        expected -= expected[:, :31].mean(1, keepdims=True)
    result = clusterrsa.open_results(tmp_path / "out")["alpha"]
    np.testing.assert_allclose(result["erp"].squeeze(), expected, atol=0.02)
    assert clusterrsa.open_trials(tmp_path / "out", "1")["channel_unit"].values[0] == "µV"


@pytest.mark.parametrize(
    ("band", "message"),
    [
        ([30, 50], "Nyquist frequency of 50 Hz"),
        ([1, 4], "too low for epochs of 1.2 s"),
        ([12, 8], "a lower and a higher frequency"),
        ([[8, 12], [8, 12]], "listed twice"),
        ("alpha", "a lower and a higher frequency"),
        ([0, 8], "a lower and a higher frequency"),
    ],
)
def test_a_band_that_cannot_be_measured_is_refused(band, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.erp(as_trials(noise()), band=band)


def test_averages_have_no_band_power():
    averages = as_trials(noise(trials=12)).swap_dims(trial="word")
    with pytest.raises(InputError, match="band needs single trials"):
        clusterrsa.rsa(averages, {"property": "length"}, band=[8, 12])


def test_sensor_types_are_put_on_one_scale_only_where_they_are_mixed():
    types = {"channel_type": ("channel", ["mag", "mag", "grad", "grad"])}
    plain, gains = noise(), np.array([200, 200, 5, 5])[:, None]
    mixed = clusterrsa.erp(as_trials(plain * gains, **types))["erp"].squeeze()
    np.testing.assert_allclose(mixed, plain.mean(0), rtol=0.06)
    assert mixed.attrs["units"] == "noise SD"
    alone = clusterrsa.erp(as_trials(plain * gains, **types), channels=["Fz"])["erp"].squeeze()
    np.testing.assert_allclose(alone, 200 * plain.mean(0)[0], atol=1e-3)
    assert alone.attrs["units"] == "fT"
    with pytest.raises(InputError, match="no noise before the word"):
        clusterrsa.erp(as_trials(plain, TIMES + 1, **types))


def test_the_power_of_an_epochs_tfr_is_averaged_over_the_band():
    table = pd.DataFrame({"word": WORDS * 2, "onset": 2.0 * np.arange(24)[::-1]})
    table["half"] = np.repeat(["first", "second"], 12)
    info = mne.create_info(CHANNELS, RATE, "eeg")
    info["bads"] = ["Cz"]
    power = np.random.default_rng(0).exponential(1e-12, (24, 4, 4, len(TIMES)))
    tfr = mne.time_frequency.EpochsTFRArray(info, power, TIMES, np.array([6.0, 8, 12, 20]))
    tfr.metadata = table
    whole = clusterrsa.erp(tfr, band=[8, 12], by="half", permutations=0)
    assert "the given power from 8 to 12 Hz" in whole.attrs["methods"]
    result = whole["erp"]
    expected = 10 * np.log10(1e12 * power[:12, [0, 2, 3], 1:3].mean(2)).mean(0)
    np.testing.assert_allclose(result.sel(condition="first"), expected, atol=1e-4)
    assert result.attrs["units"] == "dB"
    with pytest.raises(InputError, match="no frequency from 30 to 40 Hz"):
        clusterrsa.erp(tfr, band=[30, 40])
    with pytest.raises(InputError, match="no baseline applied"):
        clusterrsa.erp(tfr.apply_baseline((None, 0), verbose="error"))


def test_several_bands_are_one_corrected_family_and_each_has_its_report(tmp_path):
    info, table = mne.create_info(CHANNELS, RATE, "eeg"), pd.DataFrame({"word": WORDS * 2})
    table["size"] = np.tile(np.arange(12.0), 2)
    for seed in range(8):
        phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, (24, 4, 1))
        alpha = np.exp(table["size"].values / 6)[:, None, None] * np.cos(
            20 * np.pi * TIMES + phases
        )
        volts = 1e-6 * (noise(seed) + 0.3 * alpha * np.hanning(len(TIMES)))
        epochs = mne.EpochsArray(volts, info, tmin=TIMES[0], metadata=table, verbose="error")
        epochs.save(tmp_path / f"sub-{seed}-epo.fif", verbose="error")
    common = 'kind = "regression"\nchannels = "Pz"\npermutations = 299\nbootstrap = 0\n'
    (tmp_path / "study.toml").write_text(
        'eeg.files = "sub-{subject}-epo.fif"\nmodels.size.property = "size"\n'
        f"[analyses.both]\n{common}band = [[8, 12], [30, 40]]\n"
        f"[analyses.alpha]\n{common}band = [8, 12]\n"
    )
    clusterrsa.run(tmp_path / "study.toml", tmp_path / "out", workers=1, report=False)
    both, alone = (clusterrsa.open_results(tmp_path / "out")[name] for name in ("both", "alpha"))
    assert both["coefficient"].dims == ("subject", "band", "model", "channel", "time")
    for name, factor in (("p_group", 2), ("p_words", 2), ("p_group_uncorrected", 1)):
        expected = np.minimum(factor * alone[name].values, 1)
        np.testing.assert_allclose(both[name].sel(band="8-12Hz"), expected)
    assert set(both["interval_band"].values) == {"8-12Hz"}
    report = clusterrsa.write_report(tmp_path / "out")
    assert not report.problems and "at 30 to 40 Hz" in report.path.read_text().replace("\xa0", " ")
    assert "no evidence" in report.findings["both@30-40Hz"][0]
    assert "no evidence" not in report.findings["both@8-12Hz"][0]
