"""The impairments of section IV-A, and one received example."""

import numpy as np

from models.core.arrays import IQ, Array, Rng
from models.papers.waveform import signals
from models.simulation.basics import amplitude, phasor, pick, unit, white

SNRS_DB = tuple(range(-20, 21, 5))
# What each test set has besides noise. Figures 4 to 6 add one impairment at a time to the fading.
CONDITIONS = {
    "all": ("fading", "frequency", "phase", "iq"),
    "noise-only": (),
    "fading": ("fading",),
    "fading+frequency": ("fading", "frequency"),
    "fading+phase": ("fading", "phase"),
    "fading+iq": ("fading", "iq"),
}
RICIAN_K = 4.0

_PATH_DELAYS = np.array([0, 1.8, 3.4])
_PATH_POWERS = 10 ** (np.array([0, -2, -10]) / 10)
_REACH = 6


def path_gains(rng: Rng, k_factor: float) -> Array:
    """Three paths of mean power 1 together. The first is Rician, or Rayleigh like the others for a factor of 0."""
    gains = white(rng, len(_PATH_DELAYS))
    gains[0] = (np.sqrt(k_factor) + gains[0]) / np.sqrt(k_factor + 1)
    return gains * np.sqrt(_PATH_POWERS / _PATH_POWERS.sum())


def fade(x: IQ, gains: Array) -> IQ:
    """The channel stands still for the 0.66 ms of an example."""
    late = np.arange(-_REACH, _REACH + 4)[:, None] - _PATH_DELAYS
    taps = ((np.sinc(late) * np.sinc(late / (_REACH + 1)) * (np.abs(late) <= _REACH + 1)) @ gains).astype(np.complex64)
    padded, out = np.pad(x, (len(taps) - 1 - _REACH, _REACH), "wrap"), np.zeros_like(x)
    for shift, tap in enumerate(taps[::-1]):
        out += tap * padded[shift : shift + len(x)]
    return out


def imbalanced(x: IQ, db: float) -> IQ:
    """I is `db` stronger than Q."""
    return (x.real * np.float32(amplitude(db / 2)) + x.imag * np.complex64(1j * amplitude(-db / 2))).astype(
        np.complex64
    )


def received(rng: Rng, name: str, snr_db: float, condition: str) -> IQ:
    """The SNR is the impaired signal's mean power over that of the noise in the whole sampled band."""
    bandwidth_hz = pick(rng, signals.BANDWIDTHS_HZ)
    rate_hz = signals.sample_rate_hz(name, bandwidth_hz)
    x = signals.GENERATORS[name](rng, bandwidth_hz / rate_hz)
    impairments = CONDITIONS[condition]
    if "fading" in impairments:
        x = fade(x, path_gains(rng, pick(rng, (0, RICIAN_K))))
    offset_hz = rng.uniform(-5e3, 5e3) if "frequency" in impairments else 0
    turn = rng.uniform(-0.5, 0.5) if "phase" in impairments else 0
    x = x * phasor(np.arange(len(x)) * (offset_hz / rate_hz) + turn)
    if "iq" in impairments:
        x = imbalanced(x, rng.uniform(0, 3))
    return unit(x) * np.float32(amplitude(snr_db)) + white(rng, len(x))
