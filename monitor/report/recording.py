"""A report's contents from a recording, which is analysed for it. Nothing is stored."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from monitor.core.stream import Block, Notice
from monitor.display import detail
from monitor.offline import analyze_stream
from monitor.report.digest import MOST_PICTURES, Digest, Incident
from monitor.report.grid import COLUMNS
from monitor.schema.messages import Alert, Emission
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.sources import Recording
from monitor.store.cutting import clip_window
from monitor.store.occupancy import Meter
from monitor.store.preview import picture_around
from monitor.store.records import Run

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers


def digest_recording(
    recording: Recording,
    items: Iterable[Block | Notice],
    recognisers: "Recognisers",
    settings: Settings,
    site: Site,
) -> Digest:
    """`items` are those of the recording's feed."""
    info, digest = recording.info, Digest()
    epoch_s = info.epoch_s or 0.0
    run = Run("", settings.sensor, info.name, epoch_s, info.start_time is not None)
    meter = Meter(partial(digest.add_occupancy, run), recording.duration_s / COLUMNS)
    on_air: dict[int, Emission] = {}
    alerted: dict[int, list[Incident]] = {}
    for message in analyze_stream(items, info, recognisers, settings, meter.add, site):
        match message:
            case Emission(state="end"):
                on_air.pop(message.id, None)
                digest.add_emission(run, message)
                for incident in alerted.pop(message.id, ()):
                    incident.emission = message
            case Emission():
                on_air[message.id] = message
            case Alert(state="raised"):
                digest.add_incident(incident := Incident(run, message))
                if message.emission in on_air:
                    alerted.setdefault(message.emission, []).append(incident)
            case Alert() if raised := digest.incidents.get((run.id, message.id)):
                raised.cleared = message
    meter.flush()
    for incident in list(digest.incidents.values())[-MOST_PICTURES:]:
        if block := _samples_of(recording, incident):
            incident.picture = picture_around(block, incident.emission)
    return digest


def _samples_of(recording: Recording, incident: Incident) -> Block | None:
    """What a clip would hold."""
    alert, emission = incident.alert, incident.emission
    within_s = (emission.start_s + emission.stop_s) / 2 if emission else alert.stream_s
    segment = next((each for each in reversed(recording.segments) if each.start_s < within_s), recording.segments[0])
    start_s, stop_s = clip_window(alert, emission, segment.sample_rate_hz)
    return detail.stretch(recording, max(start_s, segment.start_s), min(stop_s, recording.duration_s))
