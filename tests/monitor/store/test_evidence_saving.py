"""Export, and the last ten seconds. The sigmf library checks each file, its checksum included."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import sigmf

from monitor.core.errors import InputError
from monitor.core.stream import Block, FrontEnd, StreamInfo
from monitor.formats.samples import parse_format
from monitor.formats.sigmf_out import write_recording
from monitor.schema.control import Evidence, Export
from monitor.service.evidence import Saver, lookback
from monitor.sources import open_recording
from tests.monitor.service import samples
from tests.monitor.store.limits import files_limited_to
from tests.signals import gaussian

RATE_HZ, CENTER_HZ, TONE_HZ = 100_000, 450e6, 21e3
INFO = StreamInfo("radio", "cs16", RATE_HZ, CENTER_HZ, start_time=datetime(2026, 1, 1, tzinfo=UTC))
FRONT_END = FrontEnd(gain=30.0, antenna="RX2", dbm_offset_db=-40.0)


def air(seconds, on_s=(0, 0)):
    """A tone of -20 dBFS, beside a stronger one that plain decimation would fold onto it. As 16 bits hold it."""
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    x = 1e-3 * gaussian(np.random.default_rng(0), len(time_s)) + 0.5 * np.exp(2j * np.pi * 30.5e3 * time_s)
    x += 0.1 * np.exp(2j * np.pi * TONE_HZ * time_s) * ((time_s >= on_s[0]) & (time_s < on_s[1]))
    return (np.round(x * 32768) / 32768).astype(np.complex64)


def blocks_of(x, start_s=0.0, center_hz=CENTER_HZ):
    whole = Block(x, RATE_HZ, start_s, center_hz, front_end=FRONT_END)
    return [whole.part(first, first + 4999) for first in range(0, len(x), 4999)]


def saver_of(blocks, recording=None, info=INFO):
    saver = Saver("run", info, recording)
    for block in blocks:
        saver.add(block)
    return saver


def export(saver, path, start_s, stop_s, evidence=None, **fields):
    fields = {"state": "end", "offset_hz": TONE_HZ, "center_hz": CENTER_HZ + TONE_HZ, "bandwidth_hz": 2e3} | fields
    emission = samples.emission(7, run="run", start_s=start_s, stop_s=stop_s, **fields)
    return saver.emission(Export(str(path), emission, evidence))().message


def opened(path):
    (read := sigmf.fromfile(f"{path}.sigmf-meta")).validate()
    assert "core:sha512" in Path(f"{path}.sigmf-meta").read_text()
    return read


@pytest.mark.parametrize(
    ("form", "full_scale"), [("cu8", 128), ("cs8", 128), ("cs16", 32768), ("cs16", 32767), ("cs16", 2048), ("cf32", 1)]
)
def test_samples_are_kept_exactly_in_as_many_bytes_as_the_radio_gave(form, full_scale):
    rng, stored, held = (
        np.random.default_rng(0),
        replace(parse_format(form), full_scale=full_scale),
        lookback.Lookback(),
    )
    values = rng.standard_normal(2000) if form == "cf32" else rng.integers(-2048, 2048, 2000)
    x = stored.decode(values.astype(stored.dtype).tobytes())
    held.add(Block(lent := x.copy(), 1e3))
    lent[:] = 0
    np.testing.assert_array_equal(held.held[0].block().samples, x)
    assert held.size_bytes == 1000 * stored.sample_bytes


def test_the_last_ten_seconds_are_those_before_the_key_was_pressed(tmp_path, monkeypatch):
    monkeypatch.setattr(lookback, "LONGEST_BYTES", 0)
    saver = saver_of(blocks_of(x := air(12)))
    saver.hold()
    for block in blocks_of(air(11), 12):
        saver.add(block)
    assert saver.recent(tmp_path / "a")().message.startswith("Saved the last 10.0 s, from 00:00:02 UTC, as ")
    np.testing.assert_array_equal(open_recording(tmp_path / "a.sigmf-meta").read(0, 10**7), x[2 * RATE_HZ :])
    read = opened(tmp_path / "a")
    assert read.get_captures()[0]["core:datetime"] == "2026-01-01T00:00:02.000000Z"
    assert read.get_global_field("bandwatch:receiver").items() >= {"gain": 30, "dbm_offset_db": -40}.items()


def test_where_less_is_held_it_says_so(tmp_path, monkeypatch):
    assert "only the last 3.00 s" in saver_of(blocks_of(air(3))).recent(tmp_path / "a")().message
    monkeypatch.setattr(lookback, "RECENT_BYTES", 2 * 4 * RATE_HZ)
    saver = saver_of(blocks_of(air(6), 20))
    assert "(all that is in memory at this sample rate)" in saver.recent(tmp_path / "b")().message
    assert 1.9 * RATE_HZ < len(opened(tmp_path / "b")) <= 2 * RATE_HZ
    assert " ms of the 4.00 s of emission 7 (the rest is no longer in memory)" in export(saver, tmp_path / "c", 21, 25)

    with pytest.raises(InputError, match="no longer in memory"):
        export(saver, tmp_path / "d", 21, 22)
    evidence = Evidence("run", 7, np.ones(400, "<c8").tobytes(), 8e3, TONE_HZ, 21.5)
    said = export(saver, tmp_path / "d", 21, 22, evidence, start_time="2026-01-01T00:00:21.000000Z")
    assert "only the 50.0 ms of emission 7 that were classified" in said
    assert opened(tmp_path / "d").get_captures()[0]["core:datetime"] == "2026-01-01T00:00:21.500000Z"


@pytest.mark.parametrize("source", ["radio", "second pass of a recording", "unknown tuning"])
def test_a_whole_emission_is_saved_at_its_true_time_frequency_and_level(tmp_path, source):
    x, center_hz = air(4, (1, 3)), None if source == "unknown tuning" else CENTER_HZ
    recording = open_recording(write_recording(tmp_path / "x", x, RATE_HZ, CENTER_HZ)) if "pass" in source else None
    shift_s = 4 if recording else 0
    saver = saver_of(blocks_of(x, shift_s, center_hz), recording)
    said = export(saver, tmp_path / "a", shift_s + 1, shift_s + 3, center_hz=center_hz and center_hz + TONE_HZ)
    assert said.startswith("Saved all 2.00 s of emission 7, as ")
    read = opened(tmp_path / "a")
    (capture,), (marked,), saved = read.get_captures(), read.get_annotations(), read.read_samples()
    assert capture.get("core:frequency") == (center_hz and center_hz + TONE_HZ)
    assert marked["core:freq_lower_edge"] == capture.get("core:frequency", 0) - 1e3
    receiver = read.get_global_field("bandwatch:receiver")
    assert (receiver["sample_rate_hz"], receiver["center_hz"], receiver["antenna"]) == (RATE_HZ, center_hz, "RX2")
    first, stop = marked["core:sample_start"], marked["core:sample_start"] + marked["core:sample_count"]
    assert np.flatnonzero(np.abs(saved) > 0.05)[[0, -1]] == pytest.approx([first, stop], abs=1)
    began_s = (datetime.fromisoformat(capture["core:datetime"]) - INFO.start_time).total_seconds()
    assert began_s + first / read.sample_rate == pytest.approx(1, abs=1 / read.sample_rate)
    # A steady phase: the tone is at the centre. What is left is the noise, 30 dB under the stronger tone's alias.
    on = saved[first + 50 : stop - 50]
    assert abs(on.mean()) == pytest.approx(0.1, rel=0.005) and on.std() < 4e-4


def test_a_wide_emission_keeps_the_very_samples_and_a_scan_only_its_own_visits(tmp_path):
    x = air(0.5)
    visits = [(0.0, CENTER_HZ), (0.5, 460e6), (1.0, CENTER_HZ + 10e3)]
    saver = saver_of([block for at_s, center_hz in visits for block in blocks_of(x, at_s, center_hz)])
    said = export(saver, tmp_path / "a", 0, 1.2, bandwidth_hz=30e3, state="update")
    assert "all 1.50 s of emission 7 so far, with gaps that leave 1.00 s" in said
    captures = opened(tmp_path / "a").get_captures()
    assert [(each["core:global_index"], each["core:frequency"]) for each in captures] == [(0, 450e6), (10**5, 450.01e6)]
    np.testing.assert_array_equal(open_recording(tmp_path / "a.sigmf-meta").read(0, 10**6), np.tile(x, 2))


def test_an_emission_whose_end_was_not_observed_is_not_called_whole(tmp_path):
    saver = saver_of([*blocks_of(air(0.5)), *blocks_of(air(0.5), 0.5, 460e6)])
    assert "with gaps that leave 500 ms" in export(saver, tmp_path / "a", 0, 0.5, bandwidth_hz=30e3, state="update")


def test_only_the_latest_rate_is_saved(tmp_path):
    saver = saver_of([*blocks_of(air(1)), replace(blocks_of(air(0.04), 1)[0], sample_rate_hz=8e3)])
    assert "only the last 500 ms" in saver.recent(tmp_path / "a")().message and len(opened(tmp_path / "a")) == 4000


def test_a_full_disk_leaves_no_file_and_nothing_is_overwritten(tmp_path):
    saver = saver_of(blocks_of(air(1)))
    with files_limited_to(100_000), pytest.raises(InputError, match="Cannot write"):
        saver.recent(tmp_path / "a")()
    assert not list(tmp_path.iterdir())
    saver.recent(tmp_path / "a")()
    with pytest.raises(InputError, match="already exists"):
        export(saver, tmp_path / "a", 0.1, 0.5)
