"""The spectrum stage: each step's rows, worked out on other cores while the step before is searched."""

from concurrent.futures import Future, ThreadPoolExecutor

from models.core.arrays import IQ, Array
from monitor.core.iq_history import Segment
from monitor.core.parallel import SPECTRUM_THREADS
from monitor.detect.spectra import Resolution, rows_of_runs

# A shorter step takes less time than handing it to another thread.
_LEAST_SAMPLES_TO_SHARE = 1 << 17
_MOST_STEPS_AHEAD = 8

_helpers = ThreadPoolExecutor(SPECTRUM_THREADS, "spectrum")


class Spectrogram:
    def __init__(self, segment: Segment, resolution: Resolution, device: str) -> None:
        self._segment, self._resolution, self._device = segment, resolution, device
        self._ahead: dict[tuple[int, int], Future[Array]] = {}

    def prepare(self, first_row: int) -> None:
        """Start on the steps from this row on whose samples are already held."""
        step = self._resolution.rows_per_step
        if step * self._resolution.row_samples < _LEAST_SAMPLES_TO_SHARE:
            return
        for first in range(first_row, first_row + _MOST_STEPS_AHEAD * step, step):
            if self._resolution.samples_for(first + step) > self._segment.held:
                return
            if (first, first + step) not in self._ahead:
                self._ahead[first, first + step] = _helpers.submit(self._power, self._runs(first, first + step))

    def take(self, first_row: int, stop_row: int) -> Array:
        """These rows, as far as they are held. The steps after them begin meanwhile."""
        started = self._ahead.pop((first_row, stop_row), None)
        if started and started.cancel():
            started = None
        self.prepare(stop_row)
        if started is None:
            return self._power(self._runs(first_row, stop_row))
        # Rather than wait, do a later step that no helper has begun.
        for rows, later in self._ahead.items():
            if not started.done() and later.cancel():
                self._ahead[rows] = Future()
                self._ahead[rows].set_result(self._power(self._runs(*rows)))
        return started.result()

    def _runs(self, first_row: int, stop_row: int) -> list[IQ]:
        resolution = self._resolution
        start, stop = first_row * resolution.row_samples, min(resolution.samples_for(stop_row), self._segment.held)
        return list(self._segment.runs(start, stop, resolution.samples_for(1), resolution.row_samples))

    def _power(self, runs: list[IQ]) -> Array:
        return rows_of_runs(runs, self._resolution, self._device)
