"""One example: a signal sent, received, boxed with a detector's errors, and cut out as the monitor does it."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Rng
from models.core.labels import UNKNOWN
from models.dsp.bands import mean_spectrum, occupied_bins
from models.dsp.cutout import FFT_SAMPLES, RATE_PER_WIDTH, Capture, CutOut
from models.dsp.transforms import fast_size
from models.simulation import impairments
from models.simulation.basics import (
    WIDTH,
    amplitude,
    band_noise,
    chance,
    log_uniform,
    pick,
    power,
    resample,
    smooth,
    tone,
    unit,
    wander,
    white,
)
from models.simulation.kinds import KINDS, Kind

_BINS = 512
# A weaker piece of a signal cannot be told from noise.
_LEAST_SNR_OF_A_PIECE_DB = 10
_LEAST_GENERATED = 1024
# Fifty symbols of a data link.
_SHORTEST_PACKET = 256
_BYSTANDERS = tuple(KINDS[name] for name in ("qpsk", "fsk", "ofdm", "wide-fm", "single-tone"))


def _is_jammer(kind: Kind) -> bool:
    return kind.jamming not in (None, UNKNOWN)


def _length(rng: Rng, kind: Kind) -> int:
    """Samples to generate. Long snapshots are common, since steady emissions give nothing else."""
    longest = FFT_SAMPLES / RATE_PER_WIDTH / WIDTH
    if kind.is_packet and chance(rng, 0.15):
        return fft.next_fast_len(int(log_uniform(rng, _SHORTEST_PACKET, _LEAST_GENERATED)))
    shortest = pick(rng, (_LEAST_GENERATED,) * 6 + (16384, 16384, longest))
    return fast_size(int(log_uniform(rng, shortest, longest)))


def _send(rng: Rng, kind: Kind, count: int) -> IQ:
    x = unit(kind.generate(rng, max(count, _LEAST_GENERATED))[:count].astype(np.complex64))
    if chance(rng, 0.15):
        x = impairments.compress(x, rng.uniform(3, 10))
    if chance(rng, 0.4):
        x = impairments.phase_noise(rng, x, log_uniform(rng, 1e-8, 1e-5 if kind.waveform == "ofdm" else 6e-5))
    if chance(rng, 0.45):
        if kind.waveform in ("ofdm", "sc-fdma") and chance(rng, 0.6):
            x = impairments.multipath(rng, x, log_uniform(rng, 1, 40), rng.uniform(-6 * (kind.waveform == "ofdm"), 16))
        else:
            x = impairments.multipath(rng, x, log_uniform(rng, 0.3, 8), rng.uniform(4, 22))
    if chance(rng, kind.skywave) and count >= _LEAST_GENERATED:
        x = impairments.ionosphere(rng, x)
    elif chance(rng, 0.25):
        x *= impairments.fading(rng, count, max(2500, count / log_uniform(rng, 0.5, 12)), rng.uniform(2, 20))
    if chance(rng, 0.3):
        # A box starts early and ends late, and so holds the transmitter's edges and some noise.
        lead, tail = (int(count * log_uniform(rng, 0.003, 0.15)) for _ in range(2))
        x[:lead], x[count - tail :] = 0, 0
    elif chance(rng, 0.15) and count > 4 * _LEAST_GENERATED and kind.jamming != "pulse":
        # The box holds one or two transmissions, and a long silence.
        kept = np.roll(
            np.arange(count) < log_uniform(rng, max(1500, count / 12), 0.8 * count), int(rng.integers(count))
        )
        x *= smooth(kept, 3) if power(x * kept) > 0.03 * power(x) else 1
    return unit(x)


def _seen_band(rng: Rng, kind: Kind, x: IQ, snr_db: float) -> tuple[float, float, float]:
    """The centre and width that a detector would measure, and the noise power per unit of bandwidth."""
    spectrum = mean_spectrum(x, _BINS if len(x) > 4096 else _BINS // 4)
    bins = len(spectrum)
    low, high = occupied_bins(spectrum)
    least = WIDTH * pick(rng, (rng.uniform(0.5, 1.3), log_uniform(rng, 0.1, 1.3))) if kind.has_carrier else 0.02
    density = amplitude(-snr_db) ** 2 / max((high - low) / bins, least)
    visible = min(density / bins * log_uniform(rng, 0.03, 1), float(spectrum.max()) / 4)
    low, high = occupied_bins(np.where(spectrum > visible, spectrum, 0))
    return (low + high) / 2 / bins - 0.5, max((high - low) / bins, least), density


def _bystanders(rng: Rng, x: IQ, center: float, width: float, is_jammer: bool) -> IQ:
    """A neighbour at the edge of the cut-out, or a weaker victim underneath."""
    count = len(x)
    narrower = log_uniform(rng, 1, 8)
    other = pick(rng, _BYSTANDERS).generate(rng, max(1024, count))[: max(16, int(count / narrower))]
    if is_jammer and chance(rng, 0.7):
        place, level_db = center + width * rng.uniform(-0.4, 0.4), rng.uniform(-22, -4)
    else:
        place = center + pick(rng, (-1, 1)) * (width * rng.uniform(0.55, 0.8) + WIDTH / narrower / 2)
        level_db = rng.uniform(-25, -8)
    return x + unit(resample(other, count)) * tone(rng, count, place) * np.float32(amplitude(level_db))


def _receiver_faults(rng: Rng, x: IQ, center: float, width: float, kind: Kind, noise_power: float) -> IQ:
    count, level = len(x), power(x) ** 0.5
    loudest_db = -4 if kind.waveform in ("ofdm", "sc-fdma", "noise") else -12
    if chance(rng, 0.3):
        drift = 1 + wander(rng, count, count / log_uniform(rng, 1, 30)) * pick(rng, (0, 0, 0.3))
        x = x + tone(rng, 1, 0) * drift * np.float32(level * amplitude(rng.uniform(-35, loudest_db)))
    for _ in range(pick(rng, (0, 0, 0, 0, 0, 1, 2, 4))):
        spur = tone(rng, count, center + width * rng.uniform(-0.8, 0.8))
        x = x + spur * np.float32(level * amplitude(rng.uniform(-40, loudest_db - 8)))
    for _ in range(pick(rng, (0, 1, 1, 2, 3) if kind.waveform == "noise" else (0, 0, 0, 1))):
        beneath = level if kind.waveform == "noise" else np.sqrt(noise_power)
        x = x + impairments.spur_forest(rng, count) * np.float32(beneath * amplitude(rng.uniform(-27, -9)))
    if chance(rng, 0.5 if kind.waveform == "noise" else 0.06):
        x = impairments.gain_ripple(rng, x, log_uniform(rng, 0.015, 0.2 if kind.waveform == "noise" else 0.04))
    if chance(rng, 0.15 if kind.waveform in ("noise", "carrier") else 0.03):
        x = x * impairments.hum(rng, count, rng.uniform(0.05, 0.5))
    if chance(rng, 0.08 + 0.4 * kind.skywave):
        x = x + impairments.crashes(rng, count) * np.float32(level * amplitude(rng.uniform(-25, -2)))
    if chance(rng, 0.2):
        x = impairments.iq_imbalance(x, rng.uniform(-45, -20))
    if chance(rng, 0.08):
        x = impairments.automatic_gain(x, int(log_uniform(rng, 300, 20000)), rng.uniform(0.2, 0.8))
    # Remotes and Wi-Fi stations are often next to the receiver.
    is_close = kind.waveform in ("ook", "fsk") or kind.name in ("wifi", "noise")
    if chance(rng, 0.3 if is_close or kind.waveform == "lfm" else 0.15):
        x = impairments.clip(x, level * log_uniform(rng, 0.15 if is_close else 0.6, 2.5))
    elif chance(rng, 0.3 if kind.waveform == "noise" else 0.1 * _is_jammer(kind)):
        x = impairments.few_bits(rng, x)
    if chance(rng, 0.1):
        # Whatever the amplifier adds rises and falls with the signal.
        x = x * (1 + white(rng, count) * np.float32(amplitude(rng.uniform(-30, -10))))
    if chance(rng, 0.15):
        x = impairments.quantise(x, np.sqrt(noise_power) * rng.uniform(0.4, 1.8))
    return x


def example(rng: Rng, kind: Kind, snr_db: float, count: int | None = None) -> CutOut:
    """A cut-out of one signal of this kind, at `snr_db` within its band."""
    count = count or _length(rng, kind)
    # No box is narrower than a voice channel, so a slow mode, or the noise in an audio passband, fills little of it.
    share = 0.25 if kind.name == "noise" else 0.06 + 0.3 * kind.skywave
    slower = log_uniform(rng, 1.5, count / 1500) if count > 4000 and chance(rng, share) else 1
    slower = 1 if kind.name in ("floor", "pulse") else min(slower, log_uniform(rng, 4, 24))
    x = _send(rng, kind, count if slower == 1 else fast_size(int(count / slower)))
    x = resample(x, count) if len(x) != count else x
    center, width, density = _seen_band(rng, kind, x, snr_db)
    if kind.name == "floor":
        # The box lies within a receiver's own noise, with no edge in sight.
        center, width, density = 0.0, rng.uniform(0.15, 0.55), 1e-4
    if chance(rng, 0.15):
        x = _bystanders(rng, x, center, width, _is_jammer(kind))

    if slower == 1 and chance(rng, kind.fills_span) and width < 0.6 and (snr_db > 0 or kind.waveform == "noise"):
        # The span is little wider than the signal, or narrower. One under the noise would never get a box.
        narrowest = {"ofdm": 0.3, "lfm": 0.12, "noise": 0.5}.get(kind.waveform, 0.85)
        is_cropped = chance(rng, 0.65 if kind.name == "fast-sweep" else 0.3)
        span = width * (rng.triangular(narrowest, 1, 1) if is_cropped else rng.uniform(1, 1.65))
        offset = rng.uniform(-0.5, 0.5) * abs(span - width) * pick(rng, (0, 1))
        size = fast_size(max(64, int(count * span)))
        x = resample(x * tone(rng, count, offset - center), size)
        span = size / count
        center, width, density = (
            (offset / span, width / span, density * span) if width < span else (0, 1, density * span)
        )
        x += white(rng, size) * np.float32(np.sqrt(density))
        if chance(rng, 0.7):
            x = impairments.roll_off(x, rng.uniform(0.36, 0.5), pick(rng, (2, 4, 8, 16)))
        if chance(rng, 0.3):
            center, width = 0, rng.uniform(0.8, 1)
    else:
        offset = rng.uniform(-0.5, 0.5) * max(0, 1 - 1.7 * width) * pick(rng, (0, 1, 1, min(1, width)))
        x = x * tone(rng, count, offset - center)
        center = offset
        if chance(rng, 0.35 if kind.name == "noise" else 0.16 * (snr_db > 3)):
            # A channel filter ahead of the recording leaves the signal on a pedestal of noise. Under a weak one,
            # the detector would box the pedestal.
            pedestal = min(1, width * log_uniform(rng, 1.05, max(1.6, slower)))
            middle = center + (pedestal - width) * rng.uniform(-0.45, 0.45)
            x += band_noise(rng, count, pedestal) * tone(rng, count, middle) * np.float32(np.sqrt(density * pedestal))
        else:
            x += white(rng, count) * np.float32(np.sqrt(density))
    x = _receiver_faults(rng, x, center, width, kind, density)

    error = log_uniform(rng, 1, 5) if chance(rng, 0.2) else rng.lognormal(0.02, 0.1)
    asked = min(1.0, width * error if slower == 1 else max(width, WIDTH * rng.uniform(0.6, 1.2)))
    # A box that is too wide has often taken in a spur or splatter on one side.
    center += rng.normal(0, 0.03) * asked + max(0, asked - width) * rng.uniform(-0.45, 0.45) * chance(rng, 0.4)
    if kind.waveform in ("ofdm", "noise") or kind.name == "sideband":
        # Fading and light load break these into pieces, each with a box of its own.
        piece = log_uniform(rng, 0.15, 0.7) if chance(rng, 0.12) and len(x) > 4000 else 1
        piece = piece if snr_db > _LEAST_SNR_OF_A_PIECE_DB or kind.waveform == "noise" else 1
        center, asked = center + min(width, asked) * (1 - piece) * rng.uniform(-0.45, 0.45), asked * piece
    blocked = []
    if chance(rng, 0.15):
        edge = center + pick(rng, (-1, 1)) * asked * rng.uniform(0.5, 0.75)
        blocked.append((edge, 1.0) if edge > center else (-1.0, edge))
    if chance(rng, 0.08) and not kind.has_carrier:
        notch = center + width * rng.uniform(-0.5, 0.5)
        blocked.append((notch, notch + width * log_uniform(rng, 0.003, 0.05)))
    for _ in range(pick(rng, (0, 0, 0, 1, 2)) if kind.name == "noise" else 0):
        # A crash of static lies across narrow signals, which are cut out of it.
        notch = center + width * rng.uniform(-0.5, 0.4)
        blocked.append((notch, notch + width * log_uniform(rng, 0.02, 0.2)))
    center = float(np.clip(center, -0.49, 0.49))
    x = x[: int(1.5 * FFT_SAMPLES / RATE_PER_WIDTH / asked)] if kind.jamming is None else x
    return Capture(x.astype(np.complex64)).cut_out(
        center, asked, snr_db - 10 * np.log10(max(1, asked / width)), blocked
    )
