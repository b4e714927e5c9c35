"""Count lost samples from a driver's timestamps, once they have earned trust."""


class Timestamps:
    """Some drivers' timestamps run at the wrong speed, so they count only after they have matched the samples read.

    Args:
        proof_samples: For how many samples in a row they must match.
    """

    def __init__(self, rate_hz: float, proof_samples: int) -> None:
        self._rate_hz = rate_hz
        self._proof_samples = proof_samples
        self._expected: tuple[int, int] | None = None
        self._matched = 0

    def lost_before(self, time_ns: int | None, samples: int) -> int:
        """How many samples are missing before a read of `samples` stamped `time_ns`; 0 if none, or not known."""
        previous = self._expected
        if time_ns is None:
            self._expected = previous and (previous[0], previous[1] + samples)
            return 0
        self._expected = (time_ns, samples)
        if previous is None:
            return 0
        missing = round((time_ns - previous[0]) * 1e-9 * self._rate_hz) - previous[1]
        if abs(missing) <= 1:
            self._matched += previous[1]
            return 0
        # More than a minute is a clock that was set, not a loss.
        if self._matched >= self._proof_samples and 0 < missing < 60 * self._rate_hz:
            return missing
        self._matched = 0
        return 0
