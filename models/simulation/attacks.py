"""Attacks: a link works undisturbed for a while, and then a jammer comes up on its channel."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Rng
from models.core.errors import ModelError
from models.simulation import agile, links
from models.simulation.basics import band_noise, chance, log_uniform, pick, sawtooth, tone
from models.simulation.busy.band import USABLE
from models.simulation.links import Link, Make
from models.simulation.timetable import Burst, Timetable, any_receiver

# Longer than an alert may take, so that one raised only because the stream ends does not count.
HELD_S = 2.1

_RATES_HZ = (100e3, 100e3, 100e3, 125e3, 125e3, 160e3, 250e3, 500e3)
# A gradual jammer starts this far below the noise in the victim's band.
_UNHEARD_DB = 10.0

_STEADY: dict[str, Make] = {
    "steady-psk": links.psk,
    "steady-fsk": links.fsk,
    "steady-ofdm": links.ofdm,
    "steady-fm": links.narrow_fm,
}
_PACKETS: dict[str, Make] = {"packet-fsk": links.fsk, "packet-psk": links.psk, "packet-ook": links.remote}
VICTIMS = _STEADY | _PACKETS


@dataclass(frozen=True)
class Attack:
    """
    Attributes:
        scene: Its last burst is the jammer, and the others are the victim's. It ends `HELD_S` after `level_s`.
        jsr_db: The jammer's power in the victim's band, over the victim's mean power during a transmission.
        onset_s: When the jammer comes on.
        level_s: When it reaches `jsr_db`, having risen by equal decibels each second.
        offset_hz, bandwidth_hz, snr_db: The victim's.
        sweep_period_s: None for the other jammers.
    """

    scene: Timetable
    jsr_db: float
    onset_s: float
    level_s: float
    offset_hz: float
    bandwidth_hz: float
    snr_db: float
    jammer_offset_hz: float
    jammer_bandwidth_hz: float
    sweep_period_s: float | None


@dataclass(frozen=True)
class _Shape:
    """A jammer. `shift` from the victim's centre and `width` are in cycles per sample, and `period` in samples."""

    generate: Callable[[Rng, int], IQ]
    shift: float
    width: float
    period: float | None = None


def _tone(rng: Rng, victim_width: float, rate_hz: float) -> _Shape:
    return _Shape(lambda rng, count: tone(rng, count, 0.0), rng.uniform(-0.4, 0.4) * victim_width, 0.0)


def _covering(rng: Rng, victim_width: float, widest: float) -> tuple[float, float]:
    """The shift and width of a band that holds the victim's."""
    width = victim_width * rng.uniform(1, widest)
    return rng.uniform(-0.25, 0.25) * (width - victim_width), width


def _sweep(rng: Rng, victim_width: float, rate_hz: float) -> _Shape:
    shift, width = _covering(rng, victim_width, 4)
    # With period x width under 20, a sweep is a few lines.
    period, is_triangle, direction = log_uniform(rng, 20 / width, 0.1 * rate_hz), chance(rng, 0.25), pick(rng, (1, -1))

    def generate(rng: Rng, count: int) -> IQ:
        position = sawtooth(rng, count, period)
        return agile.sweep(np.abs(2 * position - 1) if is_triangle else position, 1, direction * width)

    return _Shape(generate, shift, width, period)


def _noise(rng: Rng, victim_width: float, rate_hz: float) -> _Shape:
    shift, width = _covering(rng, victim_width, 3)
    return _Shape(lambda rng, count: band_noise(rng, count, width), shift, width)


JAMMERS: dict[str, Callable[[Rng, float, float], _Shape]] = {"tone": _tone, "sweep": _sweep, "noise": _noise}


def _jammer(name: str, shape: _Shape, victim: Link, rate_hz: float, rise_s: float, rise_db: float) -> Link:
    """A link with the victim's band and a power of 1 in it, so that the two SNRs differ by the JSR."""

    def generate(rng: Rng, count: int) -> IQ:
        x = shape.generate(rng, count)
        spectrum = np.abs(fft.fft(x, fft.next_fast_len(count))) ** 2
        is_inside = np.abs(fft.fftfreq(len(spectrum)) + shape.shift) <= victim.bandwidth_hz / rate_hz / 2
        x = x * np.float32((spectrum[is_inside].sum(dtype=np.float64) / len(spectrum) / count) ** -0.5)
        rising = round(rise_s * rate_hz)
        x[:rising] *= 10 ** (np.linspace(-rise_db, 0, rising, dtype=np.float32) / 20)
        return x

    return Link(name, rate_hz, victim.bandwidth_hz, generate)


def _steady_times(rng: Rng, jammed_s: float) -> tuple[list[tuple[float, float]], float]:
    """The start and length of each transmission, and the attack's onset. It outlasts the scene."""
    start_s = -0.02 if chance(rng, 0.5) else rng.uniform(0.2, 0.6)
    onset_s = max(0, start_s) + rng.uniform(1, 1.6)
    return [(start_s, onset_s + jammed_s + 0.02 - start_s)], onset_s


def _packet_times(rng: Rng, jammed_s: float) -> tuple[list[tuple[float, float]], float]:
    """The onset follows at least five whole packets and one second, at any point of the link's cycle."""
    length_s = log_uniform(rng, 0.005, 0.1)
    gap_s, scatter = log_uniform(rng, max(0.04, length_s), 0.3), pick(rng, (0.0, 0.9))
    starts_s = rng.uniform(0.05, 0.3) + np.cumsum(length_s + gap_s * (1 + scatter * rng.uniform(-1, 1, 256)))
    starts_s -= gap_s * (1 - scatter) + length_s
    onset_s = max(1.0, float(starts_s[4]) + length_s) + rng.uniform(0, 2) * (length_s + gap_s)
    return [(float(start_s), length_s) for start_s in starts_s[starts_s < onset_s + jammed_s]], onset_s


def attack(rng: Rng, victim: str, jammer: str, jsr_db: float) -> Attack:
    """One scene with only the victim and its jammer. The jammer rises over up to 1 s in half of the scenes.

    Raises:
        ModelError: There is no such victim or jammer.
    """
    for name, names in ((victim, VICTIMS), (jammer, JAMMERS)):
        if name not in names:
            raise ModelError(f"An attack has no {name!r}. Choose from: {', '.join(names)}.")
    rate_hz, snr_db = pick(rng, _RATES_HZ), rng.uniform(15, 30)
    bandwidth_hz = rng.uniform(8e3, 15e3) if victim == "steady-fm" else rate_hz * log_uniform(rng, 0.04, 0.15)
    link, shape = VICTIMS[victim](rng, bandwidth_hz), JAMMERS[jammer](rng, bandwidth_hz / rate_hz, rate_hz)
    reach = max(bandwidth_hz / rate_hz / 2, abs(shape.shift) + shape.width / 2)
    offset_hz = rng.uniform(-1, 1) * max(0, USABLE / 2 - reach) * rate_hz
    jammer_hz = offset_hz + shape.shift * rate_hz
    rise_s = rng.uniform(0.1, 1) if chance(rng, 0.5) else 0.0
    times_s, onset_s = (_steady_times if victim in _STEADY else _packet_times)(rng, rise_s + HELD_S)

    bursts = [Burst(link, offset_hz, start_s, length_s, snr_db) for start_s, length_s in times_s]
    sender = _jammer(jammer, shape, link, rate_hz, rise_s, snr_db + jsr_db + _UNHEARD_DB)
    bursts.append(Burst(sender, jammer_hz, onset_s, rise_s + HELD_S, snr_db + jsr_db))
    return Attack(
        Timetable(any_receiver(rng, rate_hz), bursts[-1].stop_s, tuple(bursts), int(rng.integers(2**63))),
        jsr_db,
        onset_s,
        onset_s + rise_s,
        offset_hz,
        bandwidth_hz,
        snr_db,
        jammer_hz,
        shape.width * rate_hz,
        shape.period and shape.period / rate_hz,
    )
