import shutil

import numpy as np
import pytest
from PyQt5.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PyQt5.QtGui import QDragEnterEvent, QDropEvent
from PyQt5.QtWidgets import QApplication, QLabel

from gui.panels.dialogs import RadioDialog, RawFileDialog
from gui.state import preferences
from gui.window import Window
from monitor.schema.settings import Launch
from monitor.sources import open_recording
from tests.monitor.service import samples
from tests.monitor.sources import conftest as soapy
from tests.monitor.sources.servers import RtlTcpServer


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    for kind, at in ((QDragEnterEvent, QPoint(200, 300)), (QDropEvent, QPointF(200, 300))):
        QApplication.sendEvent(user.window, kind(at, Qt.CopyAction, data, Qt.LeftButton, Qt.NoModifier))


def test_the_start_page_opens_the_demo_and_the_status_bar_describes_it(user):
    user.session.opened = None
    user.look()
    user.new_run(lambda: user.click(user.window.start.buttons[2]))
    user.until(lambda: user.status("load"))
    assert not user.window.start.isVisible()
    shown = [user.status(name) for name in ("state", "rate", "device", "dropped", "clipping")]
    assert [user.window.status.source.text(), *shown] == [
        "demo",
        "Running",
        "2 MS/s",
        "CPU",
        "Dropped 0",
        "Clipping 0.0%",
    ]


def test_a_dropped_raw_file_is_asked_about_once_and_then_remembered(user, scene, tmp_path):
    bare = shutil.copy(scene, tmp_path / "<i>R&D.bin")
    drop(user, bare)
    dialog = user.dialog(RawFileDialog)
    assert all(label.textFormat() == Qt.PlainText for label in dialog.findChildren(QLabel) if "<i>" in label.text())
    dialog.format.setCurrentIndex(dialog.format.findData("cf32"))
    user.type(dialog.rate, "fast", enter=True)
    assert "not a frequency" in dialog.complaint.text()
    user.new_run(lambda: user.type(dialog.rate, "1M", enter=True))
    assert user.watch.status.sample_rate_hz == 1e6 and not user.watch.tuned

    user.press(Qt.Key_O, Qt.ControlModifier)
    user.new_run(lambda: user.choose_file(scene))
    assert user.watch.tuned
    recent = user.window.commands.recent
    recent.aboutToShow.emit()
    assert recent.actions()[1].text().startswith("<i>R&&D.bin")
    user.new_run(recent.actions()[1].trigger)
    assert user.window.status.source.text() == "<i>R&D.bin"


def test_a_bad_file_is_explained_and_the_monitoring_goes_on(user, tmp_path):
    user.open("demo")
    watch = user.watch
    (tmp_path / "empty.cu8").touch()
    drop(user, tmp_path / "empty.cu8")
    assert "empty.cu8" in user.until(user.trouble)
    now_s = watch.view.now_s
    user.until(lambda: watch.view.now_s > now_s + 0.2)
    user.click(user.window.trouble.dismiss_button)
    assert not user.trouble() and user.watch is watch


def test_a_replay_pauses_changes_speed_seeks_on_its_overview_and_plays_again(user, scene):
    replay = user.window.replay
    replay.speed.setCurrentIndex(1)
    user.open(scene)
    user.click(replay.play_button)
    assert (user.status("state"), replay.play_button.text()) == ("Paused", "Play")
    user.until(lambda: user.watch.status.seq > 0 and replay.strip.overview)
    paused_s = user.watch.view.now_s
    user.qtbot.wait(400)
    assert user.watch.view.now_s == paused_s < 0.5

    user.new_run(lambda: user.click(replay.strip, QPoint(round(0.6 * replay.strip.width()), 10)))
    assert user.watch.view.earliest_s == pytest.approx(0.6 * samples.LENGTH_S, abs=0.01)
    replay.speed.setCurrentIndex(replay.speed.count() - 1)
    user.until(lambda: user.watch.ended)
    assert user.watch.status.stream_s == pytest.approx(samples.LENGTH_S)
    assert user.emission_near(samples.CENTER_HZ + samples.BURST_HZ) is None
    user.new_run(lambda: user.click(replay.play_button))
    assert user.watch.view.earliest_s < 0.01


def test_a_radio_is_opened_tuned_recorded_lost_and_found(user, tmp_path):
    tuner = user.window.tuner
    with RtlTcpServer() as radio:
        user.press(Qt.Key_R, Qt.ControlModifier)
        dialog = user.dialog(RadioDialog)
        user.type(dialog.address, radio.source)
        user.type(dialog.center, "100M")
        user.new_run(lambda: user.type(dialog.rate, "250k", enter=True))
        user.until(lambda: tuner.isVisible() and user.emission_near(100.05e6))
        assert (tuner.center.text(), tuner.rate.text()) == ("100 MHz", "250 kS/s")
        assert not user.window.replay.isVisible()

        user.press(Qt.Key_I, Qt.ControlModifier)
        user.choose_file(tmp_path / "air")
        user.until(lambda: user.session.pulse.recorded_bytes)
        assert user.status("recording").startswith("Recording")
        user.type(tuner.gain, "20", enter=True)
        user.until(lambda: tuner.gain.text() == "20 dB")
        user.type(tuner.center, "101e6", enter=True)
        user.until(lambda: user.watch.view.low_hz > 100.8e6 and tuner.center.text() == "101 MHz")
        assert {(4, 200), (1, 101_000_000)} <= set(radio.commands)
        user.press(Qt.Key_I, Qt.ControlModifier)
        user.until(lambda: "Recorded" in user.window.status.currentMessage())
        recording = open_recording(tmp_path / "air.sigmf-meta")
        assert (recording.segments[0].center_hz, recording.segments[-1].center_hz) == (100e6, 101e6)
        assert np.abs(recording.read(0, 1000)).mean() == pytest.approx(0.25, abs=0.01)

        user.type(tuner.rate, "quick", enter=True)
        assert "not a frequency" in user.trouble()
        user.type(tuner.rate, "300k", enter=True)
        user.until(lambda: user.watch.view.width_hz == pytest.approx(300e3))

        radio.stop()
        user.until(lambda: user.status("state") == "Reconnecting" and "SOURCE" in user.window.banner.title.text())
        radio.start()
        user.until(lambda: user.status("state") == "Running")
        user.open("demo")


def test_radios_are_searched_for_only_when_asked_and_a_failure_gives_the_remedy(user):
    user.press(Qt.Key_R, Qt.ControlModifier)
    dialog = user.dialog(RadioDialog)
    assert user.session.radios is None and dialog.complaint.text() == ""
    user.type(dialog.address, "soapy:driver=testradio")
    user.click(dialog.find_button)
    user.until(dialog.find_button.isEnabled)
    assert "install" in dialog.complaint.text().lower()


def test_a_soapy_radio_is_found_and_its_read_back_and_refusals_are_shown(own_user, tmp_path, monkeypatch):
    (tmp_path / "modules").mkdir()
    soapy.build("radio.cpp", tmp_path / "modules" / "libtestradio.so", "-lSoapySDR")
    monkeypatch.setenv("SOAPY_SDR_PLUGIN_PATH", str(tmp_path / "modules"))
    radio, user = soapy.TestRadio(tmp_path), own_user(Launch(device="cpu"))
    user.click(user.window.start.buttons[0])
    dialog, tuner = user.dialog(RadioDialog), user.window.tuner
    user.type(dialog.address, "soapy:driver=testradio")
    user.click(dialog.find_button)
    user.until(dialog.found.count)
    assert (dialog.found.item(0).text(), dialog.address.text()) == ("Test radio", "soapy:driver=testradio,serial=7")
    user.type(dialog.address, radio.source)
    user.type(dialog.center, "100M")
    user.new_run(lambda: user.type(dialog.rate, "250k", enter=True))
    user.until(tuner.isVisible)
    user.type(tuner.gain, "LNA=12,VGA=5", enter=True)
    user.until(lambda: tuner.stages.text() == "LNA 12 dB  VGA 5 dB" and tuner.gain.text() == "17 dB")
    for _ in range(2):
        user.type(tuner.center, "3G", enter=True)
        assert "PLL not locked" in user.until(user.trouble)
        assert tuner.center.text() == "100 MHz"


def test_layout_and_settings_come_back_in_the_next_window(played, qtbot):
    window = played.window
    window.display.colour_map.setCurrentText("cividis")
    played.press(Qt.Key_2)
    window.resize(window.width(), 590)
    played.look()
    window.scope.splitter.moveSplitter(250, 1)
    sizes = window.scope.splitter.sizes()
    window.close()
    preferences.save(played.preferences, preferences.default_path())

    again = Window(played.session, preferences.load(preferences.default_path()))
    qtbot.addWidget(again)
    again.show()
    QApplication.processEvents()
    assert again.display.colour_map.currentText() == "cividis" and again.display.commands["Average"].isChecked()
    top, bottom = again.scope.splitter.sizes()
    assert top / bottom == pytest.approx(sizes[0] / sizes[1], rel=0.1)
