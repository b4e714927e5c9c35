"""An FM station that plays a tune in stereo, and sends its name by RDS (IEC 62106)."""

import numpy as np

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import band_noise, oscillator, phasor, unit

RATE_HZ = 400e3

_PILOT_HZ, _BIT_RATE_HZ = 19e3, 1187.5
_POLYNOMIAL, _OFFSETS = 0x5B9, (0x0FC, 0x198, 0x168, 0x1B4)
_PROGRAMME, _MUSIC, _NO_OTHER_FREQUENCIES = 0xF000, 0x0008, 0xE0CD
# In semitones from A 440 Hz.
_TUNE, _CHORD = (3, 7, 10, 15, 12, 10, 7, 5), (-21, -14, -9, -5)
_SOUND_HZ, _PILOT_DEVIATION_HZ, _RDS_DEVIATION_HZ = 22e3, 6.75e3, 4e3


def _block(word: int, offset: int) -> list[int]:
    remainder = word << 10
    for place in range(25, 9, -1):
        remainder ^= _POLYNOMIAL << (place - 10) if remainder >> place else 0
    return [int(bit) for bit in f"{word << 10 | remainder ^ offset:026b}"]


def _name_bits(name: str) -> Array:
    """Four groups of type 0A, each with two characters."""
    pairs = np.frombuffer(name.ljust(8).encode("ascii"), ">u2").tolist()
    groups = [(_PROGRAMME, _MUSIC | place, _NO_OTHER_FREQUENCIES, pair) for place, pair in enumerate(pairs)]
    return np.array([_block(*each) for group in groups for each in zip(group, _OFFSETS, strict=True)]).ravel()


def _note(semitones: int, time_s: Array) -> Array:
    """Of whole hertz, so that whole seconds of it repeat with no click."""
    first = phasor(time_s * round(440 * 2 ** (semitones / 12)))
    return (first + first**2 / 2 + first**3 / 4).imag


def fm_station(rng: Rng, name: str, seconds: int) -> IQ:
    """At `RATE_HZ` and a power of 1. It can be played over and over."""
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    notes = np.array_split(time_s, len(_TUNE))
    age = np.linspace(0, 1, len(notes[0]), dtype=np.float32)
    pluck = np.minimum(40 * age, 1) * (1 - age) ** 0.5
    tune = np.concatenate([_note(semitones, at_s) * pluck for semitones, at_s in zip(_TUNE, notes, strict=True)])
    chord = np.sum([_note(semitones, time_s) for semitones in _CHORD], axis=0) / 2
    hiss = band_noise(rng, len(time_s), 16e3 / RATE_HZ).real / 12

    bits = np.resize(_name_bits(name), int(seconds * _BIT_RATE_HZ) + 1)
    signs = (np.cumsum(bits) % 2 * 2 - 1).astype(np.float32)[(time_s * _BIT_RATE_HZ).astype(int)]
    pilot = phasor(time_s * _PILOT_HZ)
    frequency_hz = _SOUND_HZ * (unit(tune + chord + hiss) + (tune - chord) / 8 * (pilot**2).imag)
    frequency_hz += _PILOT_DEVIATION_HZ * pilot.imag
    frequency_hz += _RDS_DEVIATION_HZ * signs * phasor(time_s * _BIT_RATE_HZ).imag * (pilot**3).imag
    return oscillator((frequency_hz - frequency_hz.mean(dtype=np.float64)) / RATE_HZ)
