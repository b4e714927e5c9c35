"""A report's contents from a recording, which is analysed for it. Nothing is stored."""

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from monitor.core.stream import Block, FrontEnd, Notice
from monitor.display import detail
from monitor.engine import Engine
from monitor.offline import drive
from monitor.report import choice
from monitor.report.digest import MOST_PICTURES, Digest, Incident
from monitor.report.grid import COLUMNS
from monitor.schema.messages import Alert, Emission
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.sources import Recording
from monitor.store import Query
from monitor.store.cutting import ONSET_KEPT_S, clip_window
from monitor.store.occupancy import Meter
from monitor.store.portraits import Portraitist
from monitor.store.preview import picture_around
from monitor.store.records import Occupancy, Portrait, Run

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

_MOST_PORTRAITS = 2000
# Messages round their times.
_SOON_S = 1e-5


def digest_recording(
    recording: Recording,
    items: Iterable[Block | Notice],
    recognisers: "Recognisers",
    settings: Settings,
    site: Site,
    query: Query,
    front_end: FrontEnd,
) -> Digest:
    """`items` are those of the recording's feed. Of the query, the band and the names count."""
    info, digest = recording.info, Digest(query)
    run = Run("", settings.sensor, info.name, info.epoch_s or 0.0, info.start_time is not None)

    def add_period(period: Occupancy) -> None:
        if choice.overlaps(query, *((period.low_hz, period.high_hz) if period.tuned else (None, None))):
            digest.add_occupancy(run, period)

    def add_incident(incident: Incident) -> None:
        if choice.chooses_alert(query, run, incident.alert, incident.emission):
            digest.add_incident(incident)

    meter = Meter(add_period, recording.duration_s / COLUMNS)
    engine = Engine(recognisers, settings, info, on_spectra=meter.add, site=site)
    portraitist, portraits = Portraitist(engine.evidence), deque[Portrait](maxlen=_MOST_PORTRAITS)
    on_air: dict[int, list[Incident]] = {}
    standing: dict[int, Incident] = {}
    for message in drive(engine, items):
        match message:
            case Emission():
                alerted = on_air.setdefault(message.id, [])
                is_chosen = choice.chooses_emission(query, run, message)
                if is_chosen and choice.is_narrowed(query) and (portrait := portraitist.draw(message, front_end)):
                    portraits.append(portrait)
                if message.state == "end":
                    del on_air[message.id]
                    if is_chosen:
                        digest.add_emission(run, message)
                    for incident in alerted:
                        incident.emission = message
                        add_incident(incident)
            case Alert(state="raised"):
                standing[message.id] = incident = Incident(run, message)
                # Whether it is chosen depends on what its emission turns out to be.
                if message.emission in on_air:
                    on_air[message.emission].append(incident)
                else:
                    add_incident(incident)
            case Alert() if raised := standing.pop(message.id, None):
                raised.cleared = message
    meter.flush()
    for portrait in portraits:
        digest.add_portrait(run, portrait)
    for incident in list(digest.incidents.values())[-MOST_PICTURES:]:
        if block := _samples_of(recording, incident):
            incident.picture = picture_around(block, incident.emission)
    return digest


def _samples_of(recording: Recording, incident: Incident) -> Block | None:
    """What a clip would hold."""
    alert, emission = incident.alert, incident.emission
    is_new = emission and alert.stream_s - emission.start_s <= ONSET_KEPT_S
    within_s = emission.start_s + _SOON_S if emission and is_new else alert.stream_s
    segment = next((each for each in reversed(recording.segments) if each.start_s < within_s), recording.segments[0])
    start_s, stop_s = clip_window(alert, emission, segment.sample_rate_hz)
    return detail.stretch(recording, max(start_s, segment.start_s), min(stop_s, recording.duration_s))
