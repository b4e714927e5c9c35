"""A report's contents from the history."""

from dataclasses import replace
from pathlib import Path

from monitor.core.errors import InputError
from monitor.report import choice
from monitor.report.digest import MOST_PICTURES, Digest, Incident
from monitor.schema.messages import Alert, Emission
from monitor.store import Clips, History, Query
from monitor.store.batches import Batch
from monitor.store.journal import CLIP_KINDS
from monitor.store.portraits import RENEW_S
from monitor.store.preview import picture_of_clip
from monitor.store.ranks import rank_of
from monitor.store.records import Occupancy, Portrait, RecordType

_MOST_EARLY_CLEARINGS = 10_000


def digest_period(folder: Path, query: Query, database_url: str | None = None) -> Digest:
    """The query's types and kinds of alert do not count. With a `database_url`, it is a hub's history."""
    digest, runs = Digest(query), set()
    unnamed = replace(query, labels=(), protocols=(), emitters=(), alert_kinds=())
    searches = [replace(query, types=("emission", "on-air", "occupancy"), alert_kinds=())]
    if choice.is_narrowed(query):
        # Occupancy has no names, and an emitter's portrait may be from just before the period.
        types: tuple[RecordType, ...] = ("occupancy", "portrait")
        since_s = query.since_s and query.since_s - RENEW_S
        searches = [replace(searches[0], types=("emission", "on-air")), replace(unnamed, types=types, since_s=since_s)]
    with History(folder, database_url) as history:
        for search in searches:
            for stored in history.find_in_batches(search):
                if isinstance(stored, Batch):
                    digest.add_batch(stored)
                elif isinstance(content := stored.content, Emission):
                    digest.add_emission(stored.run, content)
                elif isinstance(content, Portrait):
                    digest.add_portrait(stored.run, content)
                    continue
                elif isinstance(content, Occupancy) and stored.run.epoch_of(content) + content.stop_s >= digest.since_s:
                    digest.add_occupancy(stored.run, content)
                else:
                    continue
                runs.add(stored.run.id)
        _add_alerts(digest, history, replace(unnamed, types=("alert",), since_s=None, until_s=None), runs)
        _add_evidence(digest, history, None if database_url else Clips(folder))
        digest.caveats = history.caveats()
    return digest


def _add_alerts(digest: Digest, history: History, search: Query, active_runs: set[str]) -> None:
    """An alert that was raised before the period, and still stood in it, belongs to it."""
    earlier: dict[tuple[str, int], Incident] = {}
    # A hub can get a clearing before the raising.
    early_clearings: dict[tuple[str, int], Alert] = {}

    def add(incident: Incident) -> None:
        run, alert = incident.run, incident.alert
        if incident.cleared and run.sent_at(incident.cleared) < digest.since_s:
            return
        if not choice.has_names(digest.query) or choice.chooses_alert(
            digest.query, run, alert, _last_message(history, run.id, alert.emission)
        ):
            digest.add_incident(incident)

    for stored in history.find(search):
        alert, run = stored.message(), stored.run
        assert isinstance(alert, Alert)
        key, at_s = (run.id, alert.id), run.sent_at(alert)
        if alert.state == "cleared":
            if incident := earlier.pop(key, None):
                add(replace(incident, cleared=alert))
            elif incident := digest.incidents.get(key):
                incident.cleared = alert
            else:
                early_clearings[key] = alert
                if len(early_clearings) > _MOST_EARLY_CLEARINGS:
                    del early_clearings[next(iter(early_clearings))]
        elif at_s < digest.since_s:
            if run.id in active_runs:
                earlier[key] = Incident(run, alert, early_clearings.get(key))
        elif at_s <= digest.until_s:
            add(Incident(run, alert, early_clearings.get(key)))
    for incident in earlier.values():
        add(incident)


def _last_message(history: History, run: str, emission_id: int | None) -> Emission | None:
    if emission_id is None:
        return None
    found = history.find(Query(types=("emission", "on-air"), run=run, emission=emission_id), last=1)
    return next((each.content for each in found if isinstance(each.content, Emission)), None)


def _add_evidence(digest: Digest, history: History, clips: Clips | None) -> None:
    saved, pictures = {(clip.run, clip.alert): clip for clip in (clips.all() if clips else ())}, 0
    by_rank = sorted(digest.incidents.items(), key=lambda each: rank_of(each[1].alert.kind))
    for key, incident in reversed(by_rank):
        incident.emission = _last_message(history, incident.run.id, incident.alert.emission)
        if (clip := saved.get(key)) is None:
            if clips and incident.alert.kind in CLIP_KINDS:
                incident.note = "Its clip is not in the data folder."
            continue
        try:
            incident.clip = (clip.path.name, str(clip.metadata["global"].get("core:sha512", "")))
            if pictures < MOST_PICTURES:
                incident.emission = incident.emission or clip.messages()[1]
                incident.picture = picture_of_clip(clip, incident.emission)
                pictures += 1
        except InputError as error:
            incident.note = str(error)
