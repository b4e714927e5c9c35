"""Stepping, bookmarks, and bands that are marked from the plot."""

import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QContextMenuEvent
from PyQt5.QtWidgets import QAction, QApplication

from gui.panels.landmarks import LandmarkDialog, LandmarkList
from gui.state import preferences
from gui.state.preferences import Bookmark, Preferences
from gui.state.session import Session
from monitor.config import marked
from monitor.schema.settings import Launch
from tests.gui.window.user import User
from tests.monitor.sources.servers import RtlTcpServer

TONE_HZ = 100.05e6


def choose(user, at_hz, title):
    """Right-clicks near the top of the waterfall, and takes the entry that begins with `title`."""
    at = user.waterfall.position(at_hz, user.watch.view.top_s - user.watch.view.span_s / 100)
    QApplication.sendEvent(
        user.waterfall, QContextMenuEvent(QContextMenuEvent.Mouse, at, user.waterfall.mapToGlobal(at))
    )
    menu = QApplication.activePopupWidget()
    (action,) = (each for each in menu.actions() if each.text().startswith(title))
    user.click(menu, menu.actionGeometry(action).center())


def test_no_two_commands_share_a_key(user):
    keys = [key.toString() for action in user.window.findChildren(QAction) for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 30


def test_the_frequency_steps_by_key_and_wheel_and_returns_to_a_bookmark(user):
    tuner, bookmarks = user.window.tuner, user.window.commands.hunt.bookmarks
    with RtlTcpServer() as radio:
        user.open(radio.source, center_hz=100e6, sample_rate_hz=250e3)
        user.until(lambda: tuner.isVisible() and tuner.center.text() == "100 MHz")
        user.press(Qt.Key_M, Qt.ControlModifier)
        user.type(user.dialog(LandmarkDialog).name, "R&D <b>", enter=True)
        assert preferences.load(preferences.default_path()).bookmarks == [Bookmark(100e6, "R&D <b>")]

        user.preferences.step_hz = 12.5e3
        for _ in range(3):
            user.press(Qt.Key_Right, Qt.ControlModifier)
        user.until(lambda: tuner.center.text() == "100.0375 MHz")
        user.scroll(tuner.center, tuner.center.rect().center(), -2)
        user.until(lambda: tuner.center.text() == "100.0125 MHz")
        user.qtbot.keyClick(tuner.center, Qt.Key_Up)
        user.until(lambda: tuner.center.text() == "100.025 MHz" and (1, 100_025_000) in radio.commands)

        bookmarks.aboutToShow.emit()
        assert [action.text() for action in bookmarks.actions()] == ["100 MHz  R&&D <b>"]
        bookmarks.actions()[0].trigger()
        user.until(lambda: tuner.center.text() == "100 MHz")
        user.open("demo")


@pytest.fixture
def keeper(qtbot, tmp_path):
    """A window with an engine and a data folder of its own."""
    remembered = Preferences()
    user = User(qtbot, Session(Launch(device="cpu", data_dir=str(tmp_path)), remembered, tmp_path), remembered)
    yield user
    user.window.close()
    user.session.close()


def test_a_band_is_protected_and_ignored_from_the_plot_and_each_is_undone(keeper, tmp_path):
    user = keeper

    def on_air():
        return [entry for entry in user.watch.emissions if entry.on_air and abs(entry.middle_hz - TONE_HZ) < 5e3]

    with RtlTcpServer() as radio:
        user.open(radio.source, center_hz=100e6, sample_rate_hz=250e3)
        user.until(on_air)
        choose(user, TONE_HZ, "Protect")
        dialog = user.dialog(LandmarkDialog)
        user.type(dialog.band, "100.06 to 100.04", enter=True)
        assert "lower edge first" in dialog.complaint.text()
        user.type(dialog.band, "100.04 to 100.06", enter=True)
        user.until(lambda: "protected band 100.04 MHz to 100.06 MHz" in user.window.banner.message.text())
        user.until(lambda: "protected" in [each.label for each in user.spectrum.landmarks])
        choose(user, TONE_HZ, "No longer protect")

        choose(user, TONE_HZ, "Ignore")
        user.type(user.dialog(LandmarkDialog).name, "clock", enter=True)
        user.until(lambda: not on_air())
        (band,) = marked.read(tmp_path)
        assert (band.treatment, band.name) == ("ignore", "clock") and band.band_hz[0] < TONE_HZ < band.band_hz[1]

        user.press(Qt.Key_B, Qt.ControlModifier)
        listed = user.dialog(LandmarkList)
        user.until(lambda: listed.list.things[0].name == "clock")
        listed.list.setCurrentItem(listed.list.topLevelItem(1))
        assert listed.list.chosen.name == "GNSS" and not listed.remove_button.isEnabled()
        listed.list.setCurrentItem(listed.list.topLevelItem(0))
        user.click(listed.remove_button)
        user.until(on_air)
        assert marked.read(tmp_path) == []
