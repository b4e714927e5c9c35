"""The table of emitters and the emitter's pane, on synthetic messages with no engine."""

import pytest
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtWidgets import QLabel

from gui.panels.emitter_model import CLOSED, OPEN
from gui.state.listing import COLUMNS, POWER
from monitor.client import emissions
from tests.gui.window.test_busy_band import tell, user  # noqa: F401
from tests.monitor.service.samples import alert, emission, status

# ruff: noqa: F811

TITLES = [column.title for column in COLUMNS]
DMR = {
    "protocol": "dmr",
    "protocol_evidence": "4800 Bd 4FSK, DMR sync",
    "parameters": {"symbol_rate_hz": 4800.0, "levels": 4},
}


def burst(id, emitter, start_s, **fields):
    return emission(id, state="end", start_s=start_s, stop_s=start_s + 0.5, emitter=emitter, **fields)


def band():
    """A handheld that sends every 2 s, and a station."""
    calls = [burst(10 + n, "emitter-12", 2.0 * n, power_dbfs=-40.0 + n, **DMR) for n in range(5)]
    station = emission(1, "fm", emitter="emitter-1", offset_hz=-2e5, protocol="fm-broadcast", station="<b>R&B")
    return station, *calls


def cells(user, title):
    return [cell.strip() for cell in user.column(TITLES.index(title))]


def click_row(user, row, x=60):
    view = user.window.table.view
    user.click(view.viewport(), QPoint(x, view.rowViewportPosition(row) + 5))


def test_an_emitter_has_one_row_with_its_habits(user):
    tell(user, *band())
    assert user.column(0) == [f"{CLOSED}fm <b>R&B", f"{CLOSED}dmr"]
    row = {title: cells(user, title)[1] for title in ("Count", "Length", "Period", "Measured", "First", "Seen")}
    assert list(row.values()) == ["5", "500 ms", "2.00 s", "4.8 kBd, 4 levels", "0.000 s", "8.500 s"]
    assert cells(user, "Seen")[0] == "on air" and 25 <= int(cells(user, "Duty")[1].rstrip("%")) <= 30


def test_an_emitter_opens_to_its_emissions_by_mouse_and_by_key(user):
    tell(user, *band())
    view, tabs = user.window.table.view, user.window.selection.tabs
    click_row(user, 1, x=6)
    assert user.column(0)[1] == f"{OPEN}dmr" and cells(user, "Count")[2:] == ["#14", "#13", "#12", "#11", "#10"]
    assert user.watch.selected is None
    click_row(user, 1)
    assert (user.watch.selected, view.currentIndex().row(), tabs.currentIndex()) == (14, 1, 0)
    click_row(user, 2)
    assert (user.watch.selected, view.currentIndex().row(), tabs.currentIndex()) == (14, 2, 1)
    view.setFocus()
    user.press(Qt.Key_Left)
    assert len(user.column(0)) == 2 and view.currentIndex().row() == 1
    user.press(Qt.Key_Right)
    assert len(user.column(0)) == 7


def test_the_pane_gives_the_evidence_and_the_level_and_a_station_stays_text(user):
    tell(user, *band())
    pane = user.window.emitter
    click_row(user, 1)
    facts = {heading: value.text() for heading, (_, value) in pane.facts.items() if value.isVisible()}
    assert facts["Protocol"] == "dmr: 4800 Bd 4FSK, DMR sync" and "5 times, every 2.00 s" in facts["Heard"]
    assert "Station" not in facts and [level for _, level in pane.levels.levels] == [-40, -39, -38, -37, -36]
    click_row(user, 0)
    labels = [label for label in user.window.findChildren(QLabel) if "<b>R&B" in label.text()]
    assert len(labels) >= 3 and {label.textFormat() for label in labels} == {Qt.PlainText}
    assert "&lt;b&gt;R&amp;B" in user.window.table.model.index(0, 0).data(Qt.ToolTipRole)


@pytest.mark.parametrize(
    "words, ids", [("DMR", [14]), ("fsk", [14]), ("fm-broadcast", [1]), ("r&b", [1]), ("emitter-1", [1]), ("(", [])]
)
def test_the_filter_takes_a_protocol_a_station_or_an_emitter(user, words, ids):
    tell(user, *band())
    user.type(user.window.table.words, words)
    assert [entry.message.id for entry in user.window.table.model.entries] == ids


def test_emitters_sort_by_their_own_figures(user):
    tell(user, *band(), burst(20, "emitter-3", 1.0), burst(21, "emitter-3", 2.5))
    user.window.table.view.horizontalHeader().setSortIndicator(TITLES.index("Count"), Qt.DescendingOrder)
    user.look()
    assert cells(user, "Count") == ["5", "2", "1"]


def test_an_emitter_outlasts_a_flood_that_pushes_out_its_emissions(user, monkeypatch):
    monkeypatch.setattr(emissions, "LIMIT", 20)
    tell(user, *band(), *(burst(id, "emitter-3", 9.0) for id in range(100, 400)))
    assert cells(user, "Count") == ["1", "5", "300"] and len(user.watch.emissions) == 22
    click_row(user, 1)
    assert user.watch.selected == 14


def test_power_is_in_dbm_once_the_sensor_is_calibrated(user):
    model = user.window.table.model
    tell(user, burst(1, "emitter-1", 1.0, power_dbm=-71.5))
    assert (model.headerData(POWER, Qt.Horizontal), user.column(POWER)) == ("dBFS", ["-20.0"])
    tell(user, status(dbm_offset_db=-51.5))
    assert (model.headerData(POWER, Qt.Horizontal), user.column(POWER)) == ("dBm", ["-71.5"])


def test_a_wider_window_shows_more_columns_and_none_needs_scrolling(user):
    tell(user, *band())
    view, shown = user.window.table.view, []
    for size in ((1366, 768), (1920, 1080)):
        user.window.resize(*size)
        tell(user)
        shown.append({title for section, title in enumerate(TITLES) if not view.isColumnHidden(section)})
        assert view.horizontalScrollBar().maximum() == 0 and user.window.width() == size[0]
    assert {"Count", "Period", "Seen"} < shown[0] < shown[1] and "Measured" in shown[1]


@pytest.mark.parametrize("kind, title", [("new-emitter", "+ NEW EMITTER"), ("from-tomorrow", "FROM-TOMORROW")])
def test_a_new_emitter_is_announced_and_shown(user, kind, title):
    tell(user, *band(), alert(1, kind, emission=12))
    assert user.window.banner.title.text() == title
    user.click(user.window.banner.show_button)
    assert user.watch.selected == 12 and user.window.table.view.currentIndex().row() == 1
