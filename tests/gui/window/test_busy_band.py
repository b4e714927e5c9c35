"""The window on synthetic messages, with no engine."""

from itertools import combinations

import numpy as np
import pytest
from PyQt5.QtCore import QEvent, QPoint
from PyQt5.QtGui import QPalette
from PyQt5.QtWidgets import QApplication

from gui import theme
from gui.panels import table
from gui.plots.boxes import MOST_TAGS
from tests.gui.state.test_crowd import packet, raster
from tests.monitor.service.samples import CENTER_HZ, alert, emission, frame, picture


@pytest.fixture
def user(own_user, tmp_path):
    user = own_user(f"ipc://{tmp_path}/none")
    user.window.timer.stop()
    user.watch.take_frame(frame(picture(np.full((100, 256), 1e-10), row_s=0.1)))
    return user


def tell(user, *messages):
    for message in messages:
        user.watch.take_message(message)
    user.look()
    user.look()


def test_labels_stay_few_and_apart_and_name_the_jammer_and_the_unknown(user):
    tell(user, *raster(), packet(13_000, "unknown"), *map(packet, range(14_000, 20_000)), alert(emission=1999))
    tags = user.waterfall.boxes.tags
    assert [entry.short_label for entry, _ in tags[:2]] == ["! jamming", "? unknown"] and len(tags) <= MOST_TAGS
    assert user.window.tabs.tabText(0) == "Emitters (1 jamming, 1 unknown)"
    places = [place for _, place in tags]
    assert all(a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1] for a, b in combinations(places, 2))
    note = user.window.scope.crowd_note
    assert note.isVisible() and "all ordinary" in note.text()

    user.watch.view.zoom_frequency(0.02, CENTER_HZ - 250e3)
    tell(user)
    assert len(user.waterfall.boxes.drawn) > 80 and 4 < len(user.waterfall.boxes.tags) < 10
    assert not note.isVisible()


def test_the_selected_row_keeps_its_place_as_packets_arrive_and_when_it_ends(user):
    tell(user, *raster(), *map(packet, range(10_000, 10_100)))
    view, model = user.window.table.view, user.window.table.model
    view.verticalScrollBar().setValue(500)
    user.click(view.viewport(), QPoint(60, 50))
    selected, place = user.watch.selected, view.visualRect(view.currentIndex())
    places = []
    end = emission(selected, state="end", emitter=f"emitter-{selected}")
    for news in ([packet(10_200, "unknown")], [end], map(packet, range(11_000, 12_000))):
        tell(user, *news)
        places.append(view.currentIndex().row())
        assert model.entries[places[-1]].message.id == selected and view.visualRect(view.currentIndex()) == place
    assert places[0] == selected + 1


def test_rows_keep_their_order_under_the_pointer(user, monkeypatch):
    monkeypatch.setattr(table, "HOLD_S", float("inf"))
    tell(user, *raster(100))
    viewport, model = user.window.table.view.viewport(), user.window.table.model
    user.point(viewport, QPoint(30, 5))
    tell(user, packet(10_200, "unknown"))
    assert model.entries[0].message.id == 0
    QApplication.sendEvent(viewport, QEvent(QEvent.Leave))
    user.look()
    assert model.entries[0].message.id == 10_200


def test_an_overrun_has_its_own_words_and_colour_and_goes_before_an_unknown(user):
    tell(user, alert(1, "overrun"), alert(2, "unknown"))
    banner = user.window.banner
    assert "OVERRUN" in banner.title.text() and banner.palette().color(QPalette.Window).name() == theme.OVERRUN
    assert user.window.alert_list.tree.topLevelItem(1).foreground(1).color().name() == theme.OVERRUN


def test_the_evidence_shows_merges_and_sparks(user):
    merged = emission(2, merges={"<b>skirt": 1, "hop": 12})
    tell(user, emission(1, None), merged, emission(3, None, merges={"sparks": 40}))
    assert [cell.strip() for cell in user.column(0)] == ["unjudged", "fsk", "sparks"]
    panel, shown = user.window.evidence, []
    for user.watch.selected in (1, 2, 3):
        user.look()
        shown.append(panel.merges.isVisible() and panel.merges.text())
    assert shown == [False, "Pieces merged: hop 12, <b>skirt 1", "Pieces merged: sparks 40"]
    assert panel.waveform.absent == "sparks" and panel.reason.text().startswith("Sparks")
