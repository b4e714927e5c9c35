"""The compiled loops over one track's bins, which the tracker runs for every track in every step."""

import numpy as np

from models.core.arrays import Array
from models.dsp.compiled import compiled

_F = np.float32
_COVERED_RISE = _F(4)
_CEILING_DECAY = _F(0.8)


@compiled
def widen(values: Array, each_side: int) -> Array:
    """Each value becomes the largest within so many places. The reach doubles with each pass."""
    out, reach = values.copy(), 0
    while reach < each_side:
        shift = min(reach + 1, each_side - reach)
        before = out.copy()
        later, earlier = out[shift:], before[shift:]
        for i in range(len(later)):
            later[i] = before[i] if before[i] > later[i] else later[i]
        for i in range(len(earlier)):
            out[i] = earlier[i] if earlier[i] > out[i] else out[i]
        reach += shift
    return out


@compiled
def tail_edge(power: Array, tail: float, from_top: bool) -> float:
    """How many bins, from one end, hold this share of the power. Negative values cancel against their neighbours."""
    total = 0.0
    for value in power:
        total += value
    target, running, highest = tail * total, 0.0, 0.0
    if target > 0:
        for k in range(len(power)):
            running += power[len(power) - 1 - k if from_top else k]
            if running >= target:
                return k + (target - highest) / (running - highest)
            highest = max(highest, running)
    return 0.0


@compiled
def listen(
    power: Array, floor: Array, profile: Array, strong: Array, first: int, others: Array, younger: Array
) -> tuple[Array, Array, int, float, float, float]:
    """Sum each row of `power` over the `strong` bins, counted from `first`, in which other tracks leave it audible.

    Returns the sums less the floor and the others; the bins of the span that are clear; how many were summed; and the
    track's, the floor's and the others' power in those.
    """
    clear, weights = np.empty(len(floor), np.bool_), np.empty(len(strong), _F)
    for i in range(len(floor)):
        clear[i] = others[i] < _F(0.3) * floor[i] + _F(0.01) * profile[i]
    for is_retry in (False, True):
        own = heard = noise = crowd = _F(0)
        count = 0
        for i in range(len(strong)):
            at = first + i
            weights[i] = strong[i] and clear[at]
            own, heard, count = own + profile[at], heard + weights[i] * profile[at], count + (weights[i] > 0)
            noise, crowd = noise + weights[i] * floor[at], crowd + weights[i] * others[at]
        if is_retry or heard >= 0.25 * own:
            break
        # Too little of it is in the clear, so it is also heard where it is the stronger.
        for i in range(len(floor)):
            clear[i] |= profile[i] > max(2 * younger[i], 0.25 * others[i])
    excess = np.empty(len(power), _F)
    for row in range(len(power)):
        bins, total = power[row, first:], _F(0)
        for i in range(len(weights)):
            total += bins[i] * weights[i]
        excess[row] = total - (noise + crowd)
    return excess, clear, count, float(heard), float(noise), float(crowd)


@compiled
def learn(
    step: tuple[Array, Array, Array, Array, Array],
    masks: tuple[Array, Array],
    levels: tuple[Array, Array, Array],
    totals: tuple[Array, Array],
    near: tuple[int, int],
    rows: int,
    share: float,
    is_covered: bool,
    may_grow: bool,
) -> None:
    """Take `rows` rows into a track's arrays, in place. Its profile moves by `share` towards what they show.

    Args:
        step: Per bin, the rows' mean power over the floor, the other tracks' power, whether those leave the track to be
            seen, the floor, and the step's peak.
        masks, levels, totals: The track's body and reach; its profile and two ceilings; its own energy and that around.
        near: The bins that it can reach in this step.
    """
    (everything, others, clear, floor, peak), (body, reach), (profile, brief, mean) = step, masks, levels
    own, is_seen = np.empty(len(floor), _F), np.empty(len(floor), np.bool_)
    energy, around = totals
    for i in range(len(floor)):
        seen = everything[i] - others[i]
        # Under a newer emission, a rise is that one's.
        is_seen[i] = clear[i] & ((not is_covered) | (seen < _COVERED_RISE * profile[i] + floor[i]))
        own[i] = seen if is_seen[i] else profile[i]
        energy[i] += own[i] * _F(rows)
        around[i] += everything[i] * _F(rows)
    first, stop = near[0], min(near[1], len(floor))
    if may_grow:
        # A drifting carrier takes its bins along.
        strongest, beside = -np.inf, widen(body[first:stop], np.intp(2))
        for i in range(first, stop):
            strongest = max(strongest, own[i]) if body[i] else strongest
        for i in range(first, stop):
            body[i] |= beside[i - first] and own[i] > max(0.03 * strongest, 3 * floor[i])
    for i in range(first, stop):
        reach[i] |= body[i]
        profile[i] += _F(share) * ((max(own[i], _F(0)) if body[i] else _F(0)) - profile[i])
        if reach[i] and is_seen[i]:
            brief[i] = max(brief[i] * _CEILING_DECAY, peak[i] - _F(4) * floor[i])
            mean[i] = max(mean[i] * _CEILING_DECAY, everything[i] - others[i])
        brief[i], mean[i] = max(brief[i], profile[i]), max(mean[i], profile[i])


@compiled
def shown_bins(ratio: Array, body: Array, size: int, least: float, margin: int) -> Array:
    """The bins within `margin` of the `body` whose `ratio`, averaged over `size`, exceeds `least`."""
    count, half = len(ratio), size // 2
    # Outside its body, anything loud is somebody else.
    is_others = np.empty(count, np.bool_)
    for i in range(count):
        is_others[i] = ratio[i] > 2 + 2 * least and not body[i]
    is_others, is_near = widen(is_others, size), widen(body, margin)
    shows, total = np.empty(count, np.bool_), 0.0
    for i in range(-half - 1, half):
        total += ratio[min(max(i, 0), count - 1)]
    for i in range(count):
        total += ratio[min(i + half, count - 1)] - ratio[max(i - half - 1, 0)]
        shows[i] = total > least * size and is_near[i] and (body[i] or not is_others[i])
    start, has_body = 0, False
    for i in range(count + 1):
        if i < count and shows[i]:
            has_body |= body[i]
            continue
        # A short stretch by itself is chance.
        if i - start <= size and not has_body:
            for k in range(start, i):
                shows[k] = False
        start, has_body = i + 1, False
    return shows
