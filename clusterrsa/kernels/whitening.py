"""Whitening: weighting channels and samples so that noise is equal and independent among them.

It is estimated from rows of signal alone, such as trials. Noise dwarfs the responses in those.
"""

import numpy as np

# Added to every eigenvalue of a covariance, as a share of a typical one. Directions that hold
# nothing, after an average reference, an interpolation or ICA, are then not blown up.
_CHANNEL_FLOOR, _SAMPLE_FLOOR = 0.35, 0.01
# Faster changes than this hold next to nothing that is locked to a word.
_HIGHEST_HZ = 60.0
# Frequencies with less than this share of the usual power have been filtered away.
_STOP_BAND, _USUAL_UP_TO_HZ = 0.01, 20.0
# Responses are expected to be as strong at every frequency up to the knee, and to fall beyond it
# as the noise does, with at most this exponent.
_KNEE_HZ, _STEEPEST = 3.0, 1.5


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


class WaveformWhitener:
    """Whitens channels and samples together, and weights frequencies as responses have them.

    Epochs are written as sums of cosines. Each cosine's channels are whitened by their own
    covariance, since alpha waves, blinks and muscle each have their frequencies and their maps.
    Then the cosines are made independent of each other. Whitening alone would give fast changes,
    which are mostly noise, most of the weight. So they are turned down again, gently enough that
    slow and fast responses both gain.

    Parameters
    ----------
    signal
        (channel, time, row): centred rows with equal noise.
    rate
        Samples per second.
    emphasis
        (time): how much each sample is to count. Default: all alike.
    """

    def __init__(self, signal: np.ndarray, rate: float, emphasis: np.ndarray | None = None) -> None:
        samples = signal.shape[1]
        hertz = np.arange(samples) * rate / 2 / samples
        hertz = hertz[hertz <= _HIGHEST_HZ]
        cosines = _cosines(len(hertz), samples)
        amplitudes = (cosines @ signal).swapaxes(0, 1)
        covariances = (amplitudes @ amplitudes.mT).astype(float) / signal.shape[2]
        power = np.einsum("fcc->f", covariances) / len(signal)
        kept = power >= _STOP_BAND * np.median(power[hertz <= _USUAL_UP_TO_HZ])
        hertz, cosines = hertz[kept], cosines[kept]
        power = np.maximum(power[kept], 1e-12 * power.max() or 1)

        shapes = _steadied(covariances[kept] / power[:, None, None], signal.shape[2])
        self._cosines = cosines
        self._channels = channel_whitener(shapes * power[:, None, None])
        white = (self._channels @ amplitudes[kept]).reshape(len(hertz), -1)
        eigenvalues, eigenvectors = np.linalg.eigh((white @ white.T).astype(float) / white.shape[1])
        floor = _SAMPLE_FLOOR * eigenvalues.mean() or 1
        mixing = _inverse_root(eigenvalues + floor, eigenvectors)
        mixing *= _expected_amplitudes(hertz, power)[:, None]
        if emphasis is not None:
            mixing = (cosines * emphasis) @ cosines.T @ mixing
        self._mixing = mixing.astype(np.float32)

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        """The whitened signal (channel, cosine, row) of a signal (channel, time, row)."""
        amplitudes = (self._cosines @ signal).swapaxes(0, 1)
        return self._mixing @ (self._channels @ amplitudes).swapaxes(0, 1)


def _inverse_root(eigenvalues: np.ndarray, eigenvectors: np.ndarray) -> np.ndarray:
    scaled = eigenvectors / np.sqrt(eigenvalues)[..., None, :]
    return (scaled @ eigenvectors.mT).astype(np.float32)


def _cosines(count: int, samples: int) -> np.ndarray:
    """The slowest rows (cosine, time) of the orthonormal discrete cosine transform."""
    cosines = np.cos(np.pi * np.outer(np.arange(count), np.arange(samples) + 0.5) / samples)
    return (cosines / np.linalg.norm(cosines, axis=1, keepdims=True)).astype(np.float32)


def _steadied(shapes: np.ndarray, rows: int) -> np.ndarray:
    """Each frequency's covariance, shrunk toward that of all, the more the fewer its rows."""
    channels = shapes.shape[1]
    shrinkage = 2 * channels / (2 * channels + rows)
    return (1 - shrinkage) * shapes + shrinkage * shapes.mean(0)


def _expected_amplitudes(hertz: np.ndarray, power: np.ndarray) -> np.ndarray:
    """(1 + (f / knee)²) ^ (-exponent / 4), with the exponent by which the noise's power falls.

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
    return falloff ** (-min(exponent, _STEEPEST) / 2)
