"""Decide when the samples after a change of settings can be believed."""

# A driver that is never caught up with is not waited for any longer than this.
_MAX_DRAIN_S = 1.0
_CAUGHT_UP_READS = 3


class Settling:
    """First drain whatever was buffered under the old settings, then discard for a time and a number of samples."""

    def __init__(self, now_s: float, settle_s: float, samples: float, *, drain: bool) -> None:
        self._began_s = now_s
        self._settle_s = settle_s
        self._samples_left = samples
        self._caught_up_reads = 0 if drain else _CAUGHT_UP_READS

    @property
    def draining(self) -> bool:
        return self._caught_up_reads < _CAUGHT_UP_READS

    def done(self, now_s: float) -> bool:
        return not self.draining and self._samples_left <= 0 and now_s - self._began_s >= self._settle_s

    def observe(self, now_s: float, samples: float, *, waited: bool) -> None:
        """Count one discarded read. `waited`: it took about as long as its samples last, so none were buffered."""
        if not self.draining:
            self._samples_left -= samples
        elif now_s - self._began_s > _MAX_DRAIN_S:
            self._caught_up_reads = _CAUGHT_UP_READS
        else:
            self._caught_up_reads = self._caught_up_reads + 1 if waited or not samples else 0
