"""What ordinary users do on one channel over minutes. Each function gives all the transmissions of a channel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from models.core.arrays import IQ, Rng
from models.simulation import analog, links
from models.simulation.basics import WIDTH, chance, log_uniform, pick, runs, smooth, unit
from models.simulation.busy import hf, modes
from models.simulation.impairments import fading
from models.simulation.links import Link
from models.simulation.timetable import Burst

_LORA_WIDTHS_HZ = (7.8e3, 10.4e3, 15.6e3, 20.8e3, 31.25e3, 41.7e3, 62.5e3)
_MORSE_RATE_HZ = 1000.0


@dataclass(frozen=True)
class Channel:
    offset_hz: float
    width_hz: float
    duration_s: float


Traffic = Callable[[Rng, Channel], list[Burst]]


def _snr_db(rng: Rng) -> float:
    return rng.uniform(12, 35)


def _turns(
    rng: Rng, channel: Channel, lengths_s: tuple[float, float], gaps_s: tuple[float, float]
) -> Iterator[tuple[float, float]]:
    """The start and length of transmissions that follow one another. Both ranges are drawn log-uniformly."""
    now_s = rng.uniform(0, min(5, gaps_s[1]))
    while now_s < channel.duration_s:
        length_s = log_uniform(rng, *lengths_s)
        yield now_s, length_s
        now_s += length_s + log_uniform(rng, *gaps_s)


def _conversation(rng: Rng, channel: Channel, link: Link, error_hz: float, shortest_s: float = 0.7) -> list[Burst]:
    """Two to four stations take turns, each at its own level and up to `error_hz` off the channel."""
    stations = [(channel.offset_hz + rng.uniform(-1, 1) * error_hz, _snr_db(rng)) for _ in range(rng.integers(2, 5))]
    bursts = []
    for start_s, length_s in _turns(rng, channel, (shortest_s, 12), (0.3, 12)):
        offset_hz, snr_db = pick(rng, stations)
        bursts.append(Burst(link, offset_hz, start_s, length_s, snr_db + rng.uniform(-2, 2)))
    return bursts


def _radio(modem: modes.Modem) -> Link:
    mode, generate = modem
    assert mode.nominal_hz is not None
    return links.keyed(mode.kind, generate, mode.rate_hz, mode.nominal_hz)


def _analog_radio(rng: Rng) -> Link:
    return _radio(pick(rng, (modes.VOICE_FM, modes.VOICE_FM, modes.VOICE_AM)))


def _faded(link: Link, coherence_s: float, direct_db: float) -> Link:
    def generate(rng: Rng, count: int) -> IQ:
        return unit(link.generate(rng, count) * fading(rng, count, coherence_s * link.rate_hz, direct_db))

    return replace(link, generate=generate)


def voice(rng: Rng, channel: Channel) -> list[Burst]:
    """Overs of 0.7 to 12 s in FM or AM."""
    return _conversation(rng, channel, _analog_radio(rng), 300)


def doubling(rng: Rng, channel: Channel) -> list[Burst]:
    """A second talker keys up during half of the overs, from 6 dB below the first to 12 dB above."""
    overs = voice(rng, channel)
    return overs + [
        Burst(
            over.link,
            channel.offset_hz + rng.uniform(-500, 500),
            over.start_s + rng.uniform(0.1, 0.8) * over.duration_s,
            log_uniform(rng, 0.7, 6),
            over.snr_db + rng.uniform(-6, 12),
        )
        for over in overs[::2]
    ]


def silent_start(rng: Rng, channel: Channel) -> list[Burst]:
    """Each over opens with 0.8 to 1.5 s of bare carrier."""
    radio = _analog_radio(rng)

    def generate(rng: Rng, count: int) -> IQ:
        silent = round(rng.uniform(0.8, 1.5) * radio.rate_hz)
        # The cut drops the ramp with which the speech was keyed.
        talk = radio.generate(rng, count - silent + 32)[32:]
        return np.concatenate((np.full(silent, np.exp(1j * np.angle(talk[0])), np.complex64), talk))

    return _conversation(rng, channel, links.keyed(radio.kind, generate, radio.rate_hz, radio.bandwidth_hz), 300, 2.5)


def _modem(rng: Rng, channel: Channel, *makes: links.Make) -> Link:
    return pick(rng, makes)(rng, min(channel.width_hz, 25e3) * rng.uniform(0.3, 0.75))


def _unbroken(rng: Rng, channel: Channel, link: Link) -> list[Burst]:
    start_s = -0.1 if chance(rng, 0.6) else rng.uniform(0.5, 5)
    return [Burst(link, channel.offset_hz, start_s, channel.duration_s + 0.1 - start_s, rng.uniform(15, 30))]


def fading_link(rng: Rng, channel: Channel) -> list[Burst]:
    """Rician fading that changes every 0.2 to 5 s, with a direct path of 0 to 10 dB."""
    link = _modem(rng, channel, links.psk, links.fsk, links.ofdm)
    return _unbroken(rng, channel, _faded(link, log_uniform(rng, 0.2, 5), rng.uniform(0, 10)))


def stepping_link(rng: Rng, channel: Channel) -> list[Burst]:
    """Power control: a new level every 3 to 15 s, within a range of 15 dB."""
    link = _modem(rng, channel, links.psk, links.fsk, links.ofdm)

    def generate(rng: Rng, count: int) -> IQ:
        levels = (10 ** (rng.uniform(-15, 0, 64) / 20)).astype(np.float32)
        return unit(link.generate(rng, count) * smooth(runs(levels, rng.uniform(3, 15, 64) * link.rate_hz, count), 16))

    return _unbroken(rng, channel, replace(link, generate=generate))


def packets(rng: Rng, channel: Channel) -> list[Burst]:
    """One sender's packets of 10 to 300 ms, at a steady rate or at random."""
    link, snr_db = _modem(rng, channel, links.fsk, links.fsk, links.psk), _snr_db(rng)
    length_s, gap_s, scatter = log_uniform(rng, 0.01, 0.3), log_uniform(rng, 0.5, 4), pick(rng, (1, 4))
    turns = _turns(rng, channel, (length_s, length_s), (gap_s / scatter, gap_s * scatter))
    return [Burst(link, channel.offset_hz, *turn, snr_db + rng.uniform(-1, 1)) for turn in turns]


def shared_packets(rng: Rng, channel: Channel) -> list[Burst]:
    """Two to four senders that do not listen first. One more lands on a tenth of their packets."""
    bursts = [burst for _ in range(rng.integers(2, 5)) for burst in packets(rng, channel)]
    other = packets(rng, channel)[0]
    hit = [burst for burst in bursts if chance(rng, 0.1)]
    return bursts + [replace(other, start_s=burst.start_s + rng.random() * burst.duration_s) for burst in hit]


def remotes(rng: Rng, channel: Channel) -> list[Burst]:
    """Two to four makes, each a little off frequency. A press sends a frame 3 to 12 times."""
    bursts = []
    for _ in range(rng.integers(2, 5)):
        link = _modem(rng, channel, links.remote, links.remote, links.remote, links.fsk)
        offset_hz = channel.offset_hz + rng.uniform(-0.1, 0.1) * channel.width_hz
        frame_s, pause_s, snr_db = log_uniform(rng, 0.02, 0.1), rng.uniform(0.005, 0.03), _snr_db(rng)
        every_s = frame_s + pause_s
        for start_s, length_s in _turns(rng, channel, (3 * every_s, 12 * every_s), (2, 25)):
            level_db, frames = snr_db + rng.uniform(-4, 4), range(round(length_s / every_s))
            bursts += [Burst(link, offset_hz, start_s + frame * every_s, frame_s, level_db) for frame in frames]
    return bursts


def voice_and_data(rng: Rng, channel: Channel) -> list[Burst]:
    """FM talkers and a modem take turns, and never overlap."""
    modem, snr_db = _modem(rng, channel, links.fsk, links.psk), _snr_db(rng)
    overs = _conversation(rng, channel, _radio(modes.VOICE_FM), 300)
    return [replace(over, link=modem, snr_db=snr_db) if chance(rng, 0.5) else over for over in overs]


def morse(rng: Rng, channel: Channel) -> list[Burst]:
    def generate(rng: Rng, count: int) -> IQ:
        _, x = hf.morse(rng, count / _MORSE_RATE_HZ)
        return np.pad(x, (0, count - len(x)))

    link = _faded(links.keyed("morse", generate, _MORSE_RATE_HZ, 100), log_uniform(rng, 1, 6), rng.uniform(0, 10))
    return _conversation(rng, channel, link, 60, 3)


def sideband(rng: Rng, channel: Channel) -> list[Burst]:
    link = links.keyed("sideband", analog.sideband, 3e3 / WIDTH, 3e3)
    return _conversation(rng, channel, _faded(link, log_uniform(rng, 1, 6), rng.uniform(0, 10)), 40, 1.5)


def lora(rng: Rng, channel: Channel) -> list[Burst]:
    """One to three nodes with one bandwidth. Their packets last 8,000 to 20,000 chips, and may collide."""
    bandwidth_hz = pick(rng, [width_hz for width_hz in _LORA_WIDTHS_HZ if width_hz <= 0.85 * channel.width_hz][-2:])
    bursts = []
    for _ in range(rng.integers(1, 4)):
        link, snr_db, length_s = links.lora(rng, bandwidth_hz), _snr_db(rng), rng.uniform(8e3, 20e3) / bandwidth_hz
        turns = _turns(rng, channel, (length_s, length_s), (2, 20))
        bursts += [Burst(link, channel.offset_hz, *turn, snr_db) for turn in turns]
    return bursts
