"""The demo as a radio: a simulated receiver that tunes as an RTL-SDR does, over a simulated world."""

import time

import numpy as np

from monitor.core.errors import InputError
from monitor.core.units import format_hz
from monitor.formats.samples import parse_format
from monitor.schema.options import RadioState, SourceOptions
from monitor.sources.radio import Chunk, usable_width_hz

_RATES_HZ = (1.28e6, 2.56e6, 5.12e6, 10.24e6, 20.48e6)
_REACH_HZ = (24e6, 1766e6)
_GAIN_RANGE_DB, _GAIN_DB = (0.0, 50.0), 30.0
_USABLE_SHARE = 0.8
_BUFFER_S, _QUEUE_S = 0.0064, 0.5
_DC = np.complex64(0.002 + 0.001j)


class DemoRadio:
    sample_format = parse_format("cf32")
    format_is_certain = True
    settle_s = 0.02
    hop_s: float | None = 0.008

    def __init__(self, source: str, options: SourceOptions) -> None:
        from models.simulation.wide import WideWorld

        self._options = SourceOptions(sample_rate_hz=_RATES_HZ[1], center_hz=433.92e6, gain=_GAIN_DB)
        self.apply(options.merged(SourceOptions(center_hz=self._options.center_hz)) if options.scan_hz else options)
        self._world = WideWorld()
        self._began_s, self._buffers = time.monotonic(), 0

    def read(self, timeout_s: float) -> Chunk:
        wait_s = self._began_s + (self._buffers + 1) * _BUFFER_S - time.monotonic()
        if wait_s < -_QUEUE_S:
            self._buffers += int(-wait_s / _BUFFER_S)
            return Chunk(gap=True)
        time.sleep(min(max(wait_s, 0), timeout_s))
        if wait_s > timeout_s:
            return Chunk()
        count, rate_hz = self.in_flight_samples, self.tuning.sample_rate_hz
        samples = (self._world.read(self._center_hz, rate_hz, self._buffers * count, count) + _DC) * self._scale
        self._buffers += 1
        return Chunk(samples.view(np.uint8).data)

    def apply(self, changes: SourceOptions) -> None:
        wanted = self._options.merged(changes)
        rate_hz, center_hz = wanted.sample_rate_hz, wanted.center_hz
        if rate_hz is None or rate_hz not in _RATES_HZ:
            offer = ", ".join(format_hz(each, unit="S/s") for each in _RATES_HZ)
            raise InputError(f"The demo's radio has no such rate. It offers {offer}.")
        if center_hz is None or not _REACH_HZ[0] <= center_hz <= _REACH_HZ[1]:
            raise InputError("The demo's radio tunes from {} to {}.".format(*map(format_hz, _REACH_HZ)))
        gain_db = _GAIN_DB if wanted.gain is None or wanted.gain == "auto" else wanted.gain
        gain_db = min(max(gain_db, _GAIN_RANGE_DB[0]), _GAIN_RANGE_DB[1])
        self._options, self._center_hz, self._scale = wanted, center_hz, np.float32(10 ** ((gain_db - _GAIN_DB) / 20))
        self.in_flight_samples = round(_BUFFER_S * rate_hz)
        self.tuning = RadioState(
            sample_rate_hz=rate_hz,
            center_hz=center_hz,
            gain=gain_db,
            usable_hz=usable_width_hz(rate_hz, None, _USABLE_SHARE, wanted.bandwidth_hz),
            gain_range_db=_GAIN_RANGE_DB,
            center_ranges_hz=(_REACH_HZ,),
            rate_ranges_hz=tuple((each, each) for each in _RATES_HZ),
        )

    def prepare_to_hop(self) -> None:
        """Its buffers are small already."""

    def hop(self, center_hz: float) -> None:
        self._center_hz = center_hz

    def close(self) -> None:
        """It holds nothing but memory."""
