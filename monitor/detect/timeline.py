"""Where the rows of one tuning lie in stream time. Rows count observed time, and run on over gaps."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Self

from monitor.core.iq_history import Segment
from monitor.detect.spectra import Resolution

# A row is looked up only in the few steps after it was heard, and a segment has at least one row.
_MOST_SEGMENTS = 1024


@dataclass(frozen=True)
class Timeline:
    """Samples are numbered so that row n begins at sample n * `row_samples`, whichever segment it is in."""

    resolution: Resolution
    segments: tuple[Segment, ...] = ()

    def extended(self, segment: Segment) -> Self:
        """A segment that was too short for one row gives way to the next."""
        earlier = [each for each in self.segments[-_MOST_SEGMENTS:] if each.first < segment.first]
        return replace(self, segments=(*earlier, segment))

    def readable(self) -> list[Segment]:
        """The segments that still hold samples, as they are now. Any thread may read them."""
        return [each.excerpt(each.start, each.stop) for each in self.segments if each.start < each.stop] or [
            self.segments[-1]
        ]

    def stream_s(self, sample: int, segment_of: int | None = None) -> float:
        """`segment_of` is a sample in the same segment, for one that may lie at or past the segment's end."""
        return self._segment(sample if segment_of is None else segment_of).stream_s(sample)

    def start_s(self, row: int) -> float:
        segment = self._segment(sample := row * self.resolution.row_samples)
        return segment.stream_s(sample if sample == segment.first else self.resolution.sample_at(row))

    def stop_s(self, row: int) -> float:
        """The last row of a segment reaches to its end."""
        segment, stop = self._segment(row * self.resolution.row_samples), self.resolution.sample_at(row + 1)
        return segment.stream_s(segment.stop if stop + self.resolution.hop >= segment.stop else stop)

    def _segment(self, sample: int) -> Segment:
        return self.segments[max(bisect_right(self.segments, sample, key=lambda each: each.first) - 1, 0)]
