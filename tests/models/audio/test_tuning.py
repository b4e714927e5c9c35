import numpy as np
import pytest

from models.audio.tuning import Excerpt, choose_channel, choose_mode
from models.simulation.analog import speech
from models.simulation.basics import filtered
from tests.models.audio.sounds import noise, transmit

RATE_HZ = 16e3


def excerpt(samples, width_hz):
    return Excerpt(samples.astype(np.complex64), RATE_HZ, width_hz, 0.1)


def voice(side, carrier_hz, seed):
    count = round(5 * RATE_HZ)
    sound = speech(np.random.default_rng(seed), count, 3400 / RATE_HZ)
    sideband = filtered(sound, lambda f: (side * f > 0) & (side * f < 2900 / RATE_HZ))
    return sideband / sideband.std() * np.exp(2j * np.pi * carrier_hz * np.arange(count) / RATE_HZ) + noise(count, -15)


@pytest.mark.parametrize(
    "waveform, width_hz, mode",
    [
        ("fm", 9e3, "nfm"),
        ("fm", 180e3, "wfm"),
        ("fsk", 10e3, "nfm"),
        ("fsk", 1.5e3, "usb"),
        ("carrier", 2e3, "cw"),
        ("ook", 100, "cw"),
        ("ook", 30e3, "am"),
        ("am", 300, "am"),
        ("am", 7e3, "am"),
        ("ofdm", 5e6, "am"),
    ],
)
def test_the_mode_follows_the_label_and_the_width(waveform, width_hz, mode):
    assert choose_mode(waveform, excerpt(transmit("am", RATE_HZ, 0.5, 20), width_hz)) == mode


def test_the_sideband_and_the_carrier_of_speech_are_found_also_in_a_loose_box():
    errors_hz = []
    for seed in range(100, 110):
        side, mode = ((1, "usb"), (-1, "lsb"))[seed % 2]
        heard = excerpt(voice(side, -side * 1730, seed), (3000, 6000)[seed % 4 // 2])
        assert choose_mode("am", heard) == mode
        errors_hz.append(abs(choose_channel(mode, "am", heard).carrier_hz + side * 1730))
    # A voice sounds natural within 20 Hz or so, and can be followed within 200.
    assert np.quantile(errors_hz, 0.7) < 10 and max(errors_hz) < 200


@pytest.mark.parametrize("width_hz", [400, 1200, 2800])
def test_noise_shows_no_carrier(width_hz):
    heard = excerpt(noise(32_000, 0, width_hz), width_hz)
    assert heard.voice_carrier_hz is None and heard.line_hz is None


@pytest.mark.parametrize("mode", ["usb", "lsb"])
def test_a_sideband_of_am_is_tuned_to_its_carrier(mode):
    heard = excerpt(transmit("am", RATE_HZ, 1, 37, 600.0), 1500)
    assert choose_channel(mode, "am", heard).carrier_hz == pytest.approx(37, abs=1)


@pytest.mark.parametrize("mode", ["nfm", "wfm", "am", "usb", "lsb", "cw"])
@pytest.mark.parametrize("count", [0, 1, 5000])
def test_with_no_signal_the_box_alone_gives_the_channel(mode, count):
    heard = excerpt(np.zeros(count), 2000)
    channel = choose_channel(mode, "am", heard)
    assert channel.low_hz < 0 < channel.high_hz and choose_mode("am", heard) == "usb"
