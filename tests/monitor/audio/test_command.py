import json
import tracemalloc
import wave

import numpy as np
import pytest
import soundfile

from monitor.audio.receiver import Choices
from monitor.audio.wav import write_sound
from monitor.core.errors import InputError
from monitor.sources import open_recording
from tests.models.audio.sounds import noise, pitch_and_distortion, speech_figures, transmit
from tests.monitor.cli.conftest import bandwatch  # noqa: F401
from tests.monitor.service.samples import emission

RATE_HZ, CENTER_HZ = 500e3, 100e6
OFFSETS_HZ = {"wfm": -120e3, "nfm": 50e3, "am": 90e3, "usb": 130e3, "lsb": 165e3, "cw": 200e3}


@pytest.fixture
def command(bandwatch, monkeypatch, recognisers):  # noqa: F811
    monkeypatch.setattr("monitor.offline.load_recognisers", lambda *_: recognisers)
    return bandwatch


def write_tone(folder, mode):
    """1234 Hz, from 0.3 s to 1.1 s."""
    samples = noise(round(1.3 * RATE_HZ), -55)
    samples[150_000:550_000] += transmit(mode, RATE_HZ, 0.8, OFFSETS_HZ[mode], 1234.0, 0.7)
    samples.tofile(path := folder / "tone_100M_500k.cf32")
    return path


@pytest.fixture(scope="module")
def band(tmp_path_factory):
    return write_tone(tmp_path_factory.mktemp("band"), "am")


def strongest(command, source, offset_hz, reach_hz):
    messages = map(json.loads, command(f"analyze {source} --json")[1].splitlines())
    ended = [each for each in messages if each["type"] == "emission" and each["state"] == "end"]
    near = [each for each in ended if abs(each["offset_hz"] - offset_hz) < reach_hz]
    return max(near, key=lambda each: 10 ** (each["power_dbfs"] / 10) * (each["stop_s"] - each["start_s"]))


@pytest.mark.parametrize("mode", OFFSETS_HZ)
def test_a_known_tone_comes_out_of_each_mode(command, tmp_path, mode):
    band = write_tone(tmp_path, mode)
    found = strongest(command, band, OFFSETS_HZ[mode], 10e3)
    # Nothing in a lone tone shows where its suppressed carrier was.
    dial = f"--carrier {CENTER_HZ + OFFSETS_HZ[mode]:.0f}" if mode in ("usb", "lsb") else ""
    status, output, _ = command(f"audio {band} --id {found['id']} --out tone.wav --mode {mode.upper()} {dial}")
    sound, rate_hz = soundfile.read("tone.wav")
    pitch_hz, distortion = pitch_and_distortion(sound)
    print(f"{mode}: {pitch_hz:.1f} Hz, distortion and noise {distortion:.2%}")
    assert status == 0 and f"{mode} at 100." in output.replace("99.", "100.")
    assert len(sound) / rate_hz == pytest.approx(found["stop_s"] - found["start_s"], abs=1e-3)
    assert pitch_hz == pytest.approx(700 if mode == "cw" else 1234, abs=1) and distortion < 0.03


@pytest.mark.parametrize(
    "name, options, offset_hz, mode",
    [
        ("am_airband_atis.cu8", "--rate 300k", 50e3, "am"),
        ("fm_nfm_voice_2m.cu8", "--rate 280k", 30e3, "nfm"),
        ("am_ssb_20m_single.wav", "", 2e3, "usb"),
    ],
)
def test_real_voices_have_the_spectrum_and_the_pauses_of_speech(command, field_dir, name, options, offset_hz, mode):
    source = f"{field_dir / 'recordings' / name} {options}"
    _, output, _ = command(f"audio {source} --id {strongest(command, source, offset_hz, 3e3)['id']} --out voice.wav")
    in_band, pauses_db = speech_figures(soundfile.read("voice.wav")[0])
    print(f"{name}: {in_band:.0%} of the power in the voice band, pauses {pauses_db:.0f} dB down")
    # In steady noise, 40 ms frames differ by 2 dB.
    assert f"{mode} at" in output and in_band > 0.8 and pauses_db > 10


@pytest.mark.parametrize(
    "options, words",
    [
        ("--id 999 --out a.wav", "has no emission 999"),
        ("--id 1 --out a.wav --mode fm", "Give one of nfm, wfm"),
        ("--id 1 --out a.mp3", "ends in .wav"),
        ("--id 1 --out nowhere/a.wav", "no folder"),
        ("--id 1 --out a.wav --deemphasis 75e-6", "microseconds"),
        ("--id 1 --out a.wav --carrier 7.1M", "far from emission 1"),
        ("--id 1 --out mine.wav", "already exists"),
    ],
)
def test_a_mistake_is_explained_and_leaves_the_folder_alone(command, band, tmp_path, options, words):
    (tmp_path / "mine.wav").write_text("mine")
    status, _, errors = command(f"audio {band} {options}")
    assert status == 2 and words in errors
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_memory_does_not_grow_with_the_length(tmp_path):
    path = tmp_path / "long_100M_16k.cf32"
    np.tile(transmit("nfm", 16e3, 1, 0), 24).tofile(path)
    peaks = []
    for length_s in (9, 24):
        tracemalloc.start()
        whole = emission(label="fm", offset_hz=0.0, bandwidth_hz=8e3, stop_s=length_s)
        assert write_sound(tmp_path / f"{length_s}.wav", open_recording(path), whole, Choices())[1] == length_s
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 500_000


def test_a_stop_leaves_a_whole_file_and_a_failure_leaves_none(tmp_path):
    path, heard = tmp_path / "cut_100M_16k.cf32", emission(label="fm", offset_hz=0.0, bandwidth_hz=8e3)
    transmit("nfm", 16e3, 1, 0).tofile(path)
    recording = open_recording(path)
    write_sound(tmp_path / "stopped.wav", recording, heard, Choices(), lambda: True)
    with wave.open(str(tmp_path / "stopped.wav")) as stopped:
        assert stopped.getnframes() == 4800
    with pytest.raises(InputError, match="became shorter"):
        write_sound(tmp_path / "failed.wav", recording, heard, Choices(), lambda: bool(path.write_bytes(b"")))
    assert not (tmp_path / "failed.wav").exists()
