"""The compiled loops behind `models.recognition.windows`. numpy's vectorised arctangent runs between them."""

import math

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.compiled import compiled

SLOPE_POINTS = 5

_F = np.float32
_RUN = 64


@compiled
def _energy(x: IQ) -> float:
    parts, total = x.view(np.float32), _F(0)
    for i in range(len(parts)):
        total += parts[i] * parts[i]
    return float(total)


@compiled
def energy_middles(x: IQ, count: int) -> Array:
    """The middle sample of each of `count` stretches of equal energy."""
    runs, total = np.empty(-(-len(x) // _RUN)), 0.0
    for run in range(len(runs)):
        runs[run] = _energy(x[run * _RUN : (run + 1) * _RUN])
        total += runs[run]
    middles, run, before = np.empty(count, np.intp), 0, 0.0
    for k in range(count):
        target = (k + 0.5) / count * total
        while run < len(runs) - 1 and before + runs[run] < target:
            run, before = run + 1, before + runs[run]
        at, reached = run * _RUN, before + _energy(x[run * _RUN : run * _RUN + 1])
        while at < len(x) - 1 and reached < target:
            at, reached = at + 1, reached + _energy(x[at + 1 : at + 2])
        middles[k] = at
    return middles


@compiled
def pool_turns(x: IQ, first: int, count: int, out: Array) -> None:
    """Of `count` products of a sample with the conjugate of the one before, from `first`, averaged down to fit `out`.

    `out` is [4, points]. It takes their real and imaginary parts, and then those of the change across four points.
    """
    points = out.shape[1]
    early, late, re, im = x[first:], x[first + 1 :], np.empty(count, _F), np.empty(count, _F)
    for i in range(count):
        turn = late[i] * early[i].conjugate()
        re[i], im[i] = turn.real, turn.imag
    for k in range(points):
        start, stop = int(k * (count / points)), count if k == points - 1 else int((k + 1) * (count / points))
        real = imag = _F(0)
        for i in range(np.uintp(start), np.uintp(stop)):
            real, imag = real + re[i], imag + im[i]
        out[0, k], out[1, k] = real / _F(stop - start), imag / _F(stop - start)
    smooth = np.empty(points + 4, np.complex64)
    for k in range(points):
        real = imag = _F(0)
        for at in range(k - SLOPE_POINTS // 2, k + SLOPE_POINTS // 2 + 1):
            mirrored = np.uintp(-at - 1 if at < 0 else 2 * points - 1 - at if at >= points else at)
            real, imag = real + out[0, mirrored], imag + out[1, mirrored]
        smooth[k + 2] = complex(real, imag)
    smooth[0], smooth[1], smooth[points + 2], smooth[points + 3] = (
        smooth[points],
        smooth[points + 1],
        smooth[2],
        smooth[3],
    )
    for k in range(points):
        change = smooth[k + 4] * smooth[k].conjugate()
        out[2, k], out[3, k] = change.real, change.imag


@compiled
def traces(turns: Array, angles: Array) -> Array:
    """[rows, 4, points]: the amplitude, the frequency, the slope before its tanh, and the weight of the slope."""
    rows, _, points = turns.shape
    out = np.empty((rows, 4, points), _F)
    for row in range(rows):
        re, im, slope, size = turns[row, 0], turns[row, 1], angles[row, 1], out[row, 0]
        total = weighted = _F(0)
        for k in range(points):
            size[k] = math.sqrt(re[k] * re[k] + im[k] * im[k])
            total, weighted = total + size[k], weighted + abs(slope[k]) * size[k]
        to_mean, to_usual = _F(1 / (total / points + 1e-12)), _F(1 / (1.5 * (weighted / (total + 1e-12) + 1e-6)))
        for k in range(points):
            amplitude = _F(math.sqrt(size[k] * to_mean))
            trust = amplitude if amplitude < _F(1) else _F(1)
            size[k], out[row, 1, k] = _F(2) * amplitude - _F(1.5), _F(1.5) * trust * angles[row, 0, k]
            out[row, 2, k], out[row, 3, k] = slope[k] * to_usual, _F(2) * trust
    return out
