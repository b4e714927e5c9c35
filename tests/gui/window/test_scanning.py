"""The hunt, on the demo."""

import numpy as np
import pytest
from PyQt5.QtCore import Qt

from gui.panels.dialogs import ScanDialog
from tests.gui.window.test_plots import in_spectrum

LINK_HZ = 458.5e6


def test_the_demo_is_scanned_parked_on_a_signal_resumed_and_exported(user, tmp_path):
    tuner = user.window.tuner
    user.open("demo")
    user.press(Qt.Key_F, Qt.ControlModifier)
    dialog = user.dialog(ScanDialog)
    user.type(dialog.ranges, "458", enter=True)
    assert "Give a range" in dialog.complaint.text()
    user.new_run(lambda: user.type(dialog.ranges, "455 to 457, 458 to 461", enter=True))
    link = user.until(lambda: user.emission_near(LINK_HZ))
    user.until(
        lambda: tuner.center.text() == "455 to 457 MHz, 458 to 461 MHz" and user.status("scan").startswith("Pass")
    )
    view = user.watch.view
    assert (view.low_hz, view.high_hz) == pytest.approx((455e6, 461e6), abs=5e3)

    user.click(user.spectrum.viewport(), in_spectrum(user, 460e6))
    assert user.window.commands.hunt.dial.asked_at < 0 < user.watch.markers.marker_hz
    user.click(user.spectrum.viewport(), in_spectrum(user, LINK_HZ))
    user.until(lambda: not user.watch.sweeping and tuner.resume_button.isVisible())
    assert user.watch.selected == link.message.id and user.status("scan") == "Scan parked"
    assert view.low_hz < LINK_HZ < view.high_hz < view.low_hz + 3e6
    at_hz, floor_db = user.watch.floor()
    assert np.ptp(at_hz[np.isfinite(floor_db)]) == pytest.approx(user.session.pulse.tuning.usable_hz, rel=0.03)

    parked_hz = user.session.pulse.scan.parked_hz
    user.press(Qt.Key_Right, Qt.ControlModifier)
    user.until(lambda: user.session.pulse.scan.parked_hz == parked_hz + user.preferences.step_hz)
    user.window.commands.hunt.dial.go_to((145.5e6, 145.5e6))
    user.until(lambda: view.low_hz < 145.5e6 < view.high_hz)

    user.press(Qt.Key_R)
    user.until(lambda: user.watch.sweeping and not tuner.resume_button.isVisible())
    user.window.commands.hunt.export.trigger()
    user.choose_file(tmp_path / "sweeps.csv")
    user.until(lambda: "sweeps, in dBFS" in user.window.status.currentMessage())
    assert (tmp_path / "sweeps.csv").read_text().split(", ")[2].startswith("45")

    user.type(tuner.center, "3000 to 3100", enter=True)
    assert "3 GHz" in user.until(user.trouble) and user.watch.sweeping
    user.type(tuner.center, "402 to 405", enter=True)
    user.until(lambda: user.emission_near(403.2e6) and view.high_hz < 406e6)
    user.open("demo")
