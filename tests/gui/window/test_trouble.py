import os
import signal
import stat

import psutil
import pytest
from PyQt5.QtCore import Qt

from gui.state import session as sessions
from monitor.schema.settings import Launch
from tests.monitor.service import samples
from tests.monitor.service.commands import sensor
from tests.monitor.sources.servers import RtlTcpServer
from tests.monitor.sources.signals import tone


def test_a_stuck_and_then_dead_engine_leaves_the_window_working_and_can_be_restarted(user, scene, monkeypatch):
    user.window.replay.loop.setChecked(True)
    user.open(scene)
    engine, view = user.session.engine, user.watch.view
    monkeypatch.setattr(sessions, "SILENT_S", 0.3)
    os.kill(engine.pid, signal.SIGSTOP)
    try:
        user.until(lambda: "not answering" in user.trouble())
        # More requests than any queue holds: were one to wait for the engine, this would never return.
        for _ in range(2000):
            user.session.set_play(user.session.play)
        assert engine.dropped_requests > 0
        paints = user.waterfall.paints
        user.press(Qt.Key_Plus)
        assert view.width_hz == pytest.approx(samples.RATE_HZ / 2) and user.waterfall.paints > paints
    finally:
        os.kill(engine.pid, signal.SIGKILL)
    user.until(lambda: "killed by signal 9" in user.trouble())
    monkeypatch.setattr(sessions, "SILENT_S", 5.0)
    user.new_run(lambda: user.click(user.window.trouble.restart_button))
    assert not user.trouble() and not engine.folder.exists()
    assert user.session.opened.name == scene.name


def test_only_its_owner_can_reach_the_engine(user):

    user.open("demo")
    engine = user.session.engine
    assert stat.S_IMODE(engine.folder.stat().st_mode) == 0o700
    assert sorted(path.name for path in engine.folder.iterdir() if path.is_socket()) == ["control", "messages"]
    assert psutil.Process(engine.pid).net_connections("inet") == []


def test_an_engine_that_cannot_start_says_why(own_user, tmp_path):
    user = own_user(Launch(models=str(tmp_path)))
    user.until(lambda: user.session.health == "dead")
    assert str(tmp_path) in user.trouble() and "bandwatch train" in user.trouble()


def test_connect_joins_a_sensor_mid_run_without_any_control(own_user, monkeypatch):
    with (
        RtlTcpServer(air=4.1 * tone(25_000)) as radio,
        sensor(radio.source, "--rate", "250k", "--center", "100M") as (process, endpoint),
    ):
        assert any("ALERT overload" in line for line in process.stdout)
        user = own_user(endpoint)
        carrier = user.until(lambda: user.watch.alerts.records and user.watch.frame and user.emission_near(100.05e6))
        window = user.window
        assert carrier.on_air and carrier.message.start_s < user.watch.view.earliest_s
        assert "overload" in {record.kind for record in user.watch.alerts.unacknowledged()}
        assert user.status("clipping") != "Clipping 0.0%" and "on roof" in window.status.source.text()
        assert user.session.engine is None and not (window.tuner.isVisible() or window.replay.isVisible())
        user.watch.selected = carrier.message.id
        user.until(lambda: window.evidence.waveform.verdict)
        assert "keeps its samples" in window.evidence.absence.text()
        process.kill()
    monkeypatch.setattr(sessions, "SILENT_S", 0.3)
    assert endpoint in user.until(user.trouble)
