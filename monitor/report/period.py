"""A report's contents from the history."""

from dataclasses import replace
from pathlib import Path

from monitor.core.errors import InputError
from monitor.report.digest import MOST_PICTURES, Digest, Incident
from monitor.schema.messages import Alert, Emission
from monitor.store import Clips, History, Query
from monitor.store.batches import Batch
from monitor.store.journal import CLIP_KINDS
from monitor.store.preview import picture_of_clip
from monitor.store.ranks import rank_of


def digest_period(folder: Path, query: Query) -> Digest:
    """Only the query's times and run count."""
    digest, runs = Digest(query.since_s, query.until_s), set()
    with History(folder) as history:
        for stored in history.find_in_batches(replace(query, types=("emission", "on-air", "occupancy"))):
            runs.add(stored.run.id)
            if isinstance(stored, Batch):
                digest.add_batch(stored)
            elif stored.type == "occupancy":
                digest.add_occupancy(stored.run, stored.occupancy())
            elif isinstance(emission := stored.message(), Emission):
                digest.add_emission(stored.run, emission)
        _add_alerts(digest, history, query.run, runs)
        _add_evidence(digest, history, Clips(folder))
        digest.caveats = history.caveats()
    return digest


def _add_alerts(digest: Digest, history: History, only_run: str | None, active_runs: set[str]) -> None:
    """An alert that was raised before the period, and still stood in it, belongs to it."""
    earlier: dict[tuple[str, int], Incident] = {}
    for stored in history.find(Query(types=("alert",), run=only_run)):
        alert, run = stored.message(), stored.run
        assert isinstance(alert, Alert)
        key, at_s = (run.id, alert.id), run.sent_at(alert)
        if alert.state == "cleared":
            if (incident := earlier.pop(key, None)) and at_s >= digest.since_s:
                digest.add_incident(incident)
            if incident := digest.incidents.get(key):
                incident.cleared = alert
        elif at_s < digest.since_s:
            if run.id in active_runs:
                earlier[key] = Incident(run, alert)
        elif at_s <= digest.until_s:
            digest.add_incident(Incident(run, alert))
    for incident in earlier.values():
        digest.add_incident(incident)


def _add_evidence(digest: Digest, history: History, clips: Clips) -> None:
    saved, pictures = {(clip.run, clip.alert): clip for clip in clips.all()}, 0
    by_rank = sorted(digest.incidents.items(), key=lambda each: rank_of(each[1].alert.kind))
    for key, incident in reversed(by_rank):
        if (emission_id := incident.alert.emission) is not None:
            query = Query(types=("emission", "on-air"), run=incident.run.id, emission=emission_id)
            for stored in history.find(query, last=1):
                incident.emission = emission if isinstance(emission := stored.message(), Emission) else None
        if (clip := saved.get(key)) is None:
            incident.note = "Its clip is not in the data folder." if incident.alert.kind in CLIP_KINDS else ""
            continue
        incident.note = f"Clip: {clip.path.name}"
        if pictures < MOST_PICTURES:
            try:
                incident.emission = incident.emission or clip.messages()[1]
                incident.picture = picture_of_clip(clip, incident.emission)
                pictures += 1
            except InputError as error:
                incident.note = str(error)
