"""Where the radio listens: stepping, scanning, parking and resuming."""

import math
import re
import time

from msgspec.structs import replace

from gui.state.session import Session
from monitor.core.errors import InputError
from monitor.core.units import band_edges, typed_hz
from monitor.schema.control import Park, Resume, Tune
from monitor.schema.options import SourceOptions
from monitor.schema.scan import parse_ranges
from monitor.schema.settings import Band

STEPS_HZ = (100.0, 1e3, 5e3, 6.25e3, 25e3 / 3, 9e3, 10e3, 12.5e3, 25e3, 100e3, 1e6)

ANSWER_S = 2.0
"""How long a radio may take to report a change."""

# A step of a whole span leaves out the edges, which the radio's filter dims.
_SPAN_SHARE = 0.75


def parse_frequency(typed: str) -> SourceOptions:
    """One frequency to tune to, or ranges and lists to scan."""
    if re.search(r"\d,\d", typed):
        raise InputError(f"{typed[:40]!r} is ambiguous. Use a point for decimals, and a space after a list's comma.")
    if "," in typed or len(band_edges(typed)) > 1:
        return SourceOptions(scan_hz=parse_ranges(typed, bare_mhz=True))
    return SourceOptions(center_hz=typed_hz(typed, bare_mhz=True))


def typed_band(band_hz: Band) -> str:
    """As `parse_frequency` reads it back."""
    low, high = (f"{edge_hz / 1e6:.6f}".rstrip("0").rstrip(".") for edge_hz in band_hz)
    return f"{low} MHz" if low == high else f"{low} to {high} MHz"


class Dial:
    """
    Attributes:
        asked_at: When the radio was last asked for a change, on the monotonic clock.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.asked_at = -math.inf
        self._stepped_hz: float | None = None

    @property
    def can_tune(self) -> bool:
        return self._session.pulse.tuning is not None

    @property
    def can_scan(self) -> bool:
        opened = self._session.opened
        return self.can_tune or (opened is not None and opened.request.source == "demo")

    @property
    def is_sweeping(self) -> bool:
        scan = self._session.pulse.scan
        return scan is not None and scan.parked_hz is None

    @property
    def is_parked(self) -> bool:
        return self._session.pulse.scan is not None and not self.is_sweeping

    @property
    def center_hz(self) -> float | None:
        """None while a scan sweeps, and for what cannot be tuned."""
        pulse = self._session.pulse
        return pulse.scan.parked_hz if pulse.scan else pulse.tuning.center_hz if pulse.tuning else None

    def tune(self, changes: SourceOptions) -> None:
        """The demo becomes a radio when it is first scanned."""
        session = self._session
        if self.can_tune:
            self._ask(Tune(changes))
        elif session.opened and self.can_scan and changes.scan_hz:
            session.open("demo", replace(session.opened.request.options, center_hz=None).merged(changes))

    def step(self, by_hz: float) -> None:
        """Quick steps add up, although the radio has not yet reported the ones before."""
        tuning, center_hz = self._session.pulse.tuning, self.center_hz
        if tuning is None or center_hz is None:
            return
        if self._stepped_hz is not None and not tuning.refused and time.monotonic() - self.asked_at < ANSWER_S:
            center_hz = self._stepped_hz
        center_hz = max(center_hz + by_hz, 0.0)
        self._ask(Tune(SourceOptions(center_hz=float(round(center_hz)))))
        self._stepped_hz = center_hz

    def step_span(self, spans: int) -> None:
        if tuning := self._session.pulse.tuning:
            self.step(spans * min(tuning.usable_hz or math.inf, _SPAN_SHARE * tuning.sample_rate_hz))

    def go_to(self, band_hz: Band) -> None:
        """Parks on the band if it is being scanned, or else tunes to it. With no radio, the view goes there."""
        watch, middle_hz = self._session.watch, sum(band_hz) / 2
        scan = self._session.pulse.scan
        if scan and any(low_hz <= middle_hz <= high_hz for low_hz, high_hz in scan.ranges_hz):
            self._ask(Park(band_hz))
        elif self.can_tune:
            self._ask(Tune(SourceOptions(center_hz=float(round(middle_hz)))))
        else:
            watch.view.reveal(middle_hz, watch.view.top_s, watch.view.top_s)
            return
        watch.view.hold(False)

    def resume(self) -> None:
        self._ask(Resume())
        self._session.watch.view.hold(False)

    def _ask(self, request: Tune | Park | Resume) -> None:
        self.asked_at, self._stepped_hz, self._session.problem = time.monotonic(), None, None
        self._session.send(request)
