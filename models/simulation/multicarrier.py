"""OFDM and SC-FDMA: plain, Wi-Fi packets, and the partly loaded grids of LTE and NR."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import amplitude, chance, filtered, log_uniform, low_pass, pick, tone
from models.simulation.framing import slots
from models.simulation.single_carrier import psk_points, qam_points, zadoff_chu

_OVERSAMPLING = 3


def _points(rng: Rng, shape: tuple[int, ...], order: int | None = None) -> Array:
    order = order or pick(rng, (2, 4, 4, 4, 16, 16, 64, 256))
    constellation = psk_points(2) if order == 2 else qam_points(order)
    return constellation[rng.integers(order, size=shape)]


def modulate(grid: Array, size: int, prefixes: Array) -> IQ:
    """Rows of subcarriers to samples. `size` and `prefixes` (taken in turn) count samples before oversampling."""
    rows, used = grid.shape
    spectrum = np.zeros((rows, size * _OVERSAMPLING), np.complex64)
    spectrum[:, np.arange(used) - used // 2] = grid
    bodies = fft.ifft(spectrum, norm="ortho")
    lengths = np.resize(np.rint(prefixes * _OVERSAMPLING).astype(int), rows)
    longest = int(lengths.max())
    whole = np.concatenate((bodies[:, bodies.shape[1] - longest :], bodies), axis=1)
    return whole[np.arange(whole.shape[1]) >= (longest - lengths)[:, None]]


def _rows(count: int, size: int) -> int:
    return count // (size * _OVERSAMPLING) + 2


def _size(rng: Rng, count: int, sizes: tuple[int, ...]) -> int:
    """An FFT size that leaves at least three symbols to see."""
    return pick(rng, [size for size in sizes if 3.3 * size * _OVERSAMPLING <= count] or [min(sizes)])


def _finish(rng: Rng, x: IQ, count: int, width: float) -> IQ:
    start = int(rng.integers(max(1, len(x) - count + 1)))
    x = np.resize(x[start:], count)
    return filtered(x, low_pass(width * rng.uniform(0.52, 0.65), 14)) if chance(rng, 0.5) else x


def _cellular_prefixes(rng: Rng, size: int) -> Array:
    return size / 2048 * np.array(pick(rng, [[160] + [144] * 6] * 5 + [[176] + [144] * 13] * 2 + [[512]]))


def ofdm(rng: Rng, count: int) -> IQ:
    """Broadcast and textbook OFDM, with or without pilots, preambles and null symbols."""
    size = _size(rng, count, (32, 64, 64, 64, 128, 128, 256, 512, 1024, 2048, 4096))
    used = int(size * rng.uniform(0.55, 0.92))
    rows = _rows(count, size)
    grid = _points(rng, (rows, used))
    if chance(rng, 0.6):
        spacing, stagger = int(rng.integers(4, 16)), pick(rng, (0, 0, 3))
        is_pilot = (np.arange(used) + stagger * np.arange(rows)[:, None]) % spacing == 0
        grid = np.where(is_pilot, _points(rng, (used,), 2) * pick(rng, (1, 1.33)), grid)
    if chance(rng, 0.55):
        frame = int(log_uniform(rng, 5, 80))
        if chance(rng, 0.5):
            # A header at its own level, mostly zero bits and so sharply peaked, and padding to end the packet.
            place = np.arange(rows) % frame
            grid[place > 2] *= amplitude(rng.uniform(-2, 6))
            grid[place == 2] = np.where(rng.random(used) < rng.uniform(0.3, 0.8), 1, grid[place == 2])
            grid[place == frame - 1, int(rng.integers(used)) :] = pick(rng, (0, 1))
        grid[::frame] = _points(rng, (used,), 2) * (np.arange(used) % 2) * pick(rng, (0, 1.41, 1.41))
        grid[1::frame] = _points(rng, (used,), 2)
    if chance(rng, 0.7):
        grid[:, used // 2] = 0
    prefix = size * pick(rng, (1 / 4, 1 / 4, 1 / 4, 1 / 8, 1 / 8, 1 / 14, 1 / 16, 1 / 32 if size >= 256 else 1 / 8))
    x = _finish(rng, modulate(grid, size, np.array([prefix])), count, used / size / _OVERSAMPLING)
    return slots(rng, x, 8 * size * _OVERSAMPLING) if chance(rng, 0.25) else x


def wifi(rng: Rng, count: int) -> IQ:
    """802.11a/g/n/ac packets: short and long training, pilots, short gaps and acknowledgements."""
    size, used = pick(rng, ((64, 53), (64, 57), (64, 57), (128, 117), (256, 245)))
    carriers = np.arange(used) - used // 2
    short = _points(rng, (1, used), 4) * (carriers % 4 == 0) * 2
    long = _points(rng, (1, used), 2)
    pilots = np.abs(carriers) % 14 == 7
    typical, gap = log_uniform(rng, 4, 300), log_uniform(rng, 0.3, 60)
    order = pick(rng, (2, 4, 16, 64))
    levels = (1.0, amplitude(rng.uniform(-14, 3)))
    parts: list[Array] = []
    while sum(map(len, parts)) < count:
        reply = len(parts) % 4 == 2 and chance(rng, 0.6)
        rows = min(3 if reply else int(typical * rng.uniform(0.5, 1.5)) + 2, _rows(count, size))
        data = _points(rng, (rows, used), order)
        data[:, pilots] = _points(rng, (rows, 1), 2)
        grid = np.concatenate((short, short, long, long, data)) * (carriers != 0)
        prefixes = np.array([1 / 2, 0, 1 / 2, 0] + [1 / 4 if reply or typical < 100 else 1 / 8] * rows) * size
        parts.append(modulate(grid, size, prefixes) * np.float32(levels[reply]))
        parts.append(np.zeros(int(gap * rng.uniform(0.3, 2) * size * _OVERSAMPLING), np.complex64))
    return _finish(rng, np.concatenate(parts)[:count], count, used / size / _OVERSAMPLING)


def downlink(rng: Rng, count: int) -> IQ:
    """An LTE or NR carrier at any load: reference signals, control symbols, synchronisation and scheduled blocks."""
    size = _size(rng, count, (128, 128, 256, 512, 1024, 1536, 2048, 2048, 2048))
    blocks = {128: 6, 256: pick(rng, (15, 20)), 512: 25, 1024: 50, 1536: 75, 2048: 100}[size]
    used, first = blocks * 12, int(rng.integers(14))
    rows = _rows(count, size) + first
    symbol, subframe = np.arange(rows) % 14, np.arange(rows) // 14
    load = pick(rng, (0.0, rng.uniform(0, 0.3), rng.uniform(0, 1), 1.0))
    group = pick(rng, (1, 2, 4, max(1, blocks // 4)))
    scheduled = rng.random((subframe[-1] + 1, blocks // group + 1)) < load * rng.uniform(0.5, 2, (subframe[-1] + 1, 1))
    level = np.repeat(scheduled, group * 12, axis=1)[subframe, :used].astype(np.float32)
    control = symbol < rng.integers(1, 4)
    level[control] = np.repeat(rng.random((control.sum(), used // 4)) < 0.1 + 0.7 * load, 4, axis=1)
    grid = _points(rng, (rows, used), pick(rng, (4, 16, 64))) * level
    ports = pick(rng, (1.0, rng.random()))
    comb = (np.arange(used) + 3 * (symbol % 7 == 4)[:, None]) % 6
    reference = np.isin(symbol % 7, (0, 4))[:, None] * ((comb == 0) + ports * (comb == 3) * chance(rng, 0.7))
    grid = np.where(reference > 0, _points(rng, (rows, used), 4) * reference * amplitude(rng.uniform(0, 4)), grid)
    beacon = ((subframe + rng.integers(5)) % 5 == 0) & (symbol >= 5) & (symbol <= 10)
    grid[beacon, used // 2 - 36 : used // 2 + 36] = _points(rng, (int(beacon.sum()), 72), 4)
    if chance(rng, 0.2) and subframe[-1] > 3:
        grid[(subframe + rng.integers(5)) % 5 < 2] = 0
    x = modulate(grid[first:], size, _cellular_prefixes(rng, size))
    if chance(rng, 0.3):
        other_cell = _points(rng, grid.shape, 4) * np.roll((reference > 0) | (level > 0), 1, axis=1)
        echo = modulate(other_cell[first:], size, np.array([size * 0.0714]))
        x = x + amplitude(rng.uniform(-15, -2)) * np.resize(np.roll(echo, int(rng.integers(size))), len(x))
    return _finish(rng, x, count, used / size / _OVERSAMPLING)


def idle_blocks(rng: Rng, count: int) -> IQ:
    """A few blocks of a lightly loaded carrier, whose reference symbols are all that stands out."""
    size = _size(rng, count, (32, 48, 64, 96, 160))
    used, rows = int(size * rng.uniform(0.6, 0.85)), _rows(count, size) + 14
    symbol, subframe = np.arange(rows) % 14, np.arange(rows) // 14
    comb = (np.arange(used) + 3 * (symbol % 7 == 4)[:, None]) % pick(rng, (3, 3, 6)) == 0
    level = (np.isin(symbol % 7, (0, 4))[:, None] & comb).astype(np.float32)
    is_scheduled = rng.random((subframe[-1] + 1, used // 12 + 1)) < pick(rng, (0, 0.05, 0.25))
    level = np.maximum(level, np.repeat(is_scheduled, 12, axis=1)[subframe, :used] * rng.uniform(0.4, 1))
    if chance(rng, 0.4) and subframe[-1] > 3:
        level[(subframe + rng.integers(5)) % 5 < pick(rng, (1, 2))] = 0
    x = modulate(_points(rng, (rows, used), 4) * level, size, _cellular_prefixes(rng, size))
    return _finish(rng, x, count, used / size / _OVERSAMPLING)


def sync_block(rng: Rng, count: int) -> IQ:
    """NR's four-symbol synchronisation blocks, on an otherwise idle carrier."""
    if count < 3000:
        return wifi(rng, count)
    rows = _rows(count, 256)
    grid = _points(rng, (rows, 240), 4)
    symbol = np.arange(rows) % pick(rng, (6, 7, 14, 28))
    sequence = np.zeros(240, np.complex64)
    sequence[56:183] = _points(rng, (127,), 2) * amplitude(pick(rng, (0, 3)))
    grid[symbol == 0] = sequence
    grid[symbol == 2, 48:192] = np.pad(_points(rng, (127,), 2), (8, 9))
    grid[symbol > 3] = 0
    return _finish(rng, modulate(grid, 256, np.array([18]))[:count], count, 240 / 256 / _OVERSAMPLING)


def sc_fdma(rng: Rng, count: int) -> IQ:
    """DFT-spread OFDM: plain, LTE uplink with its reference symbols, and sidelink with control and guard."""
    size = _size(rng, count, (64, 64, 128, 128, 256, 256, 512, 1024, 1536))
    used = max(36, int(size * rng.uniform(0.55, 0.9)) // 12 * 12)
    rows = _rows(count, size) + 14
    style = pick(rng, ("plain", "uplink", "uplink", "sidelink", "sidelink"))
    symbol = np.arange(rows) % 14
    is_reference = np.isin(symbol, {"plain": (), "uplink": (3, 10), "sidelink": (2, 5, 8, 11)}[style])

    def allocation(width: int, order: int) -> Array:
        spread = fft.fft(_points(rng, (rows, width), order), norm="ortho")
        for row in np.flatnonzero(is_reference):
            spread[row] = np.resize(zadoff_chu(width - 1, int(rng.integers(1, width - 1))), width)
        return spread

    order = pick(rng, (4, 4, 16, 16, 64))
    if style == "sidelink" and used > 60 and chance(rng, 0.8):
        grid = np.hstack((allocation(24, 4) * amplitude(pick(rng, (0, 3, 3))), allocation(used - 24, order)))
    else:
        grid = allocation(used, order)
    if style == "sidelink":
        grid[symbol == 13] = 0
    if style == "uplink" and chance(rng, 0.3):
        grid *= np.repeat(10 ** (rng.uniform(-6, 0, rows // 14 + 1) / 20), 14)[:rows, None]
    prefixes = (
        np.array([size * pick(rng, (1 / 4, 1 / 8, 1 / 14))]) if style == "plain" else _cellular_prefixes(rng, size)
    )
    x = modulate(grid[pick(rng, (0, int(rng.integers(14)))) :], size, prefixes)[:count]
    x = _finish(rng, x * tone(rng, len(x), 0.5 / size / _OVERSAMPLING), count, used / size / _OVERSAMPLING)
    return slots(rng, x, 14 * size * _OVERSAMPLING) if chance(rng, 0.2) else x
