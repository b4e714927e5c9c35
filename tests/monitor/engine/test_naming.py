"""Textbook signals that lie at the edge of their class."""

import numpy as np
import pytest

from tests import signals
from tests.signals import Air

RATE, COUNT = 1e6, 100_000


def pam(rng):
    symbols = np.zeros(COUNT)
    symbols[::10] = rng.choice([-3, -1, 1, 3], COUNT // 10)
    slope = np.clip((np.abs(np.fft.fftfreq(COUNT)) * 10 - 0.325) / 0.35, 0, 1)
    return np.fft.ifft(np.fft.fft(symbols) * np.cos(np.pi / 2 * slope))


SIGNALS = {
    "noise with edges as sheer as OFDM's": ("noise", lambda rng: signals.flat_noise(rng, COUNT, RATE, 150e3)),
    "OFDM": ("ofdm", lambda rng: signals.ofdm(rng, COUNT, RATE, 150e3)),
    "GMSK at an index of exactly a half": ("fsk", lambda rng: signals.fsk(rng, COUNT, RATE, 50e3, 12.5e3, 0.5)),
    "four levels on one axis": ("sc", pam),
}


@pytest.mark.parametrize("snr_db", [12, 30])
@pytest.mark.parametrize("name", SIGNALS)
def test_it_is_named_with_confidence(hear, name, snr_db):
    (label, make), air = SIGNALS[name], Air(0.2, RATE)
    air.add(make(air.rng), 0.08, 120e3, snr_db)
    (emission,) = hear(air).emissions
    assert emission.waveform.label == label
    assert emission.waveform.confidence > 0.7
