"""AM and FM with what they carry (speech, music, stereo multiplex, video), bare carriers and noise."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import (
    WIDTH,
    amplitude,
    band_noise,
    chance,
    filtered,
    hold,
    log_uniform,
    low_pass,
    oscillator,
    phasor,
    pick,
    runs,
    smooth,
    tone,
    unit,
    wander,
    white,
)
from models.simulation.framing import slots


def speech(rng: Rng, count: int, top: float) -> Array:
    """Voiced syllables with moving formants and pauses, at unit power. `top` stands for 3.4 kHz."""
    hertz = top / 3400
    pitch = log_uniform(rng, 90, 260) * hertz * (1 + 0.12 * wander(rng, count, 0.15 / hertz))
    pulses = np.diff(np.floor(np.cumsum(pitch, dtype=np.float64) + rng.random()), prepend=0).astype(np.float32)
    source = unit(pulses) + rng.standard_normal(count, dtype=np.float32) * log_uniform(rng, 0.03, 0.6)
    size = fft.next_fast_len(count, real=True)
    spectrum, f = fft.rfft(source, size), (fft.rfftfreq(size) / hertz).astype(np.float32)
    channel = low_pass(3400, 8)(f) * (1 - low_pass(250, 3)(f))
    voice = np.zeros(count, np.float32)
    for low, high, level in ((300, 850, 1.0), (850, 2800, log_uniform(rng, 0.15, 1.2))):
        formant = 1 / (1 + 1j * (f - rng.uniform(low, high)) / np.float32(rng.uniform(60, 400)))
        strength = np.abs(1 + 0.7 * wander(rng, count, 0.07 / hertz))
        voice += level * unit(fft.irfft(spectrum * formant * channel, size)[:count]) * strength
    syllables = np.clip(wander(rng, count, 0.11 / hertz) + rng.uniform(0.2, 1.2), 0, 1.5)
    syllables += syllables.max() < 0.3
    if chance(rng, 0.4) and count * hertz > 0.6:
        talk = runs(np.tile([1.0, 0.0], 8), np.tile([0.3, 0.2], 8) * rng.uniform(1, 6, 16) / hertz, count)
        syllables *= smooth(talk[:: pick(rng, (1, -1))], 0.01 / hertz)
    return unit(voice * syllables + rng.standard_normal(count, dtype=np.float32) * np.float32(1e-3))


def _music(rng: Rng, count: int, top: float) -> Array:
    corner, slope = top * log_uniform(rng, 0.03, 1.5), rng.uniform(0.5, 1.2)
    x = unit(filtered(white(rng, count), lambda f: low_pass(top)(f) * low_pass(corner, slope)(f)).real)
    for _ in range(rng.integers(0, 5)):
        note = tone(rng, count, top * log_uniform(rng, 0.02, 0.6)).real
        x += note * np.maximum(wander(rng, count, 800 / top), 0) * 2
    return unit(x * (1 + rng.uniform(0, 0.4) * wander(rng, count, 400 / top)))


def _test_tones(rng: Rng, count: int, top: float) -> Array:
    tones = [tone(rng, count, top * log_uniform(rng, 0.1, 1)).real for _ in range(pick(rng, (1, 1, 2, 3, 4)))]
    return unit(np.sum([each * np.float32(rng.uniform(0.4, 1)) for each in tones], axis=0))


def audio(rng: Rng, count: int, top: float) -> Array:
    """A programme that peaks at about 1, as a transmitter's limiter leaves it."""
    x = pick(rng, (speech, speech, speech, _music, _music, _test_tones))(rng, count, top)
    x = np.tanh(x * log_uniform(rng, 0.1, 1.0))
    return x / max(float(np.abs(x).max()), 1e-9)


def am(rng: Rng, count: int) -> IQ:
    x = (1 + rng.uniform(0.3, 1.0) * audio(rng, count, WIDTH / 2 * rng.uniform(0.6, 1))).astype(np.complex64)
    return x * oscillator(x.real * rng.normal(0, 2e-5))


def sideband(rng: Rng, count: int) -> IQ:
    """SSB and DSB with the carrier suppressed."""
    if chance(rng, 0.25):
        return pick(rng, (speech, _music))(rng, count, WIDTH / 2).astype(np.complex64)
    top = WIDTH * rng.uniform(0.7, 1)
    upper = unit(filtered(speech(rng, count, WIDTH), lambda f: (f > 0) & (f < top)))
    if chance(rng, 0.5):
        # A speech processor clips the envelope, and filters it again.
        limited = upper / np.sqrt(np.abs(upper) ** 2 + np.float32(log_uniform(rng, 0.01, 2)))
        upper = filtered(limited, lambda f: (f > 0) & (f < top))
    return upper * tone(rng, count, -WIDTH / 3)


def narrow_fm(rng: Rng, count: int) -> IQ:
    """Two-way radio: speech or audio tones, often over a sub-audible squelch tone."""
    index = log_uniform(rng, 0.6, 2.5)
    top = WIDTH / 2 / (index + 0.6)
    if chance(rng, 0.1):
        shifts = hold(rng.choice([1200.0, 2200.0], count // 8 + 1), count, 3400 / 1200 / top)
        message = oscillator(shifts * top / 3400).real
    else:
        message = audio(rng, count, top)
    if chance(rng, 0.4):
        message = message + 0.15 * tone(rng, count, top * rng.uniform(67, 250) / 3400).real
    return oscillator(message * index * top)


def wide_fm(rng: Rng, count: int) -> IQ:
    """Broadcast: mono, or the stereo multiplex with its pilot and data subcarrier."""
    kilohertz = WIDTH / 190
    message = audio(rng, count, 15 * kilohertz) * rng.uniform(0.4, 0.9)
    if chance(rng, 0.6):
        pilot = tone(rng, count, 19 * kilohertz)
        difference = _music(rng, count, 15 * kilohertz) * log_uniform(rng, 0.01, 0.15)
        data = band_noise(rng, count, 4.8 * kilohertz).real * 0.04
        message = message + 0.09 * pilot.imag + difference * (pilot**2).imag + data * (pilot**3).imag
    return oscillator(message * 75 * kilohertz)


def video_fm(rng: Rng, count: int) -> IQ:
    """Composite video: line sync, colour burst, a picture that changes slowly from line to line, and sound."""
    line = int(log_uniform(rng, 900, 3500))
    lines = count // line + 2
    across = np.arange(line) / line
    pictures = [np.tanh(wander(rng, line, line / log_uniform(rng, 2, 60)) + rng.normal()) for _ in range(2)]
    blend = 0.5 + 0.5 * np.tanh(wander(rng, lines, 25))[:, None]
    picture = 0.35 + rng.uniform(0.05, 0.35) * (blend * pictures[0] + (1 - blend) * pictures[1])
    frame = np.where(across < 0.075, -0.3, np.where((across < 0.15) | (across > 0.975), 0.0, picture))
    if chance(rng, 0.15):
        frame[rng.integers(lines) :][:20, across > 0.075] = 0
    colour = ((across > 0.085) & (across < 0.125)) * 0.15 + (across > 0.15) * np.abs(pictures[0]) * rng.uniform(0, 0.15)
    start = int(rng.integers(line))
    message = frame.ravel()[start : start + count].astype(np.float32)
    message += np.tile(colour, lines)[start : start + count] * tone(rng, count, min(0.2, 227.5 / line)).real
    message += rng.standard_normal(count, dtype=np.float32) * log_uniform(rng, 0.003, 0.05)
    if chance(rng, 0.6):
        message += (message - smooth(message, line / log_uniform(rng, 20, 150))) * rng.uniform(0.5, 3)
    if chance(rng, 0.4) and line > 1800:
        message += tone(rng, count, 400 / line).real * rng.uniform(0.02, 0.15)
    return oscillator(smooth(message - message.mean(), 2) * WIDTH * log_uniform(rng, 0.3, 0.9))


def noise_fm(rng: Rng, count: int) -> IQ:
    """A carrier whose frequency follows Gaussian noise."""
    deviation = WIDTH / 5
    top = max(deviation / log_uniform(rng, 0.35, 60), 25 / count)
    if chance(rng, 0.7):
        message = band_noise(rng, count, 2 * top).real
    else:
        message = filtered(white(rng, count), low_pass(top, pick(rng, (1, 2, 4)))).real
    return oscillator(unit(message) * deviation / (1 + top / deviation / 4))


def carrier(rng: Rng, count: int) -> IQ:
    """An oscillator: steady, or drifting and settling by a little."""
    x = tone(rng, count, 0.0)
    if chance(rng, 0.4):
        x *= phasor(wander(rng, count, count / log_uniform(rng, 0.5, 8)) * log_uniform(rng, 0.01, 2))
    if chance(rng, 0.15):
        x *= phasor(tone(rng, count, log_uniform(rng, 1e-3, 3e-2)).real * log_uniform(rng, 1e-3, 1e-2))
    if chance(rng, 0.2):
        # A spur from an unlocked oscillator wobbles in level and in phase.
        knot = max(60, count / log_uniform(rng, 2, 100))
        x *= (1 + rng.uniform(0, 0.4) * wander(rng, count, knot)) * phasor(
            wander(rng, count, knot) * rng.uniform(0, 0.3)
        )
    return x


def floor(rng: Rng, count: int) -> IQ:
    """A receiver's noise over the whole band, flat or domed."""
    return filtered(white(rng, count), low_pass(log_uniform(rng, 0.15, 1), pick(rng, (1, 2, 4))))


def noise(rng: Rng, count: int) -> IQ:
    """Gaussian noise, flat or shaped as filters leave it: domed, tilted, rippled, peaked or with sheer edges."""
    if chance(rng, 0.3):
        # A digital noise source has edges as sheer as OFDM's, which must not be what tells the two apart.
        edge = log_uniform(rng, 1e-4, 0.02)
        return filtered(white(rng, count), lambda f: np.clip(0.5 + (WIDTH / 2 - np.abs(f)) / edge, 0, 1))
    order = pick(rng, (1.0, 2.0, 3.0, 5.0, 10.0, 30.0, 30.0))
    cutoff = WIDTH / 2 * min(1, order / 4)
    shape_db = wander(rng, 512, log_uniform(rng, 20, 200)) * pick(rng, (0, 0.5, 1, 3))
    axis = np.linspace(-0.5, 0.5, 512)

    def response(f: Array) -> Array:
        return low_pass(cutoff, order)(f) * np.interp(f, axis, 10 ** (shape_db / 20)).astype(np.float32)

    x = filtered(white(rng, count), response)
    if chance(rng, 0.15):
        x *= 1 + (amplitude(rng.uniform(0, 1.5)) - 1) * wander(rng, count, count / log_uniform(rng, 1, 10))
    return slots(rng, x, 1500) if chance(rng, 0.1) else x
