"""The compiled loops behind `models.recognition.features`, which runs the FFTs and the sorts between them.

Arrays are float32 or complex64. Constants are float32 too, since one double would halve a loop's speed.
"""

import math

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.compiled import compiled

_F = np.float32
_ZERO, _ONE, _TINY = _F(0), _F(1), _F(1e-12)
# An odd polynomial for the arctangent from 0 to 1, good to 2e-6 rad.
_ARCTAN = tuple(map(_F, (0.99997726, -0.33262347, 0.19354346, -0.11643287, 0.05265332, -0.01172120)))
_SLOPE_EDGES = tuple(map(_F, 10 ** np.linspace(-2.2, 0.8, 9)[1:-1] - 1e-3))


@compiled
def _log(value: float, least: float) -> float:
    return math.log10(value + least)


@compiled
def _sum(values: Array) -> float:
    total = _ZERO
    for i in range(len(values)):
        total += values[i]
    return float(total)


@compiled
def _dot(a: Array, b: Array) -> float:
    total = _ZERO
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@compiled
def _largest(values: Array) -> float:
    """Of values that are not negative, or 0. Their bits sort as integers, whose maximum vectorises."""
    bits, most = values.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        most = max(most, bits[i])
    return float(np.int32(most).view(np.float32))


@compiled
def _peak(values: Array) -> int:
    most = _F(_largest(values))
    for i in range(len(values)):
        if values[i] == most:
            return i
    return 0


@compiled
def _centre(values: Array) -> float:
    """Take away the mean, and return the standard deviation."""
    mean = _F(_sum(values) / len(values))
    for i in range(len(values)):
        values[i] -= mean
    return math.sqrt(_dot(values, values) / len(values))


@compiled
def _planar(x: IQ) -> tuple[Array, Array]:
    re, im = np.empty(len(x), _F), np.empty(len(x), _F)
    for i in range(len(x)):
        re[i], im[i] = x[i].real, x[i].imag
    return re, im


@compiled
def _powers(x: IQ) -> Array:
    out = np.empty(len(x), _F)
    for i in range(len(x)):
        out[i] = x[i].real * x[i].real + x[i].imag * x[i].imag
    return out


@compiled
def _delay_product(x: IQ, lag: int) -> IQ:
    late, out = x[lag:], np.empty(len(x) - lag, np.complex64)
    for i in range(len(out)):
        out[i] = late[i] * x[i].conjugate()
    return out


@compiled
def _polar(re: Array, im: Array) -> tuple[Array, Array]:
    size, angle = np.empty(len(re), _F), np.empty(len(re), _F)
    c0, c1, c2, c3, c4, c5 = _ARCTAN
    for i in range(len(re)):
        x, y = abs(re[i]), abs(im[i])
        size[i] = math.sqrt(x * x + y * y)
        t = (x if x < y else y) / ((y if x < y else x) + _F(1e-37))
        s = t * t
        a = t * (c0 + s * (c1 + s * (c2 + s * (c3 + s * (c4 + s * c5)))))
        a = _F(math.pi / 2) - a if x < y else a
        a = _F(math.pi) - a if re[i] < _ZERO else a
        angle[i] = -a if im[i] < _ZERO else a
    return size, angle


@compiled
def _turns(x: IQ) -> Array:
    """The instantaneous frequency in radians a sample, trusted less where the signal is below its mean power."""
    re, im = _planar(_delay_product(x, np.intp(1)))
    size, angle = _polar(re, im)
    for i in range(len(size)):
        angle[i] *= size[i] if size[i] < _ONE else _ONE
    return angle


@compiled
def _roots(values: Array) -> Array:
    out = np.empty(len(values), _F)
    for i in range(len(values)):
        out[i] = math.sqrt(values[i])
    return out


@compiled
def _histogram(values: Array, low: float, high: float, weights: Array, out: Array) -> None:
    """The root of each bin's share, with one bin for each place in `out`. Empty `weights` count as ones."""
    bins = len(out)
    start, scale, top = _F(low), _F(bins / (high - low)), _F(bins - 1)
    index = np.empty(len(values), np.uint32)
    for i in range(len(values)):
        place = (values[i] - start) * scale
        place = place if place > _ZERO else _ZERO
        # Neighbours count in separate tallies, so that none waits for the one before.
        index[i] = np.int32(place if place < top else top) * 8 + (i & 7)
    tallies = np.zeros(8 * bins, _F)
    for i in range(len(index)):
        tallies[index[i]] += weights[i] if len(weights) else _ONE
    total = _sum(tallies) + 1e-12
    for k in range(bins):
        out[k] = math.sqrt(_sum(tallies[8 * k : 8 * k + 8]) / total)


@compiled
def _pool(values: Array, starts: Array) -> tuple[Array, Array]:
    """The mean and the largest of the group from each start to the next. A group has at least one value."""
    mean, peak = np.empty(len(starts) - 1, _F), np.empty(len(starts) - 1, _F)
    for k in range(len(mean)):
        stop = max(starts[k + 1], starts[k] + 1)
        group = values[starts[k] : stop]
        mean[k], peak[k] = _sum(group) / (stop - starts[k]), _largest(group)
    return mean, peak


@compiled
def _running_mean(values: Array, size: int) -> Array:
    """As `scipy.ndimage.uniform_filter1d`, for a window no longer than the values."""
    count, half = len(values), size // 2
    padded, out = np.empty(count + size, _F), np.zeros(count, _F)
    middle = padded[half:]
    for i in range(count):
        middle[i] = values[i]
    for i in range(size - half):
        padded[max(0, half - 1 - i)] = values[min(i, half - 1)]
        middle[count + i] = values[count - 1 - i]
    share = _F(1 / size)
    for shift in range(size):
        moved = padded[shift:]
        for i in range(count):
            out[i] += moved[i] * share
    return out


@compiled
def _paired_powers(transform: IQ) -> Array:
    """From the FFT of a + jb, the power spectra [2, size / 2 + 1] of the real series a and b."""
    size = len(transform)
    out = np.empty((2, size // 2 + 1), _F)
    a, b, mirror = out[0], out[1], np.empty(size // 2 + 1, np.complex64)
    mirror[0] = transform[0]
    for i in range(1, len(mirror)):
        mirror[i] = transform[np.uintp(size - i)]
    for i in range(len(mirror)):
        z, w = transform[i], mirror[i]
        a[i] = (z.real + w.real) * (z.real + w.real) + (z.imag - w.imag) * (z.imag - w.imag)
        b[i] = (z.real - w.real) * (z.real - w.real) + (z.imag + w.imag) * (z.imag + w.imag)
    return out


@compiled
def _pair(a: Array, a_scale: float, b: Array, b_scale: float, size: int) -> IQ:
    """a + jb, scaled and padded, so that one FFT transforms both."""
    out = np.zeros(size, np.complex64)
    parts, first, second = out.view(np.float32), _F(a_scale), _F(b_scale)
    for i in range(len(a)):
        parts[2 * i] = a[i] * first
    for i in range(len(b)):
        parts[2 * i + 1] = b[i] * second
    return out


@compiled
def levelled(samples: IQ, size: int) -> tuple[IQ, Array]:
    """The samples at a mean power of 1 and padded to `size`, and the power of each."""
    level = _powers(samples)
    scale = _F(1 / (_sum(level) / len(level) + 1e-12))
    root, out = _F(math.sqrt(scale)), np.zeros(size, np.complex64)
    source, target = samples.view(np.float32), out.view(np.float32)
    for i in range(len(source)):
        target[i] = source[i] * root
    for i in range(len(level)):
        level[i] *= scale
    return out, level


@compiled
def spectrum_shape(transform: IQ, count: int) -> tuple[Array, Array, IQ]:
    """The pooled passband and its peaks; the power spectrum; and it paired with a flattened copy."""
    size, spectrum = len(transform), _powers(transform)
    for i in range(size):
        spectrum[i] = spectrum[i] * _F(1 / count) + _TINY
    # The cut-out's filter is shut beyond 0.4 of its rate, so 96 of 128 groups hold all that there is.
    out, width = np.empty(144, _F), size // 128
    for k in range(0, 96, 2):
        first = (k + 80) % 128 * width
        low, high = _sum(spectrum[first : first + width]), _sum(spectrum[first + width : first + 2 * width])
        out[k], out[k + 1] = _log(low / width, 1e-4), _log(high / width, 1e-4)
        out[96 + k // 2] = _log(_largest(spectrum[first : first + 2 * width]) * 2 * width / (low + high), 1e-6)
    # Flattening keeps lines and a narrow band from hiding the peaks of the autocorrelation.
    flattened, width, overall = np.empty(size, _F), size // 256, _sum(spectrum) / size
    for first in range(0, size, width):
        group, flat = spectrum[first : first + width], flattened[first:]
        scale = _F(1 / (_sum(group) / width + 0.05 * overall))
        for i in range(width):
            flat[i] = group[i] * scale if group[i] * scale < _F(6) else _F(6)
    return out, spectrum, _pair(spectrum, 1 / overall, flattened, size / _sum(flattened), size)


@compiled
def modulation(x: IQ, level: Array, size: int) -> tuple[IQ, Array, Array]:
    """The envelope paired with the frequency; their standard deviations; and the envelope's histogram."""
    envelope, frequency = _roots(level), _turns(x)
    spreads, histogram = np.empty(2, _F), np.empty(20, _F)
    _histogram(envelope, 0.0, 3.2, envelope[:0], histogram)
    spreads[0], spreads[1] = _centre(envelope), _centre(frequency)
    return _pair(envelope, 1 / (spreads[0] + 1e-12), frequency, 1 / (spreads[1] + 1e-12), size), spreads, histogram


@compiled
def rhythms(transform: IQ, slow_starts: Array, fast_starts: Array) -> tuple[Array, Array]:
    """For both series of a pair: the spectrum on a log axis, for slow patterns, and a linear one, for symbol rates."""
    spectra, out = _paired_powers(transform), np.empty((2, 96), _F)
    for row in range(2):
        spectrum = spectra[row]
        scale = 1 / (_sum(spectrum) / len(spectrum) + 1e-12)
        mean, peak = _pool(spectrum, slow_starts)
        for k in range(24):
            out[row, k] = _log(mean[k] * scale, 1e-6)
        for k in range(8, 24):
            # Bin 0 alone holds only rounding errors.
            ratio = peak[k] * scale / (mean[k] * scale + 1e-12) if slow_starts[k + 1] > 1 else 1.0
            out[row, 16 + k] = _log(ratio, 1e-6)
        mean, peak = _pool(spectrum, fast_starts)
        for k in range(28):
            out[row, 40 + k] = _log(mean[k] * scale, 1e-6)
            out[row, 68 + k] = _log(peak[k] * scale / (mean[k] * scale + 1e-12), 1e-6)
    return out, spectra


@compiled
def concentration(ascending: Array, whole: Array) -> Array:
    """The share of `whole` in its strongest 1, 3, 10... 1000 bins, with which `ascending` ends."""
    out, total = np.empty(7, _F), _sum(whole) + 1e-12
    for k, top in enumerate((1, 3, 10, 30, 100, 300, 1000)):
        out[k] = _sum(ascending[max(0, len(ascending) - top) :]) / total
    return out


@compiled
def repetition(x: IQ, transform: IQ, plain_starts: Array, flat_starts: Array) -> tuple[Array, int, IQ]:
    """The autocorrelation by lag; the best lag; and the match at that lag over time, in `match_step` samples.

    The value at index 96 is left for `symbol_line`.
    """
    echoes, out = _paired_powers(transform), np.zeros(100, _F)
    lags = min(len(x) * 3 // 4, len(transform) // 2)
    plain, flat = _roots(echoes[0, :lags]), _roots(echoes[1, :lags])
    to_plain, to_flat = 1 / (plain[0] + 1e-12), 1 / (flat[0] + 1e-12)
    mean, peak = _pool(plain, plain_starts)
    for k in range(32):
        out[max(0, k - 4)], out[28 + k] = _log(mean[k] * to_plain, 1e-3), _log(peak[k] * to_plain, 1e-3)
    peak = _pool(flat, flat_starts)[1]
    for k in range(32):
        out[60 + k] = _log(peak[8 + k] * to_flat, 1e-3)
    lag = 24 + _peak(flat[24:])
    out[92], out[93], out[94] = math.log10(lag), flat[lag] * to_flat, plain[lag] * to_plain
    out[95] = out[93] * math.sqrt(len(x)) / 30
    for k, multiple in enumerate((lag // 2, 2 * lag, 3 * lag)):
        out[97 + k] = _largest(flat[multiple - 2 : multiple + 3]) * to_flat

    step = match_step(lag)
    re, im = _planar(_delay_product(x, lag))
    if step > 1:
        for i in range(len(re) // step):
            re[i], im[i] = _sum(re[i * step : (i + 1) * step]) / step, _sum(im[i * step : (i + 1) * step]) / step
    re, im = re[: len(re) // step], im[: len(im) // step]
    _centre(re)
    _centre(im)
    return out, lag, _pair(re, 1.0, im, 1.0, len(re))


@compiled
def match_step(lag: int) -> int:
    return max(1, lag // 48)


@compiled
def symbol_line(transform: IQ, lag: int) -> float:
    """Whether the match comes and goes as a cyclic prefix does: a symbol lasts from 1.02 to 1.3 times the lag."""
    cycle = len(transform) * match_step(lag) / lag
    first, last = int(cycle / 1.3), int(cycle / 1.02)
    cycles = _powers(transform[: 4 * last + 8])
    return _log(_largest(cycles[first : last + 2]) / (_sum(cycles) / len(cycles) + 1e-12), 0.1)


@compiled
def _doubled(z: IQ, out: IQ) -> None:
    """Twice the phase at the same size."""
    for i in range(len(z)):
        re, im = z[i].real, z[i].imag
        scale = _ONE / (_F(math.sqrt(re * re + im * im)) + _TINY)
        out[i] = complex((re * re - im * im) * scale, (re * im + re * im) * scale)


@compiled
def nonlinearities(x: IQ, size: int) -> IQ:
    """[7, size]: x, its phase doubled and quadrupled, and its products with four circular delays of itself."""
    out, count = np.zeros((7, size), np.complex64), len(x)
    plain = out[0]
    for i in range(count):
        plain[i] = x[i]
    _doubled(x, out[1])
    _doubled(out[1, :count], out[2])
    for k, delay in enumerate((4, 16, 64, 512)):
        lag = delay % count
        head, tail, late, wrapped = out[3 + k], out[3 + k, lag:], x[lag:], x[count - lag :]
        for i in range(lag):
            head[i] = x[i] * wrapped[i].conjugate()
        for i in range(count - lag):
            tail[i] = late[i] * x[i].conjugate()
    return out


@compiled
def _median_of_seven(values: Array, middle: int) -> float:
    """Of the values around `middle`, on a circle."""
    for i in range(-3, 4):
        value, below, equal = values[(middle + i) % len(values)], 0, 0
        for k in range(-3, 4):
            other = values[(middle + k) % len(values)]
            below, equal = below + (other < value), equal + (other == value)
        if below <= 3 < below + equal:
            return float(value)
    return 0.0


@compiled
def lines(transforms: IQ, starts: Array) -> Array:
    """For each row, its three strongest lines: share, prominence and distance from the first; then its flatness."""
    size, groups = transforms.shape[1], len(starts) - 1
    out, spectrum, prominence = np.empty((len(transforms), 10), _F), np.empty(size, _F), np.empty(groups, _F)
    for row in range(len(transforms)):
        power = _powers(transforms[row])
        negative, upper = power[size - size // 2 :], spectrum[size // 2 :]
        for i in range(len(negative)):
            spectrum[i] = negative[i]
        for i in range(len(upper)):
            upper[i] = power[i]
        mean, peak = _pool(spectrum, starts)
        for k in range(groups):
            prominence[k] = peak[k] / (_median_of_seven(mean, k) + 1e-12)
        total, origin = _sum(spectrum) + 1e-12, groups / 2 - 0.5
        for rank in range(3):
            best = _peak(prominence)
            out[row, rank], out[row, 3 + rank] = _log(peak[best] / total, 1e-6), _log(prominence[best], 1e-6)
            out[row, 6 + rank] = abs(best - origin) / groups
            origin, prominence[best] = origin if rank else best, 0
        out[row, 9] = _largest(mean) / (_sum(mean) + 1e-12)
    return out.ravel()


@compiled
def short_time(transforms: IQ) -> tuple[Array, Array]:
    """How concentrated short transforms are and how their ridge moves; and each one's sharpness and energy.

    Indices 8 to 21 are left for the quantiles of the last two.
    """
    frames, size = transforms.shape
    grid, series, out = _powers(transforms.ravel()), np.empty((2, frames), _F), np.zeros(30, _F)
    mean, square, visits = np.zeros(size, _F), np.zeros(size, _F), np.zeros(size, _F)
    both, leaps = np.empty(frames - 1, _F), np.empty(frames - 1, _F)
    total = _sum(grid) + frames * 1e-12
    sharp = top = alike = drift = steady = norm_before = weight_before = 0.0
    ridge_before = move_before = 0
    for f in range(frames):
        row, before = grid[f * size : (f + 1) * size], grid[max(0, f - 1) * size :]
        energy, norm, shared, most = _TINY, _ZERO, _ZERO, -_ONE
        for k in range(size):
            mean[k] += row[k]
            square[k] += row[k] * row[k]
            energy, norm, shared = energy + row[k], norm + row[k] * row[k], shared + row[k] * before[k]
        ridge = 0
        for k in range(size):
            ridge, most = (k, row[k]) if row[k] > most else (ridge, most)
        weight, sharpness = energy / total, norm / (float(energy) * energy)
        series[0, f], series[1, f] = sharpness * size, weight * frames
        sharp, top = sharp + weight * sharpness, top + most / total
        visits[ridge] += weight
        if f:
            move, least = ((ridge - ridge_before + size // 2) & (size - 1)) - size // 2, min(weight, weight_before)
            both[f - 1], leaps[f - 1] = least, math.log2(_F(1 + abs(move)))
            alike += least * shared / math.sqrt(norm * norm_before + 1e-30)
            drift += least * ((move > 0) - (move < 0))
            steady += least * (f > 1 and move != 0 and abs(move - move_before) <= 1)
            move_before = move
        ridge_before, norm_before, weight_before = ridge, norm, weight
    flicker, weights = 0.0, _sum(both) + 1e-12
    for k in range(size):
        mean[k] /= frames
        flicker += square[k] / frames / (float(mean[k]) * mean[k] + 1e-12) * mean[k]
    out[0], out[1], out[2] = _log(sharp * size, 1e-3), top, _log(flicker / (_sum(mean) + 1e-12), 1e-3)
    out[3] = _log(_dot(mean, mean) / (_sum(mean) ** 2 + 1e-12) * size, 1e-3)
    out[4], out[5], out[6] = alike / weights, abs(drift) / weights, steady / weights
    out[7] = _log(_dot(visits, visits) * size, 1e-3)
    _histogram(leaps, 0.0, math.log2(size / 2), both, out[22:])
    return out, series


@compiled
def envelope_in_blocks(x: IQ, size: int) -> tuple[Array, Array]:
    """Within the blocks that are not silent: the kurtosis of each; and its mean, with the envelope's histogram."""
    blocks = len(x) // size
    level, kurtosis, out = _powers(x[: blocks * size]), np.empty(blocks, _F), np.empty(15, _F)
    relative, least, loud = np.empty(len(level), _F), 0.4 * (_sum(level) / len(level) + 1e-12), 0
    for first in range(0, len(level), size):
        block, kept = level[first : first + size], relative[loud * size : (loud + 1) * size]
        mean = _sum(block) / size + 1e-12
        if mean >= least:
            for i in range(size):
                kept[i] = block[i] * _F(1 / mean)
            kurtosis[loud] = _dot(kept, kept) / size
            loud += 1
    out[0] = _sum(kurtosis[:loud]) / loud
    _histogram(_roots(relative[: loud * size]), 0.0, 2.4, relative[:0], out[1:])
    return kurtosis[:loud], out


@compiled
def frequency_spread(x: IQ) -> Array:
    """The distribution of the instantaneous frequency, raw and smoothed, and of its slope."""
    re, im = _planar(_delay_product(x, np.intp(1)))
    out, at = np.empty(113, _F), 0
    for size, bins in ((1, 24), (3, 32), (16, 24)):
        weights, angle = _polar(re, im) if size == 1 else _polar(_running_mean(re, size), _running_mean(im, size))
        total = _sum(weights) + 1e-12
        middle, variance = _F(_dot(angle, weights) / total), _ZERO
        for i in range(len(angle)):
            variance += (angle[i] - middle) * (angle[i] - middle) * weights[i]
        spread = math.sqrt(variance / total) + 1e-4
        _histogram(angle, middle - 2.8 * spread, middle + 2.8 * spread, weights, out[at : at + bins])
        later, later_weights, scale = angle[size:], weights[size:], _F(1 / spread)
        decade, lean = np.empty(len(later), _F), _ZERO
        for i in range(len(later)):
            slope = later[i] - angle[i]
            lean += later_weights[i] * (_F(slope > _ZERO) - _F(slope < _ZERO))
            slope, (e0, e1, e2, e3, e4, e5, e6) = abs(slope) * scale, _SLOPE_EDGES
            low = _F(slope >= e0) + _F(slope >= e1) + _F(slope >= e2) + _F(slope >= e3)
            decade[i] = low + _F(slope >= e4) + _F(slope >= e5) + _F(slope >= e6)
        at += bins + 11
        _histogram(decade, 0.0, 8.0, later_weights, out[at - 11 : at - 3])
        out[at - 3], out[at - 2], out[at - 1] = middle, math.log10(spread), abs(lean) / total
    return out


@compiled
def coherence(x: IQ) -> Array:
    """The autocorrelation at six short lags of x with its envelope compressed, and of its second and fourth power."""
    z, out = np.empty(len(x), np.complex64), np.empty(18, _F)
    for i in range(len(x)):
        scale = _ONE / _F(math.sqrt(_F(math.sqrt(x[i].real * x[i].real + x[i].imag * x[i].imag)) + _TINY))
        z[i] = complex(x[i].real * scale, x[i].imag * scale)
    for order in range(3):
        re, im = _planar(z)
        for k, lag in enumerate((1, 2, 3, 5, 8, 16)):
            real = _dot(re[lag:], re) + _dot(im[lag:], im)
            out[6 * order + k] = math.hypot(real, _dot(im[lag:], re) - _dot(re[lag:], im)) / (len(z) - lag)
        if order == 0:
            for i in range(len(z)):
                z[i] = complex(re[i] * re[i] - im[i] * im[i], _F(2) * re[i] * im[i])
        elif order == 1:
            _doubled(z.copy(), z)
    return out


@compiled
def symbol_clocks(x: IQ, size: int) -> tuple[Array, Array]:
    """The envelope and the frequency; and [2, size], the two series in which their symbol rates make lines."""
    power, angle = _powers(x[1:]), _turns(x)
    series, clocks = np.empty((2, len(power)), _F), np.zeros((2, size), _F)
    mean = _F(_sum(angle) / len(angle))
    for i in range(len(power)):
        series[0, i], series[1, i] = math.sqrt(power[i]), angle[i]
        clocks[0, i], clocks[1, i] = power[i], (angle[i] - mean) * (angle[i] - mean)
    _centre(clocks[0, : len(power)])
    _centre(clocks[1, : len(power)])
    return series, clocks


@compiled
def symbol_levels(series: Array, transform: IQ) -> Array:
    """Sampled at the strongest symbol-rate line, keyed signals show a few levels; analogue ones do not."""
    size, out = len(transform), np.zeros(20, _F)
    strength, window = _powers(transform[: size // 2 + 1]), max(16, size // 128)
    around = _running_mean(strength, window)
    line = size // 50
    best = -1.0
    # A line is ranked by its prominence times its strength to the power of 0.15. Few can beat the best so far.
    most = _largest(strength) ** 0.15
    for k in range(size // 50, int(size * 0.49)):
        ratio = strength[k] / (around[k] + _TINY)
        if ratio * most > best and ratio * strength[k] ** 0.15 > best:
            line, best = k, ratio * strength[k] ** 0.15
    rate, phase = line / size, math.atan2(transform[line].imag, transform[line].real) / (2 * math.pi)
    values = np.empty(max(0, int(len(series) * rate) - 2), _F)
    if len(values) < 4:
        return out
    for i in range(len(values)):
        time = (i + 1 - phase) / rate
        at = min(int(time), len(series) - 2)
        values[i] = series[at] + (series[at + 1] - series[at]) * min(1.0, time - at)
    scale, fourth = _F(1 / (_centre(values) + 1e-6)), 0.0
    for i in range(len(values)):
        values[i] *= scale
        fourth += (values[i] * values[i]) * (values[i] * values[i])
    _histogram(values, -2.2, 2.2, values[:0], out[:16])
    out[16], out[17] = rate, _log(strength[line] / (around[line] + 1e-12), 1e-3)
    out[18], out[19] = fourth / len(values) / 3, _dot(values[1:], values) / (len(values) - 1)
    return out
