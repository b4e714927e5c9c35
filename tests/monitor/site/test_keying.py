"""Pulse timings, and the names that rest on them."""

import numpy as np
import pytest

from monitor.site.keying import keying_of
from tests.signals import gaussian

RATE = 20e3


def pulses(rng, symbols_us, bits=24, gap_us=9000, frames=5, snr_db=25):
    """Made here, and not by the simulator. Each of the two symbols is a time on and a time off."""
    frame = [time for bit in rng.integers(2, size=bits) for time in symbols_us[bit]] + [symbols_us[0][0], gap_us]
    edges = np.cumsum(frame * frames) * 1e-6
    gate = np.searchsorted(edges, np.arange(int(edges[-1] * RATE * 8)) / RATE / 8) % 2 == 0
    x = gate[: len(gate) // 8 * 8].reshape(-1, 8).mean(axis=1) * np.exp(0.4j * np.arange(len(gate) // 8))
    return (x + gaussian(rng, len(x)) * 10 ** (-snr_db / 20)).astype(np.complex64)


WIDTH_CODE, DISTANCE_CODE = ((350, 1050), (1050, 350)), ((500, 2000), (500, 4000))


def test_the_timings_are_those_that_were_sent():
    found = keying_of(pulses(np.random.default_rng(0), DISTANCE_CODE, 36), RATE)
    assert [length for length, _ in found.widths] == pytest.approx([500e-6], rel=0.03)
    assert [length for length, _ in found.periods] == pytest.approx([2500e-6, 4500e-6], rel=0.005)
    assert (found.frame.pulses, found.frame.gap_s) == (37, pytest.approx(9500e-6, rel=0.005))


@pytest.mark.parametrize(
    ("other", "is_like"),
    [
        ({}, True),
        ({"snr_db": 9}, True),
        ({"frames": 1}, True),
        ({"symbols_us": ((357, 1071), (1071, 357)), "gap_us": 9180}, True),
        ({"symbols_us": ((380, 1140), (1140, 380))}, False),
        ({"symbols_us": ((467, 933), (933, 467))}, False),
        ({"symbols_us": DISTANCE_CODE}, False),
        ({"bits": 32}, False),
        ({"gap_us": 12000}, False),
    ],
    ids=str,
)
def test_a_make_is_known_by_its_code_whatever_it_says(other, is_like):
    rng = np.random.default_rng(1)
    taught, heard = (keying_of(pulses(rng, **{"symbols_us": WIDTH_CODE} | each), RATE) for each in ({}, other))
    assert taught.is_like(heard) == heard.is_like(taught) == is_like


def test_noise_a_carrier_and_silence_have_no_timings():
    noise = gaussian(np.random.default_rng(0), 8000).astype(np.complex64)
    assert [keying_of(x, RATE) for x in (noise, 1 + noise / 30, noise * 0, noise[:10])] == [None] * 4
