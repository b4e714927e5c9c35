"""All that is known about the run on screen."""

import copy
import math
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from gui.state.history import BandPower
from gui.state.levels import Scale
from gui.state.markers import Markers
from gui.state.panorama import Panorama, PanoramaTraces
from gui.state.traces import UNOBSERVED, Traces, extended
from gui.state.viewport import Viewport
from gui.state.waterfall import Waterfall
from monitor.client.alerts import Alerts
from monitor.client.emissions import Emissions
from monitor.schema.frames import Frame, Picture, unpack_trace
from monitor.schema.messages import Alert, Emission, Message, Status
from monitor.schema.scan import Scan
from monitor.schema.settings import Band


class Watch:
    """
    Attributes:
        epoch: The UTC time of stream time 0, where the source has one.
        frame: The newest spectrum frame.
        detail: A fine picture of the still view, if the engine has sent one.
        panorama: That of the latest scan. It stays while the scan is parked.
        exact_power: A band, a time, and the power there as the engine measured it from the samples.
        persist: Whether to keep the persistence display up to date, which costs time.
    """

    def __init__(self, run: str, span_s: float) -> None:
        self.run = run
        self.view = Viewport(span_s)
        self.waterfall = Waterfall()
        self.emissions = Emissions()
        self.alerts = Alerts()
        self.markers = Markers()
        self.status: Status | None = None
        self.frame: Frame | None = None
        self.detail: Picture | None = None
        self.panorama: Panorama | None = None
        self.exact_power: tuple[Band, tuple[float, float], BandPower] | None = None
        self.epoch: datetime | None = None
        self.persist = False
        self.missed_messages = 0
        self.missed_frames = 0
        self._scale, self._scale_from_s = Scale(), -math.inf
        self._wide: Traces | None = None
        self._magnified: Traces | None = None
        self._of_detail: Traces | None = None
        self._frozen: tuple[Traces | None, Traces | None] | None = None

    @property
    def selected(self) -> int | None:
        return self.emissions.selected

    @selected.setter
    def selected(self, emission_id: int | None) -> None:
        self.emissions.selected = emission_id

    @property
    def ended(self) -> bool:
        return self.status is not None and self.status.state == "ended"

    @property
    def tuned(self) -> bool:
        """Whether the frequency axis is radio frequency, rather than the offset from an unknown tuning."""
        return self.frame is not None and self.frame.picture.center_hz is not None

    @property
    def sweeping(self) -> bool:
        return self.frame is not None and self.frame.scan is not None

    def scale(self, from_s: float | None = None) -> Scale:
        """For levels from this time on, by default the top of the view. A calibration does not reach back."""
        return self._scale if (self.view.top_s if from_s is None else from_s) >= self._scale_from_s else Scale()

    def take_message(self, message: Message) -> None:
        if self.epoch is None and message.time is not None:
            self.epoch = _epoch(message.time, message.stream_s)
        match message:
            case Emission():
                self.emissions.update(message)
            case Alert():
                self.alerts.update(message)
                self.emissions.flag(message.emission, message.kind)
            case Status():
                self._calibrate(message)
                self.status = message
                if self.ended:
                    # The last samples, too few for a row, are in no frame. A detailed picture can still show them.
                    self.view.now_s = max(self.view.now_s, message.stream_s)
                self.alerts.reconcile(message.open_alerts)
                self.emissions.end_silent(math.inf if self.ended else message.stream_s - _away_s(message.scan))
                for alert in message.open_alerts:
                    self.emissions.flag(alert.emission, alert.kind)

    def take_frame(self, frame: Frame) -> None:
        missed = max(frame.index - self.frame.index - 1, 0) if self.frame else 0
        self.missed_frames += missed
        was_sweeping, self.frame, picture = self.sweeping, frame, frame.picture
        self._freeze_if_held()
        if frame.scan:
            self._take_visit(frame, frame.scan)
        else:
            self._end_row(self.panorama.close_row() if was_sweeping and self.panorama else None)
            self.waterfall.add(picture, gap=frame.gap or missed > 0)
            self.view.receive(picture.low_hz, picture.high_hz, picture.stop_s)
            self._wide = extended(None if was_sweeping else self._wide, picture, persist=self.persist)
        self.view.earliest_s = self.waterfall.start_s

    def take_magnified(self, picture: Picture) -> None:
        self._freeze_if_held()
        self.waterfall.add_magnified(picture)
        self._magnified = extended(self._magnified, picture, persist=self.persist)

    def stop_magnifying(self) -> None:
        self._magnified = None

    def take_detail(self, picture: Picture | None) -> None:
        self.detail = picture
        self.waterfall.set_detail(picture)
        self._of_detail = Traces(picture) if picture else None

    def traces(self) -> Traces | None:
        """The finest traces that cover the view. They stand still while it is held."""
        self._freeze_if_held()
        wide, magnified = self._frozen or (self._wide, self._magnified)
        low_hz, high_hz = self.view.low_hz, self.view.high_hz
        return next((fine for fine in (self._of_detail, magnified) if fine and fine.covers(low_hz, high_hz)), wide)

    def floor(self) -> tuple[NDArray[np.float64], NDArray[np.float32]] | None:
        """The detector's noise floor: frequencies, and dBFS/Hz at each."""
        if isinstance(traces := self.traces(), PanoramaTraces):
            return traces.frequencies_hz, traces.floor_db
        if self.frame is None or self._wide is None or self.sweeping:
            return None
        # Beyond what the radio's filter passes, the detector shuts itself off with one high level. That is no floor.
        floor_db = unpack_trace(self.frame.floor)
        if floor_db[-1] == floor_db.max() > np.median(floor_db):
            floor_db[floor_db == floor_db[-1]] = UNOBSERVED
        return self._wide.frequencies_hz, floor_db

    def jump_to(self, emission_id: int | None, at_s: float | None = None, band_hz: Band | None = None) -> None:
        """Selects an emission and holds the view on it. Without one, shows the band or the span around `at_s`."""
        view = self.view
        if entry := self.emissions.get(emission_id):
            self.selected = emission_id
            # Of one that lasts, the end is still in the history when the start may not be.
            stop_s = entry.stop_s(view.now_s)
            view.show(*entry.band_hz, max(entry.message.start_s, stop_s - view.home_span_s / 2), stop_s)
        elif at_s is not None and view.band_hz:
            view.show(*(band_hz or view.band_hz), at_s - view.home_span_s / 2, at_s + view.home_span_s / 2)

    def clear_holds(self) -> None:
        of_scan = self.panorama.traces if self.panorama else None
        for traces in filter(None, (self._wide, self._magnified, of_scan, *(self._frozen or ()))):
            traces.clear_holds()

    def _take_visit(self, frame: Frame, scan: Scan) -> None:
        picture, panorama = frame.picture, self.panorama
        if panorama is None or (panorama.ranges_hz, panorama.hop_bin_hz) != (scan.ranges_hz, picture.bin_hz):
            self._end_row(panorama.close_row() if panorama else None)
            panorama = self.panorama = Panorama(scan.ranges_hz, picture)
        self._end_row(panorama.add(picture, frame.floor, scan.pass_number))
        self.waterfall.open_row(panorama.open_row)
        self.view.receive(panorama.low_hz, panorama.high_hz, picture.stop_s, scan=True)
        self.view.fit_passes(scan.revisit_s)
        self._wide, self._magnified = panorama.traces, None

    def _end_row(self, row: Picture | None) -> None:
        if row and self.panorama:
            self.waterfall.add(row, sampled=True)
            self.panorama.traces.end_row(row, persist=self.persist)

    def _calibrate(self, status: Status) -> None:
        """Levels that were held under another gain are dropped, or they would be read in dBm too."""
        if status.dbm_offset_db != self._scale.dbm_offset_db:
            self._scale = Scale(status.dbm_offset_db)
            if self.status is not None and self.status.samples:
                self._scale_from_s = status.stream_s
                self.clear_holds()

    def _freeze_if_held(self) -> None:
        if not self.view.held or self._wide is None:
            self._frozen = None
        elif self._frozen is None:
            self._frozen = (copy.copy(self._wide), copy.copy(self._magnified))


def _away_s(scan: Scan | None) -> float:
    """How long a scan may stay away from an emission that is still on."""
    if scan is None or scan.parked_hz is not None:
        return 0.0
    return math.inf if scan.revisit_s is None else 2 * scan.revisit_s


def _epoch(time: str, stream_s: float) -> datetime | None:
    try:
        return datetime.fromisoformat(time) - timedelta(seconds=stream_s)
    except (ValueError, OverflowError):
        return None
