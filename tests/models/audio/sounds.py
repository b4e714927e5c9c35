"""Transmitters made from the textbook formulas, and measures of sound."""

import numpy as np
from scipy import signal

from models.audio.channel import AUDIO_RATE_HZ

DEVIATION_HZ = {"nfm": 3e3, "wfm": 75e3}


def transmit(mode, rate_hz, length_s, offset_hz, tone_hz=1000.0, share=1.0):
    """One tone, with the carrier at `offset_hz`. `share` is of the full deviation."""
    time_s = np.arange(round(length_s * rate_hz)) / rate_hz
    turn = 2 * np.pi * tone_hz * time_s
    if mode in DEVIATION_HZ:
        baseband = np.exp(1j * share * DEVIATION_HZ[mode] / tone_hz * np.sin(turn))
    elif mode == "am":
        baseband = 1 + 0.8 * np.cos(turn)
    else:
        baseband = np.exp(1j * {"usb": 1, "lsb": -1, "cw": 0}[mode] * turn)
    return (0.1 * baseband * np.exp(2j * np.pi * offset_hz * time_s)).astype(np.complex64)


def noise(count, dbfs, seed=0):
    parts = np.random.default_rng(seed).standard_normal(2 * count, dtype=np.float32)
    return parts.view(np.complex64) * np.float32(10 ** (dbfs / 20) / np.sqrt(2))


def pitch_and_distortion(sound):
    """The strongest tone, and the RMS of all else (harmonics and noise) as a share of its own."""
    sound = sound[AUDIO_RATE_HZ // 10 : -AUDIO_RATE_HZ // 20]
    frequencies_hz, power = signal.periodogram(sound, AUDIO_RATE_HZ, "blackmanharris", detrend=False)
    near = np.abs(np.arange(len(power)) - power.argmax()) <= 5
    return np.average(frequencies_hz[near], weights=power[near]), np.sqrt(power[~near].sum() / power[near].sum())


def speech_figures(sound):
    """The share of the power between 200 and 3400 Hz, and how many dB the loud 40 ms frames are above the quiet."""
    frequencies_hz, power = signal.welch(sound, AUDIO_RATE_HZ, nperseg=2048)
    frames = sound[: len(sound) // 1920 * 1920].reshape(-1, 1920)
    quiet, loud = np.quantile(np.square(frames).mean(axis=1), (0.1, 0.9))
    return power[(frequencies_hz > 200) & (frequencies_hz < 3400)].sum() / power.sum(), 10 * np.log10(loud / quiet)
