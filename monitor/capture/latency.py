"""How long samples of the old frequency keep coming after a retune. No driver says, so it is measured."""

import time
from collections import deque

import numpy as np
from numpy.typing import NDArray

from monitor.capture import beacon
from monitor.capture.beacon import Arrival, Beacon
from monitor.capture.plan import Plan
from monitor.capture.tap import Tap
from monitor.core.errors import InputError
from monitor.sources.radio import HoppingRadio

# The longest latency that is allowed for: where the driver's is not known, and where it is.
_PATIENCE_S, _PATIENCE_SAMPLES, _KNOWN_PATIENCE_S = 1.0, 1 << 19, 0.25
# While there is only noise, nothing can be put at the wrong frequency, and this wait serves.
_GUESS_S = 0.03
_MARGIN, _MARGIN_S = 1.2, 0.001
# Emissions come from long visits alone, so those wait longer.
_LONG_MARGIN, _LONG_MARGIN_S = 1.5, 0.02
_FIRST_TRIALS, _TRIALS_KEPT, _TRIALS_S = 8, 8, 0.5
_CHECK_EVERY_S = 30.0
_LEAST_SLIP_S, _MOST_SLIP_S = 0.02, 30.0


class Latency:
    """Retunes, and drops what is stale.

    Attributes:
        is_known: There is a figure to go by: the driver's, the user's, or an earlier measurement.
    """

    def __init__(self, radio: HoppingRadio, tap: Tap, plan: Plan, settle_s: float | None) -> None:
        self._radio, self._tap = radio, tap
        stated_s = radio.hop_s if settle_s is None else settle_s
        self.is_known = stated_s is not None
        self._stated_s, self._measured_s = stated_s or 0.0, 0.0
        longest_s = max(_PATIENCE_S, _PATIENCE_SAMPLES / tap.rate_hz)
        self._patience_s = _KNOWN_PATIENCE_S if self.is_known else longest_s
        self._trusted = beacon.trusted_bins(plan.hop_hz / tap.rate_hz, plan.dc_hz / tap.rate_hz)
        self._trials: deque[float] = deque(maxlen=_TRIALS_KEPT)
        self._beacon_center_hz: float | None = None
        self._checked_at_s = 0.0

    @property
    def is_measured(self) -> bool:
        return self._beacon_center_hz is not None

    @property
    def patience_s(self) -> float:
        return max(self._patience_s, 2 * self._measured_s, 2 * self._stated_s) + self._slip_s

    @property
    def wait_s(self) -> float:
        return max(self._stated_s, self._measured_s, 0.0 if self.is_known else _GUESS_S) + self._slip_s

    @property
    def long_wait_s(self) -> float:
        return _LONG_MARGIN * self.wait_s + _LONG_MARGIN_S if self.is_known else self.patience_s

    def retune(self, center_hz: float, wait_s: float) -> None:
        """Raises InputError if the radio refuses."""
        tuned, drained = self._tap.retune(center_hz)
        self._tap.skip_to(max(tuned + wait_s * self._tap.rate_hz, drained + self._radio.in_flight_samples))

    def holds_signal(self, samples: NDArray[np.complex64]) -> bool:
        return beacon.holds_signal(beacon.frame_powers(samples[: beacon.FRAMES * beacon.BINS]), self._trusted)

    def check(self) -> None:
        """Measure again now and then, and when the stream has slipped. If the beacon has gone, another is sought."""
        has_slipped = self._slip_s > _LEAST_SLIP_S + self._measured_s / 4
        center_hz = self._beacon_center_hz
        if center_hz is not None and (has_slipped or time.monotonic() - self._checked_at_s > _CHECK_EVERY_S):
            self._beacon_center_hz = None
            self.retune(center_hz, self.long_wait_s)
            self.measure(center_hz, 2)

    def measure(self, center_hz: float, most_trials: int = _FIRST_TRIALS) -> bool:
        """Move a radio that has settled at this centre to and fro, and time a signal's moves. False if none serves."""
        powers = self._powers(beacon.FRAMES)
        if (found := Beacon.find(powers, self._trusted)) is None:
            return False
        began_s = time.monotonic()
        trials: list[float] = []
        while len(trials) < most_trials and (len(trials) < 2 or time.monotonic() - began_s < _TRIALS_S):
            for is_moved in (True, False):
                if (trial_s := self._time_move(center_hz, found, is_moved)) is None:
                    return False
                trials.append(trial_s)
        self._trials.extend(trials)
        # Among many, the longest may be a pause of the signal. The margin covers it if it is not.
        longest_s = sorted(self._trials)[-2 if len(self._trials) == _TRIALS_KEPT else -1]
        self._measured_s = longest_s and _MARGIN * max(longest_s, max(trials) / _LONG_MARGIN) + _MARGIN_S
        self.is_known, self._beacon_center_hz = True, center_hz
        self._checked_at_s, self._tap.slip_s = time.monotonic(), 0.0
        return True

    @property
    def _slip_s(self) -> float:
        """It counts as a queue until a measurement shows otherwise. A driver that has been drained holds none."""
        if self._radio.hop_s is not None:
            return 0.0
        return min(self._tap.slip_s, _MOST_SLIP_S if self._trials else self._patience_s)

    def _powers(self, frames: int) -> NDArray[np.float32]:
        return beacon.frame_powers(self._tap.take(frames * beacon.BINS))

    def _time_move(self, center_hz: float, found: Beacon, is_moved: bool) -> float | None:
        """The latency of one retune, or 0 if it is within what is dropped anyway. None if the signal did not follow."""
        tap, arrival, frames = self._tap, Arrival(), max(4, round(self._tap.rate_hz / 1000 / beacon.BINS))
        try:
            tuned, drained = tap.retune(center_hz + is_moved * found.shift * tap.rate_hz / beacon.BINS)
        except InputError:
            return None
        while tap.position < tuned + self.patience_s * tap.rate_hz:
            powers = self._powers(frames)
            if (first := arrival.add(found.evidence(powers, is_moved=is_moved))) is not None:
                fresh = drained + first * beacon.BINS
                dropped = max(tuned + self._stated_s * tap.rate_hz, drained + self._radio.in_flight_samples)
                return (fresh + beacon.BINS - tuned) / tap.rate_hz if fresh > dropped else 0.0
        if is_moved and found.evidence(powers, is_moved=False).mean() > 0:
            # It stays in its place in the span wherever the radio is tuned, so it is the receiver's own.
            self._trusted[max(found.bin - 3, 0) : found.bin + 4] = False
        return None
