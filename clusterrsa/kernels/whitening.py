"""Whitening: weighting channels and samples so that noise is equal and independent among them.

It is estimated from rows of signal alone, such as trials. Noise dwarfs the responses in those.
"""

import numpy as np

# Added to every eigenvalue of a covariance, as a share of a typical one. Directions that hold
# nothing, after an average reference, an interpolation or ICA, are then not blown up.
_CHANNEL_FLOOR, _SAMPLE_FLOOR = 0.35, 0.01
# Faster changes than this hold next to nothing that is locked to a word.
_HIGHEST_HZ = 45.0
_BANDS_PER_OCTAVE = 2.5
_VALUES_FOR_EACH_COSINE = 100
# Frequencies with less than this share of the usual power have been filtered away.
_STOP_BAND, _USUAL_UP_TO_HZ = 0.01, 20.0
# Responses are expected to be as strong at every frequency up to the knee, and to fall beyond it
# with this share of the noise's exponent, up to the steepest.
_KNEE_HZ, _SHARE_OF_SLOPE, _STEEPEST = 3.0, 0.65, 1.5


def channel_covariance(signal: np.ndarray) -> np.ndarray:
    """The covariance (channel, channel) of a centred signal (channel, time, row)."""
    values = signal.reshape(len(signal), -1)
    return (values @ values.T).astype(float) / values.shape[1]


def channel_whitener(covariance: np.ndarray) -> np.ndarray:
    """The symmetric matrices (..., channel, channel) that whiten these covariances."""
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    largest = eigenvalues[..., -1:]
    # The largest is left out of the typical one, since blinks or one bad channel can make it huge.
    typical = eigenvalues[..., :-1].sum(-1, keepdims=True) / max(1, covariance.shape[-1] - 1)
    floor = np.maximum(_CHANNEL_FLOOR * typical, 1e-6 * largest)
    return _inverse_root(eigenvalues + np.where(largest > 0, floor, 1), eigenvectors)


def cosine_amplitudes(signal: np.ndarray, rate: float) -> np.ndarray:
    """A signal (channel, time, row) as sums of slow cosines: (channel, cosine, row)."""
    return _cosines(signal.shape[1], rate) @ signal


class WaveformWhitener:
    """Whitens channels and samples together, and weights frequencies as responses have them.

    It works on `cosine_amplitudes`. The channels are whitened band by band, since alpha waves,
    blinks and muscle each have their frequencies and their maps. Then the cosines are made
    independent of each other. Whitening alone would give most of the weight to fast changes, which
    are mostly noise. So they are turned down again, gently enough that slow and fast responses
    both gain.

    Parameters
    ----------
    amplitudes
        (channel, cosine, row): those of centred rows with equal noise.
    rate
        Samples per second.
    emphasis
        (time): how much each sample of the waveform is to count.

    Attributes
    ----------
    power
        That of the noisiest cosine, before whitening.
    """

    def __init__(self, amplitudes: np.ndarray, rate: float, emphasis: np.ndarray) -> None:
        channels, count, rows = amplitudes.shape
        hertz = np.arange(count) * rate / 2 / len(emphasis)
        by_cosine = amplitudes.swapaxes(0, 1)
        covariances = (by_cosine @ by_cosine.mT).astype(float) / rows
        power = np.einsum("fcc->f", covariances) / channels
        kept = power >= _STOP_BAND * np.median(power[hertz <= _USUAL_UP_TO_HZ])
        power = np.maximum(power, 1e-12 * power.max() or 1)
        self.power = power.max()
        self._channels = _band_whiteners(covariances, power, kept, rows)

        step = max(1, channels * rows // (_VALUES_FOR_EACH_COSINE * count))
        some = np.ascontiguousarray(by_cosine[:, :, ::step])
        white = (self._channels @ some).reshape(count, -1)[kept]
        eigenvalues, eigenvectors = np.linalg.eigh((white @ white.T).astype(float) / white.shape[1])
        mixing = _inverse_root(
            eigenvalues + (_SAMPLE_FLOOR * eigenvalues.mean() or 1), eigenvectors
        )
        mixing *= _expected_amplitudes(hertz[kept], power[kept])[:, None]
        cosines = _cosines(len(emphasis), rate)[kept]
        self._mixing = np.zeros((kept.sum(), count), np.float32)
        self._mixing[:, kept] = (cosines * emphasis) @ cosines.T @ mixing

    def __call__(self, amplitudes: np.ndarray) -> np.ndarray:
        """Whiten amplitudes (channel, cosine, row). Cosines that were filtered away are dropped."""
        return self._mixing @ (self._channels @ amplitudes.swapaxes(0, 1)).swapaxes(0, 1)


def _band_whiteners(
    covariances: np.ndarray, power: np.ndarray, kept: np.ndarray, rows: int
) -> np.ndarray:
    """(cosine, channel, channel). The cosines of a band differ only in their power."""
    channels = covariances.shape[1]
    shapes = covariances / power[:, None, None]
    bands = np.floor(_BANDS_PER_OCTAVE * np.log2(np.arange(len(power)) + 0.5))
    _, firsts, band, sizes = np.unique(bands, True, True, True)
    pooled = np.add.reduceat(shapes, firsts) / sizes[:, None, None]
    # The fewer a band's rows, the more it takes after all bands together.
    shrinkage = (2 * channels / (2 * channels + rows * sizes))[:, None, None]
    whiteners = channel_whitener((1 - shrinkage) * pooled + shrinkage * shapes[kept].mean(0))
    return whiteners[band] * (power**-0.5).astype(np.float32)[:, None, None]


def _inverse_root(eigenvalues: np.ndarray, eigenvectors: np.ndarray) -> np.ndarray:
    scaled = eigenvectors / np.sqrt(eigenvalues)[..., None, :]
    return (scaled @ eigenvectors.mT).astype(np.float32)


def _cosines(samples: int, rate: float) -> np.ndarray:
    """The slowest rows (cosine, time) of the orthonormal discrete cosine transform."""
    count = min(samples, 1 + int(2 * _HIGHEST_HZ * samples / rate))
    cosines = np.cos(np.pi * np.outer(np.arange(count), np.arange(samples) + 0.5) / samples)
    return (cosines / np.linalg.norm(cosines, axis=1, keepdims=True)).astype(np.float32)


def _expected_amplitudes(hertz: np.ndarray, power: np.ndarray) -> np.ndarray:
    """(1 + (f / knee)²) ^ (-exponent / 4), with an exponent below that of the noise's power.

    Under white noise the exponent is 0, so that whitening leaves such a signal as it is.
    """
    falloff = np.sqrt(1 + (hertz / _KNEE_HZ) ** 2)
    # The constant term holds the baseline's error, and so tells nothing of the spectrum.
    usual = np.flatnonzero((hertz > 0) & (hertz <= _USUAL_UP_TO_HZ))
    if len(usual) < 2:
        return falloff ** (-_STEEPEST / 2)
    slowest, fastest = usual[0], usual[-1]
    exponent = np.log(power[slowest] / power[usual].min()) / np.log(
        falloff[fastest] / falloff[slowest]
    )
    return falloff ** (-min(_SHARE_OF_SLOPE * exponent, _STEEPEST) / 2)
