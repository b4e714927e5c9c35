import json
import shutil
import weakref
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
import sigmf

from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.stream import Block, StreamInfo
from monitor.schema.settings import Selector, Settings, Storage
from monitor.sources import open_recording
from monitor.store import Clips, cutting, keeper, quota
from monitor.store.clips import SPARE_BYTES, NoRoom, clip_name
from monitor.store.cutting import Cutter
from monitor.store.keeper import Store
from tests.monitor.service import samples
from tests.monitor.store import sensors
from tests.monitor.store.sensors import Sensor

RUN = "aaaa1111bbbb"


def cut_of(
    blocks, start_s, alert_s, number=1, most_samples=cutting.MOST_SAMPLES, is_closed=True, kind="jamming", **fields
):
    """The clip of an emission that is still on air at its alert."""
    held = Cutter(most_samples, StreamInfo("radio", "cf32", 1, start_time=datetime(2026, 1, 1, tzinfo=UTC)))
    for block in blocks:
        held.add(block)
    alert = samples.alert(number, kind, run=RUN, emission=number, stream_s=alert_s)
    cut = held.cut(alert, samples.emission(number, run=RUN, start_s=start_s, stop_s=alert_s, **fields))
    if is_closed:
        held.close(cut)
    return cut


def small_cut(number, count=10_000, **fields):
    """It takes 8 bytes a sample, and 9 kB more."""
    return cut_of([Block(np.ones(count, np.complex64), 1e4)], 0.5, 0.8, number, **fields)


def save(folder, number, quota_bytes=10**9, **fields):
    cut = small_cut(number, **fields)
    Clips(folder).save(clip_name(datetime.now(UTC), cut.alert), cut.size_bytes, cut.encode, quota_bytes)


def numbers(folder):
    return [clip.emission for clip in Clips(folder).all()]


@pytest.mark.parametrize(("length_s", "bits"), [(1.6, None), (0.7, 8)], ids=["mid-stream", "raised as the file ends"])
def test_an_alert_saves_the_very_samples_from_before_its_emission(recognisers, tmp_path, length_s, bits):
    scene = sensors.write_scene(tmp_path / "scene", length_s, bits=bits)
    with Sensor(recognisers, scene, tmp_path, loop=False, speed=100) as sensor:
        sensor.play_out()
    (clip,), (alert,) = Clips(tmp_path).all(), sensor.alerts("jamming")
    read = sigmf.fromfile(clip.path)
    read.validate()
    first = round(read.get_global_field("bandwatch:start_s") * sensors.RATE_HZ)
    assert first / sensors.RATE_HZ == pytest.approx(sensors.TONE_S[0] - 0.25, abs=0.01)
    assert read.get_global_field("core:datatype") == ("ci16_le" if bits else "cf32_le")
    np.testing.assert_array_equal(open_recording(clip.path).read(0, 10**6), open_recording(scene).read(first, 10**5))
    marked = clip.annotation(alert.emission)
    assert first + marked["core:sample_start"] == pytest.approx(sensors.TONE_S[0] * sensors.RATE_HZ, abs=500)
    assert marked["core:sample_count"] == pytest.approx((min(length_s, 0.9) - 0.6) * sensors.RATE_HZ, abs=1000)
    assert marked["core:freq_lower_edge"] < sensors.GNSS_HZ + sensors.TONE_HZ < marked["core:freq_upper_edge"]
    receiver = read.get_global_field("bandwatch:receiver")
    assert (receiver["center_hz"], receiver["gain"]) == (sensors.GNSS_HZ, 30)
    assert clip.messages()[0] == alert


@pytest.mark.parametrize("rate_hz", [8e3, 2.4e6, 20e6])
def test_a_clip_is_bounded_and_begins_before_its_emission_at_any_rate(rate_hz):
    piece = np.zeros(round(rate_hz / 25), np.complex64)
    cut = cut_of([Block(piece, rate_hz, number / 25) for number in range(250)], 9.7, 10.0, is_closed=False)
    assert cut.segment.stream_s(cut.segment.start) <= cut.start_s < 9.7 < cut.stop_s
    assert cutting.LEAST_SAMPLES <= round((cut.stop_s - cut.start_s) * rate_hz) <= cutting.MOST_SAMPLES


def test_an_old_emissions_clip_surrounds_the_alert_and_none_spans_a_gap():
    blocks = [Block(np.full(10**5, number, np.complex64), 1e5, number, gap=number == 9) for number in range(10)]
    late = cut_of(blocks[:9], 1.0, 9.0, is_closed=False)
    assert late.start_s < 8.9 and late.stop_s > 9.0
    for start_s, alert_s, value in ((8.6, 8.9, 8), (9.05, 9.3, 9)):
        data, metadata = cut_of(blocks, start_s, alert_s).encode()
        assert set(np.frombuffer(data, "<c8")) == {value}
        assert json.loads(metadata)["captures"][0]["core:datetime"].startswith(f"2026-01-01T00:00:0{value}")


def test_the_quota_takes_the_oldest_and_spares_what_is_kept_or_is_not_a_clip(tmp_path):
    save(tmp_path, 1)
    (tmp_path / "clips" / "mine.sigmf-data").write_bytes(bytes(10**6))
    Clips(tmp_path).keep(RUN, 1)
    for number in range(2, 12):
        save(tmp_path, number, 270_000)
        assert sum(clip.size_bytes for clip in Clips(tmp_path).all()) <= 270_000
    assert numbers(tmp_path) == [1, 10, 11] and (tmp_path / "clips" / "mine.sigmf-data").exists()
    with pytest.raises(NoRoom):
        save(tmp_path, 12, 100_000)
    assert numbers(tmp_path) == [1, 10, 11]


def test_clips_of_jamming_go_last_and_never_for_another_kind(tmp_path):
    story = [
        ("jamming", [1]),
        ("unknown", [1, 2]),
        ("a-later-kind", [1, 2, 3]),
        ("unknown", [1, 3, 4]),
        ("jamming", [1, 4, 5]),
        ("jamming", [1, 5, 6]),
        ("jamming", [5, 6, 7]),
    ]
    for number, (kind, left) in enumerate(story, 1):
        save(tmp_path, number, 270_000, kind=kind)
        assert numbers(tmp_path) == left
    with pytest.raises(NoRoom):
        save(tmp_path, 8, 270_000, kind="unknown")
    save(tmp_path, 9, kind="unknown")
    Clips(tmp_path).tidy(270_000)
    assert numbers(tmp_path) == [5, 6, 7]


def test_a_clip_that_the_quota_cannot_hold_is_announced_and_blocks_no_other(tmp_path):
    with Store(tmp_path, Storage(clips_mb=0.2)) as store:
        store.save_clip(small_cut(1, 40_000))
        store.save_clip(small_cut(2))
    assert (numbers(tmp_path), store.dropped_clips) == ([2], 1)
    assert "A clip was not saved" in store.problem()


def test_a_clip_that_the_disk_cannot_hold_blocks_no_smaller_one(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=SPARE_BYTES + 100_000))
    with Store(tmp_path) as store:
        store.save_clip(small_cut(1, 40_000))
        store.save_clip(small_cut(2))
    assert (numbers(tmp_path), store.dropped_clips) == ([2], 0)
    assert "Make room" in store.problem()


def test_among_clips_that_wait_for_the_disk_jamming_goes_last(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "CLIP_BACKLOG_BYTES", 200_000)
    (tmp_path / "clips").touch()
    with Store(tmp_path) as store:
        for number, kind in enumerate(("unknown", "unknown", "jamming", "unknown")):
            store.save_clip(small_cut(number, kind=kind))
        (tmp_path / "clips").unlink()
    assert (sorted(numbers(tmp_path)), store.dropped_clips) == ([0, 2], 2)


@pytest.mark.parametrize("text", ["", '{"global": {"bandwatch:clip_version": 1}}'])
def test_a_damaged_clip_is_called_so_and_hides_no_other(tmp_path, text):
    for number in (1, 2):
        save(tmp_path, number)
    Clips(tmp_path).all()[0].path.write_text(text)
    Clips(tmp_path).keep(RUN, 3)
    assert Clips(tmp_path).of(RUN, 3) is None and Clips(tmp_path).of(RUN, 2).messages()[1].id == 2
    with pytest.raises(InputError, match="damaged"):
        Clips(tmp_path).of(RUN, 1).messages()


def test_what_a_kill_leaves_is_no_clip_and_is_tidied(tmp_path):
    for number in (1, 2):
        save(tmp_path, number)
    orphan = Clips(tmp_path).all()[1].path
    orphan.rename(f"{orphan}.part")
    assert numbers(tmp_path) == [1]
    Store(tmp_path).close()
    assert sorted(path.suffix for path in (tmp_path / "clips").iterdir()) == [".sigmf-data", ".sigmf-meta"]


def test_a_run_without_a_configuration_keeps_to_the_quota_that_was_last_set(tmp_path):
    Store(tmp_path, Storage(clips_mb=0.2)).close()
    for number in (1, 2, 3):
        save(tmp_path, number)
    Store(tmp_path).close()
    assert numbers(tmp_path) == [2, 3]
    Store(tmp_path, Storage(clips_mb=0)).close()
    assert numbers(tmp_path) == [2, 3], "turning clips off removes none"


def test_clips_that_wait_for_the_disk_take_bounded_memory(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(keeper, "CLIP_BACKLOG_BYTES", 200_000)
    (tmp_path / "clips").touch()
    with Store(tmp_path) as store:
        for number in range(5):
            store.save_clip(small_cut(number))
        assert store.dropped_clips == 3 and store.problem()
    assert "5 clip(s) could not be stored" in caplog.text


def test_clips_are_listed_kept_and_released_from_the_command_line(bandwatch, tmp_path):
    def kept():
        return [
            json.loads(line)["kept"] for line in bandwatch("clips", "--data-dir", tmp_path, "--json")[1].splitlines()
        ]

    for number, name in enumerate(sensors.NAMES):
        save(tmp_path, number, label=name, sensor=name)
    assert {path.parent.name for path in tmp_path.rglob("*.sigmf-*")} == {"clips"}
    assert [clip.annotation(clip.emission)["core:label"] for clip in Clips(tmp_path).all()] == list(sensors.NAMES)
    assert open_recording(Clips(tmp_path).all()[0].path).info.center_hz is None, "its name is not read as a tuning"
    assert (
        bandwatch("clips", "--data-dir", tmp_path, "--keep", "aaaa:1", "--keep", Clips(tmp_path).all()[3].path)[0] == 0
    )
    assert kept() == [False, True, False, True]
    assert bandwatch("clips", "--data-dir", tmp_path, "--release", "aaaa1111:3")[0] == 0
    assert kept() == [False, True, False, False]
    for wrong in ("aaaa:99", "../x"):
        assert bandwatch("clips", "--data-dir", tmp_path, "--keep", wrong)[0] == 2
    with pytest.raises(InputError):
        Clips(tmp_path).keep("../x", 1)


def test_a_configuration_that_leaves_a_quota_out_does_not_reset_it(tmp_path):
    Store(tmp_path, Storage(history_mb=5, clips_mb=9000)).close()
    (tmp_path / "sensor.toml").write_text("[storage]\nhistory_mb = 7\n")
    Store(tmp_path, load_config(tmp_path / "sensor.toml").storage).close()
    assert quota.resolve(tmp_path, Storage()) == quota.Quotas(history_mb=7, clips_mb=9000)


@pytest.mark.parametrize(("rate_hz", "delay_s"), [(2.4e6, 10.0), (20e6, 3.0), (61.44e6, 0.3), (200e6, 0.5)])
def test_a_clip_holds_its_emissions_start_however_late_the_alert(rate_hz, delay_s):
    held, size = Cutter(cutting.MOST_SAMPLES, StreamInfo("radio", "cf32", rate_hz)), min(round(rate_hz / 25), 1 << 21)
    quiet, loud, start_s = np.zeros(size, np.complex64), np.ones(size, np.complex64), 20 * size / rate_hz
    emission = samples.emission(1, start_s=start_s, stop_s=start_s + delay_s)
    for number in range(20 + round(delay_s * rate_hz / size)):
        held.add(block := Block(quiet if number < 20 else loud, rate_hz, number * size / rate_hz))
        if block.stop_s > start_s + 0.15:
            held.follow(emission)
    cut = held.cut(samples.alert(1, emission=1, stream_s=block.stop_s), emission)
    values = cut.segment.read(cut.start, cut.stop).real
    assert len(values) == cutting.MOST_SAMPLES and np.argmax(values) == pytest.approx(len(values) / 4, abs=1)


def test_the_starts_that_wait_for_an_alert_take_bounded_memory_and_the_strongest_stay(monkeypatch):
    monkeypatch.setattr(cutting, "ONSET_BYTES", 2_000_000)
    held, arrays = Cutter(cutting.MOST_SAMPLES, StreamInfo("radio", "cf32", 1e5)), weakref.WeakValueDictionary()
    emissions = [samples.emission(n, start_s=n + 0.5, stop_s=12.0, power_dbfs=-20.0 - (n != 2)) for n in range(8)]

    def play(seconds):
        for second in seconds:
            held.add(Block(arrays.setdefault(second, np.ones(10**5, np.complex64)), 1e5, second))
            for emission in emissions[second : second + 1]:
                held.follow(emission)

    play(range(13))
    assert 2 in arrays and len([second for second in arrays if second < 8]) == 2
    assert held.cut(samples.alert(1, emission=2, stream_s=12.0), emissions[2]).start_s == pytest.approx(2.25)
    play(range(13, 25))
    assert min(arrays) > 20


def test_a_rule_saves_a_clip_from_the_start_of_a_long_emission(recognisers, tmp_path, monkeypatch):
    rule = Selector(name="Stuck", min_duration_s=3.2)
    monkeypatch.setattr(sensors, "Settings", lambda: Settings(rules=(rule,), protected_bands_hz=()))
    scene = sensors.write_scene(tmp_path / "scene", 4.2, (0.6, 4.1))
    with Sensor(recognisers, scene, tmp_path, loop=False, speed=100) as sensor:
        sensor.play_out()
    (clip,) = (each for each in Clips(tmp_path).all() if each.kind == "rule")
    assert clip.metadata["global"]["bandwatch:start_s"] == pytest.approx(0.35, abs=0.01)
