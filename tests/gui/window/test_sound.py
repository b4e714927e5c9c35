"""Listening. Qt looks for sound devices only once, so each test of a real one has a process of its own."""

import subprocess
import sys
from ctypes.util import find_library

import numpy as np
import pytest
from PyQt5.QtCore import Qt

from gui.panels import sound
from monitor.schema import control
from tests.gui.window import test_busy_band
from tests.models.audio.sounds import noise, pitch_and_distortion, transmit
from tests.monitor.service.commands import PATIENCE_S
from tests.monitor.service.samples import emission

remote_user = test_busy_band.user

PRESS_LISTEN = """
import sys, time
import numpy as np
from PyQt5.QtWidgets import QApplication
from gui.panels.sound import SoundBar
from gui.state.preferences import Preferences
from gui.state.watch import Watch
from types import SimpleNamespace
app = QApplication([])
bar = SoundBar(SimpleNamespace(remote=None, watch=Watch("", 10)), Preferences())
bar.listen.trigger()
bar.refresh()
print(bar.listen.isChecked(), bar.note.text())
if bar.speaker:
    tone = (16000 * np.sin(np.arange(24000) * 2 * np.pi * 1000 / 48000)).astype("<i2")
    bar.speaker.play(tone.tobytes(), 0.5)
    while bar.speaker.waiting_s:
        app.processEvents()
        bar.speaker.play(b"", 0.5)
        time.sleep(0.01)
    bar.listen.trigger()
"""


class Loudspeaker:
    """Stands for the sound device."""

    def __init__(self):
        self.pcm, self.gain = b"", None

    def play(self, pcm, gain):
        self.pcm, self.gain = self.pcm + pcm, gain

    def discard(self):
        self.pcm = b""

    def close(self):
        pass

    @property
    def sound(self):
        return np.frombuffer(self.pcm, "<i2") / 32767


@pytest.fixture(autouse=True)
def no_real_device(monkeypatch, tmp_path):
    monkeypatch.setattr(sound, "Speaker", Loudspeaker)
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/no-server")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    (tmp_path / "alsa.conf").touch()


def press_listen():
    done = subprocess.run([sys.executable, "-c", PRESS_LISTEN], capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_with_no_sound_device_the_window_says_so():
    assert press_listen().startswith("False No sound device")


@pytest.mark.skipif(not find_library("asound"), reason="ALSA is not installed")
def test_the_sound_reaches_an_alsa_device_at_the_chosen_volume(tmp_path):
    device = f'type file; slave.pcm.type null; file "{tmp_path}/out.raw"; hint.show on; hint.description File'
    (tmp_path / "alsa.conf").write_text(f"pcm.default {{ {device} }}")
    assert press_listen().startswith("True")
    played = np.trim_zeros(np.fromfile(tmp_path / "out.raw", "<i2")).astype(float)
    pitch_hz, distortion = pitch_and_distortion(played)
    assert pitch_hz == pytest.approx(1000, abs=1) and distortion < 0.01 and played.max() == pytest.approx(8000, abs=2)


def test_a_connected_sensor_has_no_sound_and_the_window_says_so(remote_user):
    remote_user.press(Qt.Key_A)
    bar = remote_user.window.sound
    assert bar.note.isVisible() and "sends no samples" in bar.note.text() and not bar.listen.isChecked()


def test_an_ended_emission_of_a_recording_is_heard_with_mode_volume_and_mute(user, tmp_path):
    samples = noise(300_000, -55)
    samples[75_000:225_000] += transmit("nfm", 250e3, 0.6, 50e3, 1234.0)
    samples.tofile(path := tmp_path / "talk_100M_250k.cf32")
    user.open(path)
    user.until(lambda: user.watch.ended)
    bar, talker = user.window.sound, user.emission_near(100.05e6).message
    user.press(Qt.Key_A)
    assert "Select an emission" in bar.note.text()
    bar.mode.setCurrentText("NFM")
    user.watch.selected = talker.id
    user.until(lambda: bar.listening.heard and bar.listening.heard.state == "over")
    pitch_hz, distortion = pitch_and_distortion(bar.speaker.sound)
    assert len(bar.speaker.sound) / 48e3 == pytest.approx(talker.stop_s - talker.start_s, abs=1e-3)
    assert pitch_hz == pytest.approx(1234, abs=1) and distortion < 0.03 and not bar.note.isVisible()

    bar.mode.setCurrentIndex(0)
    bar.volume.setValue(50)
    user.until(lambda: bar.mode.currentText().startswith("Auto: "))
    assert (bar.speaker.gain, user.preferences.volume) == (0.125, 50)
    user.press(Qt.Key_M)
    assert bar.speaker.gain == 0


def test_a_station_on_air_is_heard_until_the_selection_is_cleared(user):
    user.open("demo")
    station = user.until(lambda: next((e for e in user.watch.emissions if e.label.startswith("fm") and e.on_air), None))
    bar, user.watch.selected = user.window.sound, station.message.id
    user.press(Qt.Key_A)
    user.until(lambda: len(bar.speaker.sound) > 24_000)
    assert bar.mode.currentText() == "Auto: WFM" and 0.01 < bar.speaker.sound.std() < 0.5
    user.press(Qt.Key_Escape)
    assert bar.listening.heard is None and not bar.speaker.pcm


def test_the_later_emissions_of_the_same_emitter_follow(remote_user, monkeypatch):
    session, listening, asked = remote_user.session, remote_user.window.sound.listening, []
    monkeypatch.setattr(session, "send", asked.append)

    def step(*messages, is_over=False):
        for message in messages:
            session.watch.take_message(message)
        if is_over:
            session.sounds.append(control.Sound(asked[-1].turn, "over", "nfm", b""))
        listening.update(session, sound.SETTINGS["Auto"])
        return asked[-1].emission.id, asked[-1].emission.state

    session.watch.selected = 1
    assert step(emission(1, emitter="emitter-1")) == (1, "start")
    assert step(emission(1, emitter="emitter-1", state="end")) == (1, "end")
    assert step(emission(2, emitter="emitter-2"), is_over=True) == (1, "end")
    assert step(emission(3, emitter="emitter-1")) == (3, "start") and asked[-1].from_start
    listening.update(session, None)
    assert asked[-1] == control.StopListening()
