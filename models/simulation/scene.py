"""Scenes: several signals on the air at once, heard by a receiver, with the truth about each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Rng
from models.core.errors import ModelError
from models.dsp.bands import occupied_band
from models.simulation import impairments
from models.simulation.basics import WIDTH, amplitude, log_uniform, pick, resample, smooth, tone, white
from models.simulation.kinds import KINDS


@dataclass(frozen=True)
class Transmission:
    """One signal to place. `bandwidth_hz` is its 99% band, or its channel if it has a carrier; `snr_db` is in it."""

    kind: str
    offset_hz: float
    bandwidth_hz: float
    start_s: float
    duration_s: float
    snr_db: float


@dataclass(frozen=True)
class Truth:
    """A placed signal, as measured before any noise was added."""

    kind: str
    waveform: str
    jamming: str | None
    start_s: float
    stop_s: float
    offset_hz: float
    bandwidth_hz: float
    power_dbfs: float
    snr_db: float


@dataclass(frozen=True)
class Receiver:
    """Noise over the whole span, a DC offset (None for none), and the filter's 3 dB edge as a share of the rate."""

    sample_rate_hz: float
    noise_dbfs: float = -45.0
    dc_dbfs: float | None = None
    edge: float | None = None


def _at_width(rng: Rng, name: str, count: int, width: float) -> IQ:
    """`count` samples whose band is `width` cycles per sample wide, and centred."""
    kind = KINDS[name]
    # The generator picks its own width, which shows only afterwards how much of its signal is needed.
    generated = max(1024, int(count * width / WIDTH * 1.25))
    while True:
        x = kind.generate(rng, fft.next_fast_len(generated))
        low, high = (-WIDTH / 2, WIDTH / 2) if kind.has_carrier else occupied_band(x)
        needed = max(8, round(count * width / max(high - low, 0.02)))
        if needed <= len(x):
            break
        generated = min(needed, 2 * generated)
    x = x[:needed] * tone(rng, needed, -(low + high) / 2)
    size = fft.next_fast_len(count)
    return resample(np.pad(x, (0, round(needed * (size / count - 1)))), size)[:count]


def transmit(rng: Rng, sent: Transmission, receiver: Receiver) -> tuple[IQ, Truth]:
    """The signal alone, from its first sample to its last."""
    if sent.kind not in KINDS:
        raise ModelError(f"There is no signal kind {sent.kind!r}. Choose from: {', '.join(KINDS)}.")
    kind, rate = KINDS[sent.kind], receiver.sample_rate_hz
    count = max(16, round(sent.duration_s * rate))
    x = _at_width(rng, sent.kind, count, sent.bandwidth_hz / rate)
    level = smooth(np.abs(x) ** 2, min(count / 4, 4 * rate / sent.bandwidth_hz))
    on = level > 0.1 * level.mean()
    power_dbfs = receiver.noise_dbfs + 10 * np.log10(sent.bandwidth_hz / rate) + sent.snr_db
    x *= np.float32(amplitude(power_dbfs) / np.sqrt(level[on].mean()))
    bins = int(np.clip(2 ** np.ceil(np.log2(128 * rate / sent.bandwidth_hz)), 256, 1 << 16))
    low, high = occupied_band(x, bins)
    first, last = np.flatnonzero(on)[[0, -1]]
    truth = Truth(
        sent.kind,
        kind.waveform,
        kind.jamming,
        sent.start_s + first / rate,
        sent.start_s + (last + 1) / rate,
        sent.offset_hz + (low + high) / 2 * rate,
        (high - low) * rate,
        float(power_dbfs),
        sent.snr_db,
    )
    return x * tone(rng, count, sent.offset_hz / rate), truth


def receive(rng: Rng, air: IQ, receiver: Receiver) -> IQ:
    x = air + white(rng, len(air)) * np.float32(amplitude(receiver.noise_dbfs))
    if receiver.edge is not None:
        x = impairments.roll_off(x, receiver.edge, 8)
    if receiver.dc_dbfs is not None:
        x += np.complex64(amplitude(receiver.dc_dbfs) * np.exp(0.7j))
    return x


def render(rng: Rng, receiver: Receiver, duration_s: float, sent: Sequence[Transmission]) -> tuple[IQ, list[Truth]]:
    air = np.zeros(round(duration_s * receiver.sample_rate_hz), np.complex64)
    truths = []
    for transmission, own_rng in zip(sent, rng.spawn(len(sent)), strict=True):
        x, truth = transmit(own_rng, transmission, receiver)
        place = air[round(transmission.start_s * receiver.sample_rate_hz) :][: len(x)]
        place += x[: len(place)]
        truths.append(truth)
    return receive(rng, air, receiver), truths


def scatter(
    rng: Rng, kinds: Sequence[str], sample_rate_hz: float, duration_s: float, snr_db: float
) -> list[Transmission]:
    """One transmission of each kind, each in a channel of its own, at random times that overlap."""
    channel_hz = 0.84 * sample_rate_hz / max(1, len(kinds))
    sent = []
    for slot, kind in zip(rng.permutation(len(kinds)), kinds, strict=True):
        bandwidth_hz = channel_hz * log_uniform(rng, 0.15, 0.5)
        offset_hz = (slot + 0.5 - len(kinds) / 2 + pick(rng, (-1, 1)) * rng.uniform(0.03, 0.12)) * channel_hz
        start_s, length_s = duration_s * rng.uniform(0.15, 0.4), duration_s * rng.uniform(0.3, 0.55)
        sent.append(Transmission(kind, offset_hz, bandwidth_hz, start_s, length_s, snr_db))
    return sent
