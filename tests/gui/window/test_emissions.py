import numpy as np
import pytest
import sigmf
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtGui import QImage
from PyQt5.QtWidgets import QApplication

from tests.monitor.service import samples

BURST_HZ = samples.CENTER_HZ + samples.BURST_HZ


def select_the_burst(user):
    user.click(user.waterfall, user.waterfall.position(BURST_HZ, np.mean(samples.BURST_S)))
    user.until(lambda: user.window.evidence.views)
    return user.emission_near(BURST_HZ)


def test_a_box_stays_on_its_signal_through_a_zoom(played):
    waterfall, burst = played.waterfall, played.emission_near(BURST_HZ)
    for notches in (0, 4):
        played.scroll(waterfall, waterfall.position(BURST_HZ - 50e3, 1.0), notches)
        left, top, right, bottom = next(box for entry, box in waterfall.boxes.drawn if entry is burst)
        start, stop = (waterfall.position(BURST_HZ, at_s) - waterfall.area.topLeft() for at_s in samples.BURST_S)
        assert ((left + right) / 2, top, bottom) == pytest.approx((start.x(), stop.y(), start.y()), abs=7)
        assert any(entry is burst for entry, _ in waterfall.boxes.tags)


def test_the_table_sorts_filters_and_is_linked_with_the_plot(played):
    table = played.window.table
    header = table.view.horizontalHeader()
    orders = []
    for _ in range(2):
        played.click(header.viewport(), QPoint(header.sectionViewportPosition(1) + 30, 8))
        orders.append([float(cell.split()[0]) for cell in played.column(1)])
    assert len(orders[0]) >= 3 and sorted(orders) == [sorted(orders[0]), sorted(orders[0], reverse=True)]
    burst = select_the_burst(played)
    assert table.model.entries[table.view.currentIndex().row()] is burst
    played.type(table.words, "100.2")
    (carrier,) = table.model.entries
    played.click(table.view.viewport(), table.view.visualRect(table.model.index(0, 0)).center())
    assert played.watch.selected == carrier.message.id
    played.type(table.words, "fsk")
    assert table.model.entries == [burst]
    table.scope.setCurrentText("On air")
    played.look()
    assert table.model.entries == []


def test_selecting_an_emission_shows_its_evidence_and_exports_it(played, tmp_path):
    burst, panel = select_the_burst(played), played.window.evidence
    assert f"#{burst.message.id}  fsk" in panel.heading.text()
    waveform, jamming = panel.waveform.verdict, panel.jamming.verdict
    assert max(waveform.probabilities, key=waveform.probabilities.get) == "fsk"
    assert waveform.novelty == burst.message.waveform.novelty < waveform.threshold
    assert len(jamming.probabilities) == 9
    # Between its packets' pauses, FSK has a steady envelope, and a frequency that swings within its band.
    is_on = np.isfinite(panel.views.frequency_hz)
    assert is_on.mean() > 0.8 and panel.views.envelope[is_on].std() < 0.25 * panel.views.envelope[is_on].mean()
    assert 3e3 < np.nanstd(panel.views.frequency_hz) < 30e3

    played.click(panel.export_button)
    played.choose_file(tmp_path / "<b>burst")
    played.until(lambda: "<b>burst.sigmf-meta" in played.window.status.currentMessage())
    saved = sigmf.fromfile(tmp_path / "<b>burst.sigmf-meta")
    saved.validate()
    (annotation,) = saved.get_annotations()
    assert annotation["core:label"] == "fsk"
    assert annotation["core:freq_lower_edge"] == pytest.approx(BURST_HZ - 30e3, abs=6e3)
    assert saved.get_captures()[0]["core:frequency"] == pytest.approx(BURST_HZ, abs=6e3)
    assert annotation["core:sample_count"] / saved.sample_rate == pytest.approx(np.diff(samples.BURST_S), abs=0.01)

    played.click(panel.export_button)
    played.choose_file(tmp_path / "<b>burst")
    assert "exists" in played.until(played.trouble)


def test_a_picture_of_the_window_is_saved(played, tmp_path):
    played.press(Qt.Key_S, Qt.ControlModifier)
    played.choose_file(tmp_path / "shot")
    assert QImage(str(tmp_path / "shot.png")).size() == played.window.size()


def test_a_jammer_raises_the_banner_and_can_be_shown_and_acknowledged(user, monkeypatch):
    beeps = []
    monkeypatch.setattr(QApplication, "beep", lambda: beeps.append(1))
    window, banner = user.window, user.window.banner
    window.alert_list.sound.setChecked(True)
    user.open("demo", start_s=7.0)
    assert banner.title.text() == "No new alerts" and not beeps
    user.until(lambda: "JAMMING" in banner.title.text())
    record = banner.record
    assert beeps and "new" in window.tabs.tabText(1)
    assert any(cell.endswith("! jamming") for cell in user.column(0))
    user.click(banner.show_button)
    jammer, view = user.watch.emissions.get(record.emission), user.watch.view
    assert user.watch.selected == record.emission and view.held
    assert view.low_hz < jammer.middle_hz < view.high_hz and view.width_hz < 2e6
    user.until(lambda: any(entry is jammer for entry, _ in user.waterfall.boxes.tags))
    user.click(banner.acknowledge_button)
    assert record.acknowledged and banner.record is not record


def test_an_unknown_signal_is_listed_among_the_alerts(user):
    user.open("demo", start_s=13.5)
    window, alerts = user.window, user.window.alert_list
    window.tabs.setCurrentWidget(alerts)
    item, *_ = user.until(lambda: alerts.tree.findItems("unknown", Qt.MatchExactly, 1))
    user.click(alerts.tree.viewport(), alerts.tree.visualItemRect(item).center())
    user.click(alerts.show_button)
    assert "? unknown" in window.evidence.heading.text()
    user.click(alerts.all_button)
    assert "new" not in item.text(2)
