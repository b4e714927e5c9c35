"""How much measuring the engine can afford. It is counted in samples, so it does not depend on the machine's speed."""

from monitor.classify.report import Findings

# In the units of `Excerpt.work`. Ten thousand take about a millisecond, and one measurement takes 20 to 100 thousand.
MEASURING_CAPACITY = 2_000_000
# Reading RDS does a third as much with each sample, and a band of stations needs it once.
LISTENING_CAPACITY = 8_000_000
# The budget grows as the other stages' work does, by about a twentieth of it.
_PER_SECOND, _PER_SAMPLE, _PER_SNAPSHOT = 15_000, 0.0012, 6_000
# A slow stream leaves the processor idle, and may hold a hundred narrow signals.
_SLOW_HZ, _PER_SLOW_SECOND = 400e3, 200_000
_SPARE_SHARE, _AMPLE_SHARE = 0.5, 0.95


class Budget:
    """A token bucket, which starts full."""

    def __init__(self, capacity: float) -> None:
        self._capacity = self._left = capacity

    def earn(self, findings: Findings) -> None:
        reception = findings.reception
        rate_hz = reception.tuning.sample_rate_hz
        earned = reception.duration_s * (
            _PER_SLOW_SECOND if rate_hz < _SLOW_HZ else _PER_SECOND + _PER_SAMPLE * rate_hz
        )
        earned += _PER_SNAPSHOT * sum(report.evidence is not None for report in findings.reports)
        self._left = min(self._left + earned, self._capacity)

    def spend(self, work: float) -> None:
        self._left -= work

    @property
    def is_spent(self) -> bool:
        return self._left <= 0

    @property
    def has_spare(self) -> bool:
        """Enough for the looks that least often give a result."""
        return self._left > _SPARE_SHARE * self._capacity

    @property
    def is_ample(self) -> bool:
        """Enough to measure again what is known."""
        return self._left > _AMPLE_SHARE * self._capacity
