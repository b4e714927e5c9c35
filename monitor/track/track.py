"""One transmission as the detector knows it: where it is, when it is on, and how strong."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from models.core.arrays import Array
from models.dsp.bands import occupied_bins
from models.dsp.kernels import profiles
from models.dsp.kernels.series import typical
from monitor.detect.hints import FloorHint
from monitor.detect.masks import split_at_gaps, stretches
from monitor.detect.spectra import Resolution, SpectrogramBlock, noise_ceiling
from monitor.schema.merges import UNDONE

RECENT_ROWS = 512
_ON_DEVIATIONS = 4.5
# Below this share of its usual power a transmitter is off, however far above the noise that still is.
_OFF_SHARE = 0.01
_REMEASURE_AT = 1.5
# Remotes repeat their frames, and slow keying has long spaces. Both scale with the symbol.
_PAUSE_SYMBOLS, _LONGEST_REPEAT_PAUSE_S = 1500, 0.15
_SHORTEST_FRAME_S = 0.01
_PAUSE_S, _LONGEST_PAUSE_S = 0.015, 0.25


@dataclass(frozen=True)
class Hearing:
    """What one step showed of one track.

    Attributes:
        rows: Of the step, those that it was on in.
        excess: Its power in each row of the step.
        others: The power per bin of all other emissions.
        clear: The bins in which those leave it to be seen.
        heard_row: The last in which it was on, or may have been.
        is_covered: A newer emission lies on it.
    """

    rows: Array
    excess: Array
    others: Array
    clear: Array
    heard_row: int
    is_over: bool
    is_covered: bool
    blur_rows: int


def rows_on(
    excess: Array, noise: float, bins: float, level: float, least: float, resolution: Resolution
) -> tuple[Array, int]:
    """In which rows a band's `excess` power shows a signal of about `level`, and over how many rows that was judged.

    A weak signal is averaged over as many rows as it takes to tell half of its level from the noise.
    """
    span = 1
    while (limit := noise * (noise_ceiling(resolution.independent(span, bins), _ON_DEVIATIONS) - 1)) > level / 2:
        if 2 * span + 1 > len(excess):
            whole = noise * (noise_ceiling(resolution.independent(len(excess), bins), 3) - 1)
            is_on = excess.mean() > max(whole, least, level / 4, 0.1 * noise)
            return np.arange(len(excess) if is_on else 0), len(excess)
        span = 2 * span + 1
    if span == 1:
        return (excess > max(limit, least, _OFF_SHARE * level, 0.2 * noise)).nonzero()[0], 1
    smoothed = ndimage.uniform_filter1d(excess, span, mode="constant")
    return np.flatnonzero(smoothed > max(limit, least, 0.4 * level)), span


def pause_rows(resolution: Resolution, rows_lasted: int, blur_rows: int) -> int:
    """The longest pause that does not end an emission: 15 ms, or a tenth of its age up to 250 ms."""
    seconds = min(max(0.1 * rows_lasted * resolution.row_s, _PAUSE_S), _LONGEST_PAUSE_S)
    return max(resolution.rows_in(seconds), 6, min(2 * blur_rows, resolution.rows_per_step))


def powers_in(recent: Array, recent_stop: int, first_row: int, stop_row: int) -> Array:
    """These rows of the powers that end at `recent_stop`; zero beyond them."""
    out, at = np.zeros(max(0, stop_row - first_row), recent.dtype), first_row - recent_stop + len(recent)
    known = recent[max(0, at) : max(0, at + len(out))]
    out[max(0, -at) :][: len(known)] = known
    return out


def _without_clipping_products(energy: Array) -> Array:
    """The bins to keep. Clipping sprays the span with what was never on the air: under a third of the power."""
    kept = energy > energy.max() / 300
    for first, stop in stretches(kept):
        kept[first:stop] = energy[first:stop].max() > energy.max() / 20
    return kept | (energy[kept].sum() < 0.7 * energy.sum())


class Track:
    """
    Attributes:
        body: The bins that are its own, and are measured.
        reach: Its body, and the bins of its images, clicks and clipping products.
        profile: Its recent power per bin while on.
        brief_ceiling, mean_ceiling: The most that it has lately put in each bin, in one row and over a step.
        band: The edges of its 99% band, in bins.
        core: The bins of that band.
        extent: The width to show to the recognisers.
        around: The energy in every bin while it was on, whoever sent it.
        first_width: In bins, before anything was joined to it.
        level: Its recent power while on.
        recent: Its power in each of the rows before `recent_stop`; zero while off.
        blur_rows: How uncertain its start and stop are.
        is_agile: It was joined from pieces that follow one another, as hops or a sweep do.
        is_hopper: Some of those pieces lay far apart.
        hint: What recognition last made of it.
        first_tone: For tones that were joined, the power and the bins of one.
        uncovered_row: Since when no newer emission has lain on it.
        outset_row: The latest row before its start that followed unobserved time.
        resumed_row: Where it was last taken up again after an outage.
    """

    def __init__(self, number: int, body: Array, first_row: int, outset_row: int = 0) -> None:
        self.number = number
        self.outset_row, self.resumed_row = outset_row, 0
        self.body, self.reach = body, body.copy()
        self.first_row = first_row
        self.last_row = self.heard_row = first_row - 1
        self.profile, self.brief_ceiling, self.mean_ceiling = np.zeros((3, len(body)), np.float32)
        self.level = 0.0
        self.recent, self.recent_stop = np.zeros(RECENT_ROWS, np.float32), first_row
        self.blur_rows = 1
        self.on_rows = self._earlier_on_rows = self._hidden_rows = 0
        self.unbroken_rows = self.longest_unbroken_rows = 0
        self.is_over = self.is_settled = self.is_agile = self.is_hopper = self.was_clipped = False
        self.hint: FloorHint | None = None
        self.merges: Counter[str] = Counter()
        self.first_tone: tuple[float, slice] | None = None
        self.uncovered_row = first_row
        self.band, self.core, self.extent = (0.0, 0.0), slice(0, 1), 0.0
        self._energy, self.around = np.zeros((2, len(body)))
        self.first_width = float(body.sum())
        self._full_rows = self._measured_bins = self._measured_row = 0
        self._measured_energy = 0.0
        self._products = np.zeros_like(body)

    @property
    def rows(self) -> int:
        return self.last_row + 1 - self.first_row

    @property
    def from_outset(self) -> bool:
        """Whether it was on as soon as the band was observed, so that its true start is unknown."""
        return self.first_row <= self.outset_row + 1 + self.blur_rows

    @property
    def duty(self) -> float:
        """The rows in which it was hidden beneath another do not count."""
        return min(1, (self.on_rows + self._earlier_on_rows) / max(1, self.rows - self._hidden_rows))

    @property
    def width(self) -> float:
        return self.band[1] - self.band[0]

    @property
    def center(self) -> float:
        return (self.band[0] + self.band[1]) / 2

    def nearby(self, each_side: int) -> slice:
        """The bins from its lowest `reach` to its highest, and some more. Its profile and ceilings are 0 elsewhere."""
        reach = self.reach.tobytes()
        return slice(max(0, reach.find(1) - each_side), reach.rfind(1) + 1 + each_side)

    @property
    def energy(self) -> float:
        """Its power summed over all rows."""
        return max(float(self._energy[self.core].sum()) / 0.995, 1e-30)

    @property
    def power(self) -> float:
        """The mean while on, over its whole life."""
        return self.energy / max(self._full_rows, 1)

    @property
    def spectrum(self) -> Array:
        """Its mean power per bin while on, over its whole life."""
        return np.where(self.body, self._energy, 0) / max(self.on_rows, 1)

    @property
    def core_spectrum(self) -> Array:
        return self.body[self.core] * self._energy[self.core] / max(self.on_rows, 1)

    @property
    def own(self) -> Array:
        """Like `spectrum`, but also beyond its body, wherever no other emission is known."""
        return self._energy / max(self.on_rows, 1)

    @property
    def is_noise(self) -> bool:
        return self.hint is FloorHint.NOISE

    @property
    def is_barrage(self) -> bool:
        """Steady noise over much of the span: a new floor, under which other emissions must still be found."""
        return self.is_noise and self.duty > 0.9 and self.width > len(self.body) / 4

    def repeat_pause_rows(self, resolution: Resolution) -> int:
        """The longest pause after which the same level in the same band is the next frame of one transmission."""
        if self.is_agile or self.rows * resolution.row_s < _SHORTEST_FRAME_S:
            return 0
        return resolution.rows_in(
            min(_PAUSE_SYMBOLS / (max(self.width, 1) * resolution.bin_hz), _LONGEST_REPEAT_PAUSE_S)
        )

    def is_continued_by(self, other: "Track", resolution: Resolution) -> bool:
        """Whether no more than a pause lies between the two."""
        pause = pause_rows(resolution, max(self.rows, other.rows), max(self.blur_rows, other.blur_rows))
        return max(other.first_row - self.heard_row, self.first_row - other.heard_row) <= pause + 1

    def powers(self, first_row: int, stop_row: int) -> Array:
        """Its power in these rows; zero where that is not remembered."""
        return powers_in(self.recent, self.recent_stop, first_row, stop_row)

    def resume(self, row: int) -> None:
        """Go on after an outage. It keeps its place, its level and its age, and is measured afresh."""
        self.is_over, self.resumed_row, self.uncovered_row = False, row, row
        self._energy, self.around = self._energy / max(self.on_rows, 1), self.around / max(self.on_rows, 1)
        self._earlier_on_rows += self.on_rows - 1
        self.on_rows = self._full_rows = 1
        self._measured_energy = 0.0

    def rescale(self, gain: float) -> None:
        """The receiver's gain has changed. Its measurements are then those at the new gain."""
        for each in (self.profile, self.brief_ceiling, self.mean_ceiling, self._energy, self.around):
            each *= gain
        self.recent = self.recent * np.float32(gain)
        self.level, self._measured_energy = self.level * gain, self._measured_energy * gain

    def note_clipping(self, step: SpectrogramBlock) -> None:
        self.was_clipped = True
        self.measure(step)

    def hear(self, step: SpectrogramBlock, hearing: Hearing) -> None:
        rows, excess = hearing.rows, hearing.excess[hearing.rows]
        if len(rows) and self.on_rows:
            self._hidden_rows += max(0, self.heard_row - self.last_row)
        self.heard_row, self.is_over, self.blur_rows = hearing.heard_row, hearing.is_over, hearing.blur_rows
        if hearing.is_covered:
            self.uncovered_row = step.stop_row
        shift = min(step.stop_row - self.recent_stop, RECENT_ROWS)
        self.recent, self.recent_stop = (
            np.concatenate((self.recent[shift:], np.zeros(shift, np.float32))),
            step.stop_row,
        )
        if not len(rows):
            return
        self.recent[rows - len(step.power)] = np.maximum(excess, 1e-30)

        everything = step.surplus if len(rows) == len(step.power) else step.mean_of(rows) - step.floor
        level, near = typical(excess), self.nearby(2)
        share = min(0.5, len(rows) / min(self.on_rows + len(rows), 4 * len(step.power))) if self.on_rows else 1.0
        profiles.learn(
            (everything, hearing.others, hearing.clear, step.floor, step.peak),
            (self.body, self.reach),
            (self.profile, self.brief_ceiling, self.mean_ceiling),
            (self._energy, self.around),
            (near.start, near.stop),
            len(rows),
            share,
            hearing.is_covered,
            bool(level < 2 * self.level),
        )
        # Too weak to judge row by row, it is as strong as its mean; `typical` would measure the noise.
        self.level += share * (
            (level if self.blur_rows <= 3 else max(float(excess.mean()), level / 20, 1e-30)) - self.level
        )
        self._full_rows += int(np.count_nonzero(excess > 0.15 * self.level)) if self.blur_rows == 1 else len(rows)
        self.on_rows += len(rows)

        first, *others = map(len, split_at_gaps(np.concatenate(([self.last_row - step.first_row], rows)), 1))
        lengths = [self.unbroken_rows + first - 1, *others]
        self.unbroken_rows = lengths[-1]
        self.longest_unbroken_rows = max(self.longest_unbroken_rows, *lengths)
        self.last_row = step.first_row + int(rows[-1])
        # The band comes from the energy of its whole life, which one more step of many hardly moves.
        if (
            self.is_over
            or self.energy > _REMEASURE_AT * self._measured_energy
            or np.count_nonzero(self.body) != self._measured_bins
            or step.stop_row - self._measured_row >= RECENT_ROWS
        ):
            self.measure(step)

    def measure(self, step: SpectrogramBlock) -> None:
        """Find the 99% band. Skirts too faint to detect count too, where enough rows show them above the noise."""
        own = np.flatnonzero(self.body)
        margin = int(min(max(self.width, 2), len(own)))
        low, high = max(0, own[0] - margin), min(len(self.body), own[-1] + 1 + margin)
        energy = np.where((self._products & ~self.body)[low:high], 0, self._energy[low:high])
        ratio = energy / step.floor[low:high] / self.on_rows
        size = max(3, margin // 6) | 1
        least = 0.04 + 3.2 / np.sqrt(step.resolution.independent(self.on_rows, size))
        shows = profiles.shown_bins(ratio, self.body[low:high], size, least, margin)
        if self.was_clipped:
            shows &= _without_clipping_products(np.where(shows, energy, 0))
        kept = np.where(shows, energy, 0)
        edges = occupied_bins(kept if kept.sum() > 0 else np.maximum(energy, 1e-30) * self.body[low:high])
        self.band = (float(low + edges[0]), float(low + edges[1]))
        self.core = slice(max(0, round(self.band[0])), round(self.band[1] - 1e-6) + 1)
        self._measured_energy, self._measured_bins, self._measured_row = self.energy, len(own), step.stop_row

        # Beside a strong carrier, sidebands can hold less than the 1% that the band leaves out.
        line = int(np.argmax(kept))
        sidebands = np.where(np.abs(np.arange(len(kept)) - line) > 3, kept, 0)
        self.extent = self.width
        if 2e-4 * kept.sum() < sidebands.sum() < 0.1 * kept.sum():
            self.extent = max(self.width, 2.5 * min(abs(edge - line) for edge in occupied_bins(sidebands, 0.9)))

    def part_from(self, bins: Array, step: SpectrogramBlock) -> None:
        """Give up these bins, in which others can then be found."""
        whole = float(self.profile.sum())
        for each in (self.body, self.reach, self.profile, self.brief_ceiling, self.mean_ceiling, self._energy):
            each[bins] = 0
        share = float(self.profile.sum()) / whole
        self.level, self.recent = self.level * share, self.recent * np.float32(share)
        self.merges[UNDONE] += 1
        self.measure(step)

    def join(self, other: "Track", step: SpectrogramBlock, as_body: bool) -> None:
        """Make `other` part of this transmission: of its body, or as a by-product that is not measured."""
        self.reach |= other.reach
        np.maximum(self.brief_ceiling, other.brief_ceiling, out=self.brief_ceiling)
        np.maximum(self.mean_ceiling, other.mean_ceiling, out=self.mean_ceiling)
        if not as_body:
            # A click holds next to no energy, and leaves the skirts that it crossed to be measured.
            self._products |= other.body & (other.longest_unbroken_rows > 8)
            return
        first = step.stop_row - RECENT_ROWS
        mine, theirs = self.powers(first, step.stop_row), other.powers(first, step.stop_row)
        added = int(((theirs > 0) & (mine <= 0)).sum())
        self._energy = self._energy + np.where(other.body | ~self.body & (self._energy == 0), other._energy, 0)
        self.recent, self.recent_stop = mine + theirs, step.stop_row
        self.on_rows += added
        self._full_rows = min(
            self.on_rows, self._full_rows + int(((theirs > 0.15 * other.level) & (mine <= 0.15 * self.level)).sum())
        )
        self.level = typical(self.recent[-2 * step.resolution.rows_per_step :]) or self.level
        self.body |= other.body
        strong = [(series > _OFF_SHARE * self.level).sum() for series in (mine, theirs, self.recent)]
        self.profile = (self.profile * strong[0] + other.profile * (strong[1] or min(strong[2], other.on_rows))).astype(
            np.float32
        ) / max(1, int(strong[2]))
        self.is_over &= other.is_over
        if other.level > _OFF_SHARE * self.level:
            self.first_row, self.last_row = min(self.first_row, other.first_row), max(self.last_row, other.last_row)
        self.heard_row = max(self.heard_row, other.heard_row)
        if self.uncovered_row > other.first_row or self.uncovered_row <= self.first_row + 1:
            self.uncovered_row = self.first_row
        lengths = [stop - start for start, stop in stretches(ndimage.maximum_filter1d(self.recent > 0, 2))]
        self.unbroken_rows = max(self.unbroken_rows, lengths[-1] if lengths else 0)
        self.longest_unbroken_rows = max(self.longest_unbroken_rows, *lengths, 0)
        self.measure(step)
