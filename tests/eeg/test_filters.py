from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from clusterrsa.eeg.filters import Resampler, band_pass
from clusterrsa.eeg.settings import Filter
from clusterrsa.eeg.timing import resampled


def gain(hz, rate, highpass=None, lowpass=None):
    wave = np.sin(2 * np.pi * hz * np.arange(int(rate * max(40 / hz, 100))) / rate)
    filtered = wave[:, None].astype(np.float32)
    band_pass(filtered, rate, highpass, lowpass)
    middle = slice(len(wave) // 4, -len(wave) // 4)
    return filtered[middle, 0] @ wave[middle] / (wave[middle] @ wave[middle])


@pytest.mark.parametrize("slope", [12, 24, 36, 48])
def test_gain_is_half_at_the_cutoff_and_falls_at_the_stated_slope(slope):
    high, low = Filter(hz=0.1, db_per_octave=slope), Filter(hz=20, db_per_octave=slope)
    assert gain(0.1, 250, highpass=high) == pytest.approx(0.5, abs=1e-3)
    assert gain(20, 250, lowpass=low) == pytest.approx(0.5, abs=1e-3)
    # Butterworth's 1 / gain - 1 is a pure power of the frequency.
    octaves = [1 / gain(hz, 5000, lowpass=low) - 1 for hz in (25, 50)]
    assert 20 * np.log10(octaves[1] / octaves[0]) == pytest.approx(slope, abs=0.3)
    octaves = [1 / gain(hz, 250, highpass=high) - 1 for hz in (0.08, 0.04)]
    assert 20 * np.log10(octaves[1] / octaves[0]) == pytest.approx(slope, abs=0.3)


@given(st.integers(1, 300), st.integers(1, 5), st.sampled_from([12, 36, 48]), st.booleans())
def test_filters_equal_scipy_at_any_length(length, channels, slope, high):
    values = np.random.default_rng(length).normal(50, 10, (length, channels)).astype(np.float32)
    band, order = Filter(hz=5, db_per_octave=slope), slope // 12
    sections = signal.butter(order, 5, "high" if high else "low", fs=100, output="sos")
    expected = signal.sosfiltfilt(sections, values, 0, padlen=min(3 * order + 3, length - 1))
    band_pass(values, 100, *((band, None) if high else (None, band)))
    np.testing.assert_allclose(values, expected, atol=1e-3)


def resample(values, ratio):
    new = np.empty((len(resampled(range(len(values)), ratio)), values.shape[1]), np.float32)
    Resampler(ratio).apply(values.astype(np.float32), 0, new, 0)
    return new


@pytest.mark.parametrize("ratio", ["1/2", "1/8", "125/256", "2/5", "3/2"])
def test_resampling_equals_scipy_and_keeps_an_offset_flat(ratio):
    ratio, values = Fraction(ratio), np.random.default_rng(0).normal(size=(3000, 3))
    new = resample(values, ratio)
    expected = signal.resample_poly(values, ratio.numerator, ratio.denominator, padtype="edge")
    np.testing.assert_allclose(new, expected[: len(new)], atol=5e-3)
    assert np.ptp(resample(np.full((3000, 1), 30_000.0), ratio)) < 0.05
