"""The period and the rate of a frequency sweep."""

import numpy as np

from models.core.arrays import IQ, Array
from models.measure.excerpt import Baseband
from models.measure.series import (
    TINY,
    autocorrelation,
    block_means,
    folded,
    lagged,
    moving_mean,
    peaks_of,
    power_of,
    vertex,
)

# In a shorter period, times the bandwidth, a sweep is no different from FM by a tone.
_LEAST_TIME_BANDWIDTH = 8
_LEAST_PERIODS = 1.6
_LEAST_REPETITION, _LEAST_KEPT = 0.25, 0.85
_ENOUGH_SWEEPS, _ENOUGH_HOPS = 4.5, 80
_PROFILE_BINS = 48
_LEAST_SPAN_SHARE = 0.5
# Over a period the frequency travels twice its span. Data, speech and hops travel further.
_MOST_TRAVEL = 2.6
_LEAST_SMOOTH_SHARE, _MOST_BEND = 0.7, 0.025


def _track(signal: Baseband, bandwidth_hz: float) -> tuple[IQ, float, float]:
    """Phasors whose angle is the frequency, their rate, and the hertz in a radian."""
    # At this lag the noise in the cut is uncorrelated, and so does not pull the angle towards the centre.
    lag = max(1, round(0.65 * signal.rate_hz / bandwidth_hz))
    return block_means(lagged(signal.samples, lag), lag), signal.rate_hz / lag, signal.rate_hz / lag / (2 * np.pi)


def lengthening(signal: Baseband, bandwidth_hz: float) -> float:
    """How many times as many samples it takes to measure a tone that sweeps or hops slowly. 1 for any other signal."""
    track, _, hz_per_radian = _track(signal, bandwidth_hz)
    if len(track) < 4096:
        return 1
    brief = block_means(track, 8)
    means = block_means(brief, len(brief) // 256)
    shares = np.angle(means) * hz_per_radian / bandwidth_hz
    is_tone = np.abs(means).mean() > max(0.85 * np.abs(brief).mean(), 0.5 * np.abs(track).mean())
    if not is_tone or np.ptp(np.quantile(shares, (0.05, 0.95))) < 0.07:
        return 1
    steps, strides = np.abs(np.diff(shares)), np.diff(block_means(shares, 8))
    glided = float(np.median(np.abs(strides))) * len(strides)
    if glided > 0.07 and np.mean(strides[1:] * strides[:-1] > 0) > 0.7:
        return max(1, _ENOUGH_SWEEPS / glided)
    hops = len(peaks_of(steps, 0.05))
    return max(1, _ENOUGH_HOPS / hops) if hops and np.median(steps) < min(0.4 * steps.mean(), 0.02) else 1


def _period(track: IQ, shortest: float) -> float | None:
    """The shortest lag at which the track repeats about as well as at any."""
    lags = int(len(track) / _LEAST_PERIODS)
    if lags < shortest + 4:
        return None
    sums = autocorrelation(track - track.mean(), lags).real / (len(track) - np.arange(lags))
    likeness = sums / (sums[0] + TINY)
    peaks = peaks_of(likeness, _LEAST_REPETITION)
    peaks = peaks[peaks > max(shortest / 2, int(np.argmax(likeness < 0)) or lags)]
    if not len(peaks):
        return None
    first = int(peaks[np.argmax(likeness[peaks] > 0.8 * likeness[peaks].max())])
    first += int(likeness[first : first + first // 4 + 1].argmax())
    if 1.12 * first > lags:
        return None
    period, multiple = vertex(likeness, first), 2
    # A later peak gives the period more exactly.
    while (near := round(period * multiple)) + (reach := int(period / 8) + 1) < lags:
        best = near - reach + int(likeness[near - reach : near + reach + 1].argmax())
        if likeness[best] < 0.6 * likeness[first]:
            break
        period, multiple = vertex(likeness, best) / multiple, 2 * multiple
    return period if period >= shortest else None


def _ramp(profile: Array) -> Array:
    """The longer of the rise and the fall of a profile that is read as a circle."""
    profile = np.roll(profile, -int(profile.argmin()))
    top = int(profile.argmax())
    return profile[: top + 1] if top >= 0.45 * len(profile) else profile[top:]


def sweep_parameters(signal: Baseband, bandwidth_hz: float, mask: Array | None) -> dict[str, float]:
    """The rate is negative for a sweep that falls, and is given only for a straight one."""
    track, rate_hz, hz_per_radian = _track(signal, bandwidth_hz)
    if (period := _period(track, _LEAST_TIME_BANDWIDTH * rate_hz / bandwidth_hz)) is None:
        return {}
    bins = int(min(_PROFILE_BINS, period))
    if mask is not None:
        # A pulsed chirp is judged on the part of the period in which it is on.
        bins = int(min(bins / max(float(mask.mean()), 0.02), period))
    profile = folded(track, period, bins)
    sizes = np.abs(profile)
    is_on = sizes > 0.3 * np.sqrt(moving_mean(power_of(profile), 3).max())
    # Over a few periods, hops and data may happen to repeat in part. Then the profile keeps less of their movement.
    kept = profile.std() / (block_means(track, max(1, round(period / bins))).std() + TINY)
    if is_on.sum() < 8 or kept < (_LEAST_KEPT if len(track) < 6 * period else _LEAST_KEPT / 2):
        return {}
    frequency_hz = (
        np.angle(np.roll(profile, -int(sizes.argmin()))[np.roll(is_on, -int(sizes.argmin()))]) * hz_per_radian
    )
    span_hz, steps = float(np.ptp(frequency_hz)), np.abs(frequency_hz - np.roll(frequency_hz, 1))
    ramp = _ramp(frequency_hz)
    # A staircase or a square wave covers its span in a few jumps.
    smooth_hz = np.minimum(np.abs(np.diff(ramp)), 2.5 * span_hz / len(ramp)).sum()
    is_sweep = span_hz > _LEAST_SPAN_SHARE * bandwidth_hz and steps.sum() < _MOST_TRAVEL * span_hz
    if not (is_sweep and len(ramp) >= 6 and smooth_hz > _LEAST_SMOOTH_SHARE * span_hz):
        return {}
    found = {"sweep_period_s": period / rate_hz}
    inner = ramp[len(ramp) // 8 + 1 : -(len(ramp) // 8) - 1]
    slope, start = np.polyfit(np.arange(len(inner)), inner, 1)
    if np.std(inner - start - slope * np.arange(len(inner))) < _MOST_BEND * span_hz:
        found["sweep_rate_hz_per_s"] = float(slope) * bins * rate_hz / period
    return found
