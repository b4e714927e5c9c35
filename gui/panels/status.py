"""The status bar."""

from PyQt5.QtGui import QColor, QPalette
from PyQt5.QtWidgets import QStatusBar

from gui import theme
from gui.state import text
from gui.state.session import Session
from gui.widgets.label import Line, Plain
from monitor.schema.scan import Scan

_NOTE_MS = 8000
_HEAVY_LOAD = 0.9
_CLIPPING = 0.001


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.source = Line()
        self.source.setContentsMargins(6, 0, 0, 0)
        self.addWidget(self.source, 1)
        names = ("recording", "missed", "scan", "state", "rate", "device", "load", "shedding", "dropped", "clipping")
        self.fields = {name: Plain() for name in names}
        for field in self.fields.values():
            field.setContentsMargins(7, 0, 7, 0)
            self.addPermanentWidget(field)

    def refresh(self, session: Session) -> None:
        watch, pulse = session.watch, session.pulse
        status, frame = watch.status, watch.frame
        if session.notes:
            self.showMessage(session.notes.popleft(), _NOTE_MS)
        self.source.setText(_source(session))
        state = _state(session)
        missed = watch.missed_messages + watch.missed_frames + pulse.dropped_events
        shown = {"state": (state, state in ("Reconnecting", "Not answering", "Stopped"))}
        if scan := pulse.scan or (status and status.scan):
            shown["scan"] = (_progress(scan), scan.parked_hz is not None)
        if missed:
            shown["missed"] = (f"Window missed {missed:,} updates", True)
        if pulse.recorded_bytes is not None:
            lost = f", {pulse.unrecorded_samples:,} samples lost" if pulse.unrecorded_samples else ""
            shown["recording"] = (f"Recording {pulse.recorded_bytes / 1e6:,.0f} MB{lost}", True)
        if status:
            gaps = f" ({status.gaps:,} gap{'s' if status.gaps > 1 else ''})" if status.gaps else ""
            shown["rate"] = (text.rate(status.sample_rate_hz), False)
            shown["device"] = (status.device.upper(), False)
            if status.shedding != "nothing":
                shown["shedding"] = ("Labelling late" if status.shedding == "new" else "Relabelling less", True)
            shown["dropped"] = (f"Dropped {status.dropped_samples:,}{gaps}", status.dropped_samples > 0)
            shown["clipping"] = (f"Clipping {status.clipped_fraction:.1%}", status.clipped_fraction >= _CLIPPING)
        if frame and state == "Running":
            shown["load"] = (f"Load {frame.load:.0%}", frame.load > _HEAVY_LOAD)
        for name, field in self.fields.items():
            words, warn = shown.get(name, ("", False))
            field.setVisible(bool(words))
            if words != field.text():
                field.setText(words)
                palette = field.palette()
                palette.setColor(QPalette.ColorRole.WindowText, QColor(theme.WARNING if warn else theme.TEXT))
                field.setPalette(palette)


def _source(session: Session) -> str:
    if session.remote:
        frame = session.watch.frame
        where = ", ".join(dict.fromkeys([frame.sensor, session.remote])) if frame else ""
        return f"{frame.source} on {where}" if frame else session.remote
    return session.opened.name if session.opened else ""


def _progress(scan: Scan) -> str:
    if scan.parked_hz is not None:
        return "Scan parked"
    return f"Pass {scan.pass_number:,}" + (f", every {text.length(scan.revisit_s)}" if scan.revisit_s else "")


def _state(session: Session) -> str:
    status = session.watch.status
    if session.health == "starting":
        return "Connecting…" if session.remote else "Loading the recognisers…"
    if session.health != "well":
        return "Stopped" if session.health == "dead" else "Ended" if session.watch.ended else "Not answering"
    if session.opening:
        return "Opening…"
    if status is None:
        return "Running" if session.watch.frame else "Ready"
    return "Paused" if session.play.paused and status.state == "running" else status.state.capitalize()
