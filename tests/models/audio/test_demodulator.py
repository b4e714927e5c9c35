import numpy as np
import pytest

from models.audio.channel import AUDIO_RATE_HZ, Channel
from models.audio.demodulator import Demodulator
from tests.models.audio.sounds import noise, pitch_and_distortion, transmit

BANDS_HZ = {
    "nfm": (-7e3, 7e3, 0),
    "wfm": (-110e3, 110e3, 0),
    "am": (-4e3, 4e3, 0),
    "usb": (200, 3e3, 0),
    "lsb": (-3e3, -200, 0),
    "cw": (-200, 200, -700),
}


def receiver(mode, rate_hz, offset_hz, deemphasis_s=0.0):
    return Demodulator(rate_hz, Channel(mode, *(offset_hz + hz for hz in BANDS_HZ[mode]), 0.1, deemphasis_s))


def hear(demodulator, *pieces):
    return np.concatenate([*map(demodulator.feed, pieces), demodulator.finish()])


def rms(sound):
    return np.sqrt(np.mean(np.square(sound)))


@pytest.mark.parametrize("mode", BANDS_HZ)
@pytest.mark.parametrize("rate_hz", [250e3, 2.048e6, 3_333_333.3])
def test_a_tone_comes_out_at_its_pitch_and_clean(mode, rate_hz):
    offset_hz = 0.0123 * rate_hz
    sound = hear(receiver(mode, rate_hz, offset_hz), transmit(mode, rate_hz, 0.4, offset_hz, 1234.0))
    pitch_hz, distortion = pitch_and_distortion(sound)
    assert len(sound) == round(0.4 * AUDIO_RATE_HZ) and 0.1 < np.abs(sound).max() < 1
    assert pitch_hz == pytest.approx(700 if mode == "cw" else 1234, abs=0.5) and distortion < 0.01


@pytest.mark.parametrize("mode, rate_hz", [("cw", 500.0), ("usb", 8e3), ("am", 12001.0), ("nfm", 16e3)])
def test_a_recording_no_wider_than_its_channel_is_heard(mode, rate_hz):
    pitch_hz, distortion = pitch_and_distortion(hear(receiver(mode, rate_hz, 0), transmit(mode, rate_hz, 1, 0)))
    assert pitch_hz == pytest.approx(700 if mode == "cw" else 1000, abs=0.5) and distortion < 0.03


@pytest.mark.parametrize("mode", BANDS_HZ)
def test_the_size_of_the_pieces_does_not_change_the_sound(mode):
    samples = transmit(mode, 2e6, 0.15, -321e3) + noise(300_000, -30)
    cuts = np.sort([0, 1, 2, 3, 40, *np.random.default_rng(1).integers(0, len(samples), 40)])
    whole, pieces = (hear(receiver(mode, 2e6, -321e3), *each) for each in ([samples], np.split(samples, cuts)))
    # Rounding differs between vector and scalar code, by less than a step of 16 bits.
    np.testing.assert_allclose(whole, pieces, atol=3e-5)


@pytest.mark.parametrize(
    "mode, deemphasis_s, tone_hz", [("wfm", 50e-6, 12e3), ("wfm", 75e-6, 6e3), ("nfm", 750e-6, 3e3)]
)
def test_deemphasis_follows_its_time_constant(mode, deemphasis_s, tone_hz):
    tones_hz = np.array([1e3, tone_hz])
    sounds = [hear(receiver(mode, 500e3, 0, deemphasis_s), transmit(mode, 500e3, 0.3, 0, hz, 0.3)) for hz in tones_hz]
    heard, wanted = [rms(each[4800:-2400]) for each in sounds], 1 / np.hypot(1, 2 * np.pi * tones_hz * deemphasis_s)
    assert 20 * np.log10(heard[1] / heard[0] * wanted[0] / wanted[1]) == pytest.approx(0, abs=0.3)


@pytest.mark.parametrize("mode, other, away_hz", [("usb", "lsb", 0), ("nfm", "nfm", 25e3), ("am", "am", 9e3)])
def test_a_neighbour_30_db_stronger_is_not_heard(mode, other, away_hz):
    samples = transmit(mode, 250e3, 0.4, 50e3) + 30 * transmit(other, 250e3, 0.4, 50e3 + away_hz, 1700.0)
    pitch_hz, distortion = pitch_and_distortion(hear(receiver(mode, 250e3, 50e3), samples))
    assert pitch_hz == pytest.approx(1000, abs=0.5) and distortion < 0.03


def test_the_stereo_pilot_is_not_heard():
    sound = hear(receiver("wfm", 500e3, 0), transmit("wfm", 500e3, 0.3, 0, 19e3, 0.1))
    assert rms(sound[4800:-2400]) < 1e-3


@pytest.mark.parametrize("mode, drift_hz", [("nfm", 3400), ("am", 1900)])
def test_a_drifting_carrier_is_followed(mode, drift_hz):
    time_s = np.arange(3 * 48_000) / 48e3
    drift = np.exp(2j * np.pi * np.cumsum(drift_hz * np.minimum(time_s / 1.5, 1)) / 48e3).astype(np.complex64)
    sound = hear(receiver(mode, 48e3, 0), transmit(mode, 48e3, 3, 0, 3000.0) * drift)
    assert pitch_and_distortion(sound[-24_000:])[1] < 0.03


def test_the_agc_makes_up_for_a_fade_and_leaves_a_pause_quiet():
    levels = np.repeat([1, 0, 1, *[0.2] * 6, 5], 24_000).astype(np.float32)
    samples = transmit("usb", 48e3, 5, 0) * levels + noise(len(levels), -55)
    sound = hear(receiver("usb", 48e3, 0), samples)
    loud, pause, *_, faded, strong = (rms(half[4800:-4800]) for half in sound.reshape(10, -1))
    assert pause < loud / 30 and np.abs(sound).max() < 1
    assert faded == pytest.approx(0.5 / np.sqrt(2), rel=0.1) and strong == pytest.approx(faded, rel=0.1)


@pytest.mark.parametrize("mode", BANDS_HZ)
@pytest.mark.parametrize("count", [0, 1, 2000])
def test_zeros_and_short_bursts_give_silence_of_their_length(mode, count):
    sound = hear(receiver(mode, 1e6, 0), np.zeros(count, np.complex64))
    assert len(sound) == round(count * 0.048) and not sound.any()
