"""Tunes to an emission, and turns blocks of samples into its sound."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from models.audio.channel import AUDIO_RATE_HZ, Channel, Mode
from models.audio.demodulator import Demodulator, Sound
from models.audio.streams import Downconverter
from models.audio.tuning import EXCERPT_WIDTH_HZ, Excerpt, choose_channel, choose_mode
from models.core.labels import WAVEFORMS
from monitor.core.stream import Block
from monitor.schema.messages import Emission

EXCERPT_S, EXCERPT_SAMPLES = 8.0, 1 << 26
"""Tuning looks at this much of an emission, whichever is less."""
PIECE_S = 0.1

Read = Callable[[float, float], Block | None]
"""Unbroken samples from between two stream times, if any are still to be had."""


@dataclass(frozen=True)
class Choices:
    """What the user has chosen. None leaves it to `tune`. `carrier_hz` is relative to the middle of the box."""

    mode: Mode | None = None
    carrier_hz: float | None = None
    deemphasis_s: float | None = None


def blocks_between(read: Read, start_s: float, stop_s: float) -> Iterator[Block]:
    while start_s < stop_s:
        until_s = min(start_s + PIECE_S, stop_s)
        if block := read(start_s, until_s):
            yield block
        start_s = block.stop_s if block and block.stop_s > start_s else until_s


def tune(emission: Emission, blocks: Iterable[Block], choices: Choices) -> Channel:
    """The channel, relative to the middle of the emission's box, from the first of its `blocks`."""
    excerpt, waveform = _excerpt(emission, blocks), _waveform(emission)
    mode = choices.mode or choose_mode(waveform, excerpt)
    return choose_channel(mode, waveform, excerpt, choices.carrier_hz, choices.deemphasis_s)


class Receiver:
    """Stays on the emission's radio frequency through retunes. Time in which it is not observed is silent."""

    def __init__(self, emission: Emission, channel: Channel) -> None:
        self._emission, self._channel = emission, channel
        self._demodulator: Demodulator | None = None
        self._before: Block | None = None

    def feed(self, block: Block) -> Sound:
        parts = []
        if not block.continues(self._before):
            lost_s = block.start_s - self._before.stop_s if self._before else 0.0
            parts += [self.finish(), _silence(lost_s)]
            if (at_hz := _offset_hz(self._emission, block)) is not None:
                channel = self._channel
                edges = {name: getattr(channel, name) + at_hz for name in ("low_hz", "high_hz", "carrier_hz")}
                self._demodulator = Demodulator(block.sample_rate_hz, replace(channel, **edges))
        self._before, demodulator = block.end(), self._demodulator
        parts.append(demodulator.feed(block.samples) if demodulator else _silence(block.stop_s - block.start_s))
        return np.concatenate(parts)

    def finish(self) -> Sound:
        demodulator, self._demodulator = self._demodulator, None
        return demodulator.finish() if demodulator else _silence(0)


def pcm(sound: Sound) -> bytes:
    """Signed 16-bit, little-endian."""
    return np.rint(sound * 32767).astype("<i2").tobytes()


def _silence(length_s: float) -> Sound:
    return np.zeros(max(round(length_s * AUDIO_RATE_HZ), 0), np.float32)


def _offset_hz(emission: Emission, block: Block) -> float | None:
    """Where the emission lies in this block. None if the block is tuned elsewhere."""
    is_tuned = emission.center_hz is not None and block.center_hz is not None
    offset_hz = (emission.center_hz or 0) - (block.center_hz or 0) if is_tuned else emission.offset_hz
    return offset_hz if abs(offset_hz) <= block.sample_rate_hz / 2 else None


def _waveform(emission: Emission) -> str:
    """For an unknown signal or a taught name, the class that it is most like."""
    if (waveform := emission.waveform) is None:
        return "noise"
    return waveform.label if waveform.label in WAVEFORMS else waveform.nearest


def _excerpt(emission: Emission, blocks: Iterable[Block]) -> Excerpt:
    pieces, count = [np.empty(0, np.complex64)], 0
    down: Downconverter | None = None
    rate_hz = first_hz = 0.0
    for block in blocks:
        if (offset_hz := _offset_hz(emission, block)) is None:
            continue
        if down is None:
            rate_hz, first_hz = block.sample_rate_hz, offset_hz
            down = Downconverter(rate_hz, offset_hz, EXCERPT_WIDTH_HZ)
        wanted = int(min(EXCERPT_S * rate_hz, EXCERPT_SAMPLES)) - count
        if wanted <= 0 or block.sample_rate_hz != rate_hz or offset_hz != first_hz:
            break
        pieces.append(down.feed(block.samples[:wanted]))
        count += len(block.samples)
    excerpt_rate_hz = down.rate_hz if down else EXCERPT_WIDTH_HZ
    return Excerpt(np.concatenate(pieces), excerpt_rate_hz, emission.bandwidth_hz, 10 ** (emission.power_dbfs / 20))
