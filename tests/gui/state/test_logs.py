from itertools import combinations

import numpy as np

from gui.state.tags import TagLayout
from gui.state.watch import Watch
from monitor.client import emissions
from monitor.schema.messages import OpenAlert
from tests.monitor.service.samples import alert, emission, status


def told(*messages):
    watch = Watch("r1", 10.0)
    for message in messages:
        watch.take_message(message)
    return watch


def test_a_jammers_shape_is_not_jamming_until_an_alert_says_so_and_then_stays_marked():
    assert told(emission()).emissions.get(1).label == "fsk"
    watch = told(emission(), alert(emission=1), alert(emission=1, state="cleared"), emission(state="end"))
    assert watch.emissions.get(1).label == "! jamming: pulse"


def test_a_late_joiner_learns_the_standing_alerts_and_sees_them_clear():
    watch = told(emission(state="update"), status(open_alerts=(OpenAlert(7, "jamming", 2.5, 1, "A sweep."),)))
    (record,) = watch.alerts.unacknowledged()
    assert (record.raised_s, record.standing, watch.emissions.get(1).kind) == (2.5, True, "jamming")
    watch.take_message(status())
    assert watch.alerts.unacknowledged() == [record]
    assert not record.standing


def test_an_emission_whose_end_was_missed_does_not_stay_on_air():
    watch = told(emission(1), emission(2, stream_s=9.5), status(stream_s=10.0))
    assert [(entry.message.id, entry.on_air) for entry in watch.emissions] == [(2, True), (1, False)]


def test_the_banner_takes_a_standing_alert_first_and_then_the_gravest():
    watch = told(alert(1), alert(1, state="cleared"), alert(2, "overload"), alert(3, "jamming"), alert(4, "unknown"))
    assert [record.id for record in watch.alerts.unacknowledged()] == [3, 4, 2, 1]


def test_a_flood_of_ordinary_emissions_does_not_push_out_an_alerted_one(monkeypatch):
    monkeypatch.setattr(emissions, "LIMIT", 10)
    watch = told(emission(0), alert(emission=0), *(emission(id, state="end") for id in range(100)))
    assert (len(watch.emissions), watch.emissions.forgotten) == (11, 89)
    assert watch.emissions.get(0).kind == "jamming"


def test_crowded_labels_touch_their_boxes_stay_on_screen_and_never_overlap():
    rng, layout, placed = np.random.default_rng(0), TagLayout(800, 400), []
    for number in range(200):
        left, top, width, height = (int(rng.integers(0, most)) for most in (790, 390, 60, 300))
        box = (left, top, left + width, top + height)
        if corner := layout.place(str(number), box, 50, 17):
            x, y = corner
            assert 0 <= x <= 750 and 0 <= y <= 383
            assert x <= box[2] + 1 and x + 50 >= box[0] - 1 and y <= box[3] and y + 17 >= box[1]
            placed.append(corner)
    assert len(placed) > 100
    assert all(abs(a[0] - b[0]) >= 50 or abs(a[1] - b[1]) >= 17 for a, b in combinations(placed, 2))


def test_a_label_goes_to_the_side_where_it_hides_no_burst():
    layout, named, neighbour = TagLayout(800, 400), (300, 100, 310, 117), (330, 100, 340, 117)
    for box in (named, neighbour):
        layout.spare(box)
    x, _ = layout.place("fsk", named, 50, 17)
    assert x + 50 < 300


def test_a_label_that_fits_on_neither_side_goes_over_its_box():
    assert TagLayout(600, 400).place("! jamming: linear-sweep", (220, -5, 375, 137), 230, 17) == (221, 0)
