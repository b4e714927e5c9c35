"""What a strong transmission leaves elsewhere in the span: no emission, and no part of its measurements."""

import numpy as np

from monitor.track.envelopes import Envelopes
from monitor.track.pair import Pair


def is_click(pair: Pair) -> bool:
    """The splatter of a transmitter that switches on or off."""
    if pair.new.on_rows > max(8, 0.25 * pair.new.rows + 3) or pair.share > (0.3 if pair.is_near else 0.01):
        return False
    span = (pair.new.first_row - 3, pair.new.last_row + 4)
    parent, new = pair.parent.powers(*span) / pair.parent.level, pair.new.powers(*span)[3:-3]
    around = np.lib.stride_tricks.sliding_window_view(parent, 7)[new > 0]
    return bool(np.mean((around.max(axis=1) > 0.3) & (around.min(axis=1) < 0.3)) > 0.6)


def is_image(pair: Pair, envelopes: Envelopes) -> bool:
    """The mirror image that IQ imbalance leaves."""
    mirrored = len(pair.parent.body) - pair.new.center
    fits = abs(mirrored - pair.parent.center) <= 0.5 * pair.parent.width + 1 and pair.overlap < 0
    return fits and pair.is_within and pair.share < 0.03 and envelopes.is_mirrored(pair.new)


def is_clipping_product(pair: Pair) -> bool:
    is_young = (pair.new.first_row - pair.parent.first_row) * pair.step.resolution.row_s < 2
    return pair.parent.was_clipped and pair.is_within and is_young and pair.share < 0.3 and not pair.from_outset


def is_stray(pair: Pair) -> bool:
    """Something very much weaker that comes and goes with a strong transmitter."""
    is_faint = pair.share < 1e-5 or (pair.share < 3e-3 and pair.new_snr < 4)
    return is_faint and pair.is_within and not pair.from_outset and (pair.start_together or pair.parent.is_over)
