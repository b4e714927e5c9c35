import pytest

from gui.state import crowd
from gui.state.crowd import Crowd
from gui.state.emitter_rows import Query, listed, scrolled
from gui.state.listing import COLUMNS, SEEN
from gui.state.watch import Watch
from monitor.client import alerts, emissions
from tests.monitor.service.samples import CENTER_HZ, RATE_HZ, alert, emission


def told(*messages, now_s=10.0):
    watch = Watch("r1", 10.0)
    watch.view.receive(CENTER_HZ - RATE_HZ / 2, CENTER_HZ + RATE_HZ / 2, now_s)
    for message in messages:
        watch.take_message(message)
    return watch


def raster(count=2000):
    return [emission(id, offset_hz=-480e3 + 240 * id, bandwidth_hz=200, emitter=f"emitter-{id}") for id in range(count)]


def leads(rows):
    return [entry.message.id for entry in rows.entries]


def packet(id, label="fsk"):
    at_s, offset_hz = id % 10_000 / 1000, 20e3 * (1 + id % 23)
    emitter = f"emitter-{label}-{id % 23}"
    return emission(id, label, state="end", start_s=at_s, stop_s=at_s + 1e-3, offset_hz=offset_hz, emitter=emitter)


def boxed(chooser, watch):
    return [entry.message.id for entry, _ in chooser.choose(watch, 800, 400)]


def rows(watch, scope="All", words="", column=SEEN):
    return listed(watch, Query(scope, words, column))


def test_the_selection_a_jammer_and_an_old_unknown_are_boxed_first_in_a_crowd():
    watch = told(*raster(), packet(10_500, "unknown"), *map(packet, range(11_000, 20_000)), alert(emission=1999))
    watch.selected, chooser = 15_555, Crowd()
    ids = boxed(chooser, watch)
    assert ids[:3] == [15_555, 1999, 10_500] and 10 < len(ids) < 60
    assert (chooser.left_out, chooser.flagged_left_out) == (len(watch.emissions) - len(ids), 0)


def test_a_flood_of_unknowns_is_counted_and_leaves_the_alerted_their_boxes():
    flood = [packet(id, "unknown") for id in range(1000)]
    watch, chooser = told(*flood, alert(1, "unknown", emission=3), alert(2, emission=7)), Crowd()
    assert boxed(chooser, watch)[:2] == [7, 3]
    assert chooser.flagged_left_out == 1000 - crowd.MOST_FLAGGED


def test_the_sample_holds_while_packets_arrive():
    watch, chooser = told(*raster(), *map(packet, range(10_000, 15_000)), now_s=5.0), Crowd()
    before = boxed(chooser, watch)
    for id in range(15_000, 16_000):
        watch.take_message(packet(id))
    watch.view.top_s = watch.view.now_s = 6.0
    assert set(before) <= set(boxed(chooser, watch))


def test_zooming_in_boxes_every_channel_and_a_click_finds_one_without_a_box():
    watch, chooser = told(*raster()), Crowd()
    ids, hit = boxed(chooser, watch), chooser.at(watch, 200, 100, 3)
    assert hit.message.id not in ids and hit.message.offset_hz == pytest.approx(-250e3, abs=RATE_HZ / 800)
    watch.view.zoom_frequency(0.02, hit.middle_hz)
    assert len(boxed(chooser, watch)) > 80 and chooser.left_out == 0


def test_memory_is_bounded_and_no_rank_pushes_out_a_higher_one_or_the_selection(monkeypatch):
    for name, limit in (("LIMIT", 50), ("FLAGGED_LIMIT", 10), ("OPEN_LIMIT", 20)):
        monkeypatch.setattr(emissions, name, limit)
    watch = told(packet(0), packet(1, "unknown"), packet(2), alert(emission=2))
    watch.selected = 0
    for id in range(3, 3000):
        watch.take_message(emission(id))
    assert [watch.emissions.get(id).kind for id in range(3)] == ["ordinary", "unknown", "jamming"]
    for id in range(3000, 4000):
        watch.take_message(packet(id, "unknown"))
    assert watch.emissions.get(0) and watch.emissions.get(2) and not watch.emissions.get(1)
    # On air, ended, old unknowns, the jammer, and the last of the emitter that the open ones were taken to end as.
    assert len(watch.emissions) == 20 + 50 + 10 + 1 + 1 == 4000 - watch.emissions.forgotten
    assert len(watch.emissions.columns.entries) == 256


def test_a_flood_of_lesser_alerts_does_not_push_out_a_jamming_one(monkeypatch):
    monkeypatch.setattr(alerts, "LIMIT", 5)
    watch = told(alert(0, state="cleared"), *(alert(id, "unknown", state="cleared") for id in range(1, 20)))
    assert list(watch.alerts.records) == [0, 16, 17, 18, 19]


def test_the_table_starts_with_what_needs_attention_until_it_is_old():
    watch = told(*raster(), packet(10_500, "unknown"), packet(10_600), alert(emission=1999))
    assert leads(rows(watch))[:4] == [1999, 10_500, 0, 1]
    watch.view.now_s = 60.0
    assert leads(rows(watch))[:2] == [1999, 0] and leads(rows(watch))[-2:] == [10_600, 10_500]
    assert leads(rows(watch, "Unknown or jamming")) == leads(rows(watch, words="JAM unk")) == [1999, 10_500]


def test_emitters_keep_their_places_while_their_packets_come_and_go():
    watch = told(*map(packet, range(5000, 5023)))
    before = rows(watch).ids.tolist()
    for id in range(5030, 5100):
        watch.take_message(packet(id))
    assert len(before) == 23 and rows(watch).ids.tolist() == before


@pytest.mark.parametrize("column", range(len(COLUMNS)))
def test_equal_rows_keep_their_order_whichever_was_heard_last(column):
    watch = told(*map(emission, (2, 0, 3, 1)), emission(0))
    assert leads(rows(watch, column=column)) == [0, 1, 2, 3]


def test_a_scrolled_table_follows_its_rows_and_one_at_the_top_shows_the_new():
    watch = told(*raster(100))
    before = rows(watch)
    for id in range(100, 130):
        watch.take_message(emission(id, "unknown"))
    assert [scrolled(before, rows(watch), range(top, top + 8), None) for top in (0, 40)] == [0, 70]
