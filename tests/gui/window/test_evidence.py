import sigmf
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QDesktopServices

from gui.panels.report import ReportDialog
from gui.state.preferences import Preferences
from gui.state.session import Session
from tests.gui.window.user import User
from tests.monitor.service import samples
from tests.monitor.store.sensors import fill, row


def test_the_last_ten_seconds_are_saved_or_as_much_as_there_is(played, tmp_path):
    played.press(Qt.Key_L, Qt.ControlModifier)
    played.choose_file(tmp_path / "last")
    played.until(lambda: "Saved only the last 1.50 s (all that there is)" in played.window.status.currentMessage())
    assert len(sigmf.fromfile(tmp_path / "last.sigmf-meta")) == samples.LENGTH_S * samples.RATE_HZ


def test_a_report_is_made_and_opened(qtbot, tmp_path, monkeypatch):
    heard = [samples.emission(1, state="end"), samples.emission(2, "fm", state="end", offset_hz=-200e3)]
    fill(tmp_path, [row(each) for each in heard])
    opened, preferences = [], Preferences()
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()))
    user = User(qtbot, Session(f"ipc://{tmp_path}/no-sensor", preferences, tmp_path), preferences)
    try:
        user.press(Qt.Key_P, Qt.ControlModifier)
        dialog = user.dialog(ReportDialog)
        for name, words in {"band": "100 to 100.1", "time-zone": "Nowhere", "operator": "--help"}.items():
            user.type(dialog.fields[name], words)
        user.click(dialog.save_button)
        assert "not a time zone" in dialog.complaint.text()
        user.type(dialog.fields["time-zone"], "+01:00")
        user.click(dialog.save_button)
        user.choose_file(tmp_path / "hunt")
        assert user.until(lambda: opened) == [str(tmp_path / "hunt.html")] and not dialog.isVisible()
    finally:
        user.window.close()
        user.session.close()
    page = (tmp_path / "hunt.html").read_text()
    assert "<dd>--help</dd>" in page and "01:00:00 UTC+01:00" in page
    assert "100.050 MHz" in page and "99.800 MHz" not in page
