"""LTE (3GPP TS 36.211): its prefix at 15 kHz, which NR may share, and one of its own sequences or pilots."""

import numpy as np
from scipy import fft

from models.measure.excerpt import Excerpt
from models.measure.protocols import cellular
from models.measure.protocols.matcher import VARYING, Match, Matcher
from models.measure.series import TINY, power_of, turning

_SLOT = cellular.SYMBOLS_PER_HALF_MS
# Zadoff-Chu sequences of 63, without the middle subcarrier.
_PRIMARY = np.exp(-1j * np.pi * np.outer((25, 29, 34), np.arange(63) * np.arange(1, 64)) / 63) * (np.arange(63) != 31)
# Table 5.5.1.2-1: the uplink's sequences for one resource block, in eighths of a turn.
_BLOCK_PHASES = (
    "713533113153 113337155153 115557551517 711117551537 731717571713 153771177351 735553173351 577715371531 "
    "153177711371 157337511111 737115575537 317733513133 151151115551 335351137533 517573133371 371577113175 "
    "131713337737 511353553137 531151557715 731317735757 751111317157 737155555175 115555735153 117575171371 "
    "113133717551 153313315773 135535177375 575753171355 735373353377 355775735317 "
)
_BLOCKS = np.exp(0.25j * np.pi * np.array([list(map(int, word)) for word in _BLOCK_PHASES.split()]))
_PRIMARY_LIKENESS, _BLOCK_LIKENESS, _LEAST_BLOCKS, _MOST_BLOCK_SUBCARRIERS = 0.58, 0.92, 2, 256
_LEAST_COMB, _MOST_OTHER_COMB = 4.0, 0.5
_UPLINK_LIKENESS, _LEAST_UPLINK_SUBCARRIERS = 0.72, 24
# In cycles a subcarrier: half of 1/31, the slowest of the thirty groups' roots.
_SLOWEST_ROOT = 0.016


def _has_primary(carrier: cellular.Carrier) -> bool:
    return cellular.holds_sequence(carrier.steps, _PRIMARY, _PRIMARY_LIKENESS)


def _has_cell_pilots(carrier: cellular.Carrier) -> bool:
    """Symbols 0 and 4 of each slot have a pilot on every third or sixth subcarrier, and the others have none."""
    sizes = np.abs(carrier.grid)
    places = np.arange(len(sizes)) % _SLOT
    combs, chance = np.zeros(_SLOT, complex), np.zeros(_SLOT)
    np.add.at(combs, places, sizes @ turning(1 / 3, sizes.shape[1]))
    np.add.at(chance, places, power_of(sizes).sum(axis=1) / 4)
    for first in range(_SLOT):
        comb, scores = np.roll(combs, -first), np.roll(np.abs(combs) / np.sqrt(chance + TINY), -first)
        is_alike = abs(np.angle(comb[0] * comb[4].conjugate())) < 0.5
        least = min(abs(comb[0]), abs(comb[4]))
        if (
            is_alike
            and min(scores[0], scores[4]) > _LEAST_COMB
            and abs(comb[[2, 3, 5, 6]]).max() < _MOST_OTHER_COMB * least
        ):
            return True
    return False


def _has_uplink_pilots(carrier: cellular.Carrier) -> bool:
    """One symbol of a slot is a Zadoff-Chu sequence, whose steps are a tone. NR's skips every other subcarrier."""
    steps = carrier.steps
    sums = np.abs(steps).sum(axis=1) + TINY
    spectra = np.abs(fft.fft(steps, fft.next_fast_len(3 * steps.shape[1])))
    # The steps of a click are a tone too, but one that stands still.
    tones = spectra.max(axis=1) * (np.abs(fft.fftfreq(spectra.shape[1])[spectra.argmax(axis=1)]) > _SLOWEST_ROOT)
    is_wide = sums**2 > _LEAST_UPLINK_SUBCARRIERS * power_of(steps).sum(axis=1)
    is_on = is_wide & (sums > 0.3 * sums.max())
    pilots = np.flatnonzero(is_on & (tones > _UPLINK_LIKENESS * sums))
    return bool(np.bincount(pilots % _SLOT, minlength=1).max() >= 2 and 0.07 < len(pilots) / is_on.sum() < 0.4)


def _has_block_pilots(carrier: cellular.Carrier) -> bool:
    is_narrow = carrier.grid.shape[1] <= _MOST_BLOCK_SUBCARRIERS
    return is_narrow and cellular.holds_sequence(carrier.steps, _BLOCKS, _BLOCK_LIKENESS, _LEAST_BLOCKS)


_SIGNS = {
    "cell reference signals": _has_cell_pilots,
    "uplink reference signals": _has_uplink_pilots,
    "primary synchronisation signal": _has_primary,
    "uplink control sequences": _has_block_pilots,
}


def _match(excerpt: Excerpt) -> Match | None:
    carrier = cellular.find_carrier(excerpt, cellular.BASE_SPACING_HZ)
    sign = next((name for name, is_there in _SIGNS.items() if carrier and is_there(carrier)), None)
    return (f"15 kHz OFDM, LTE {sign}", cellular.parameters(cellular.BASE_SPACING_HZ)) if sign else None


# An uplink of n resource blocks is a single carrier at n times 180 kBd.
_UPLINK_RATES_HZ = tuple(180e3 * blocks for blocks in range(1, 101))
MATCHER = Matcher("lte", _match, (150e3, 65e6), 0.0004, _UPLINK_RATES_HZ, (cellular.BASE_SPACING_HZ,), kurtoses=VARYING)
