"""Emitters and taught names, through the engine and the commands."""

import json
from dataclasses import replace

import numpy as np
import pytest

from models.simulation import neighbourhood
from models.simulation.wide import Station, WideWorld
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.stream import StreamInfo
from monitor.emitters import Summary
from monitor.lab.evaluation import emitters as evaluation
from monitor.offline import analyze_stream, ended
from monitor.site import Site, list_classes
from tests import signals
from tests.monitor.scan.bench import Bench, SimulatedRadio
from tests.monitor.site.scenes import CENTER_HZ, RATE, analysed, block, doorbell, listen, other_link, record
from tests.monitor.site.test_keying import DISTANCE_CODE, WIDTH_CODE
from tests.signals import Air


def remote(symbols_us):
    def send(air, count):
        bits = air.rng.integers(2, size=24)
        frame = [time for bit in bits for time in symbols_us[bit]] + [symbols_us[0][0], 9000]
        gate = np.searchsorted(np.cumsum(frame * 20) * 1e-6, np.arange(count) / air.rate) % 2 == 0
        return np.convolve(gate, np.hanning(15), "same").astype(complex)

    return send


BELL, GATE, THERMOMETER = remote(WIDTH_CODE), remote(((400, 1200), (1200, 400))), remote(DISTANCE_CODE)


def street(*sent, seed=0, every_s=0.6, length_s=0.25):
    """Each of `sent` is a kind, an offset and an SNR."""
    air = Air(0.2 + every_s * len(sent), RATE, seed)
    for number, (kind, offset_hz, snr_db) in enumerate(sent):
        air.add(kind(air, air.count(length_s)), 0.2 + every_s * number, offset_hz, snr_db)
    return air


def settings_of(tmp_path, text):
    (tmp_path / "sensor.toml").write_text(text)
    return load_config(tmp_path / "sensor.toml").settings


def test_twelve_transmitters_are_told_apart(recognisers):
    """A small version of `bandwatch evaluate emitters`, in which all send more often."""
    rng = np.random.default_rng(0)
    everyone = [
        replace(
            each,
            period_s=each.period_s and 4.5 - number / 4.3,
            mean_pause_s=each.mean_pause_s and 2,
        )
        for number, each in enumerate(neighbourhood.neighbours(rng))
    ]
    scene, senders = neighbourhood.timetable(rng, everyone, 28)
    results = evaluation.score(everyone, scene, senders, evaluation.listen(scene, recognisers))
    # The two remotes collide before either has been heard alone, and that mixture is an emitter too.
    assert results["emitters"] in (12, 13) and results["rand_index"] >= 0.9
    assert (results["periods_within_1_percent"], results["false_periods"]) == (9, 0)


def test_the_command_lists_a_recording_and_a_history_alike(bandwatch, tmp_path):
    path = record(tmp_path / "street", street(*[(BELL, -50e3, 20), (GATE, -50e3, 20), (doorbell, 60e3, 20)] * 3))
    for _ in range(2):
        assert bandwatch("run", path, "--speed", "100", "--publish", f"ipc://{tmp_path}/s")[0] == 0

    def listed(*words):
        found = map(json.loads, bandwatch("emitters", "--json", *words)[1].splitlines())
        return sorted((each["id"], each["label"], each["count"], round(each["period_s"] or 0, 2)) for each in found)

    expected = [("emitter-1", "ook", 3, 1.8), ("emitter-2", "ook", 3, 1.8), ("emitter-3", "fsk", 3, 1.8)]
    assert listed(path) == expected
    assert [each[:3] for each in listed()] == [(name, label, 6) for name, label, _, _ in expected]
    assert listed(path, "--band", "433.95M:434M") == expected[2:]
    assert [each[0] for each in listed("--label", "OOK", "--emitter", "2")] == ["emitter-2"]
    assert "433.98 MHz, fsk" in (table := bandwatch("emitters")[1]) and "heard 6 times" in table
    assert bandwatch("emitters", path, "--since", "1h")[0] == bandwatch("emitters", "--rate", "1M")[0] == 2


def test_an_emitter_holds_across_retunes_and_is_silent_only_while_observed(recognisers):
    blocks = []
    for visit, center_hz in enumerate((CENTER_HZ, CENTER_HZ + 40e3, 900e6) * 2):
        air = Air(0.5, RATE, visit)
        if center_hz < 500e6:
            air.add(signals.psk(air.rng, air.count(0.5), RATE, 20e3), 0, CENTER_HZ - 30e3 - center_hz, 20)
        blocks.append(replace(block(air, 0.5 * visit, center_hz), retuned=bool(visit)))
    found = ended(analyze_stream(blocks, StreamInfo("test", "cf32", RATE, CENTER_HZ), recognisers))
    assert [each.emitter for each in found] == ["emitter-1"] * 4
    assert [each.pause_s for each in found] == [None, None, pytest.approx(0, abs=0.01), pytest.approx(0, abs=0.01)]


def test_a_newcomer_raises_one_alert_once_its_band_is_learnt(recognisers, tmp_path):
    settings = settings_of(tmp_path, '[[new_emitter]]\nname = "ISM"\nband = "433.8 to 433.92 MHz"\nlearn_s = "2 s"')

    def alerts(*sent):
        raised = listen(recognisers, street(*sent), Site(tmp_path / "data"), settings)[1]
        return [(each.kind, each.emission, each.message.split(",")[1]) for each in raised]

    bell, gate, outside = (BELL, -50e3, 20), (GATE, -50e3, 20), (doorbell, 60e3, 20)
    assert alerts(bell, bell) == []
    assert alerts(bell, bell, outside, gate, gate) == [("new-emitter", 4, " emitter-3")]
    assert alerts((THERMOMETER, -90e3, 20), gate, bell) == [("new-emitter", 1, " emitter-4")]


def test_rules_take_an_emitter_a_protocol_and_dbm(recognisers, tmp_path, caplog):
    air = street((doorbell, 60e3, 20), (other_link, -50e3, 20))
    listen(recognisers, air, Site(tmp_path / "data"))

    def broken(text):
        raised = listen(recognisers, air, Site(tmp_path / "data"), settings_of(tmp_path, text))[1]
        return [each.emission for each in raised]

    assert broken('[[rule]]\nemitter = "2"') == [2]
    assert broken('[[rule]]\nlabel = "fsk"\n[[allow]]\nemitter = ["Emitter-2"]') == [1]
    assert broken('[[rule]]\nprotocol = ["DMR", "dnr"]\n[[rule]]\nmin_power_dbm = -200') == []
    assert "'dnr'" in caplog.text and "'dmr'" not in caplog.text and "without a calibration" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[new_emitter]]\nband = "433 to 434 MHz"', "learn_s: It is missing"),
        ('[[allow]]\nemitter = "doorbell"', "not an emitter"),
        ("[[rule]]\nmin_power_dbm = -50\nmax_power_dbm = -60", "Swap the two"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        settings_of(tmp_path, text)


def test_recordings_teach_the_strong_burst_that_they_share_and_no_other_make(bandwatch, tmp_path):
    paths = []
    for number in range(3):
        air = street((BELL, -50e3 + 3e3 * number, 25), *[(other_link, 20e3, 35)] * (number == 1), seed=number)
        air.add(signals.psk(air.rng, len(air.samples), RATE, 3e3), 0, 90e3, 12)
        paths.append(record(tmp_path / f"bell{number}", air))
    status, out, left_out = bandwatch("teach", "bell", *paths)
    assert (status, out, "fsk" in left_out) == (0, "bell is now recognised, from 3 example(s).\n", True)
    others = street((BELL, 70e3, 13), (GATE, -50e3, 25), (THERMOMETER, -50e3, 25), (BELL, 10e3, 35), seed=9)
    assert analysed(bandwatch, record(tmp_path / "others", others)) == ["bell", "ook", "ook", "bell"]


def test_a_name_can_be_withheld_tied_to_a_band_or_given_to_one_emitter(bandwatch, tmp_path):
    both = record(tmp_path / "both", street((BELL, -50e3, 25), (BELL, 70e3, 14)))
    assert bandwatch("run", both, "--speed", "100", "--publish", f"ipc://{tmp_path}/s")[0] == 0

    def after(*words, data="data"):
        assert bandwatch("teach", *words, data=data)[0] == 0
        return analysed(bandwatch, both, data)

    assert after("bell", both, "--id", "1") == ["bell", "bell"]
    assert after("bell", "--only-in", "433.95M:434M") == ["ook", "bell"]
    assert after("bell", "--anywhere", "--not", "--emitter", "2") == ["bell", "ook"]
    assert after("next door", "--emitter", "emitter-2") == ["bell", "next door"]
    assert "bell (with 1 exception(s))\n" in (listed := bandwatch("teach", "--list")[1]) and "(emitter-2)" in listed

    assert bandwatch("teach", "bell", both, "--id", "2", "--not", "--only-in", "433M:435M")[0] == 0
    assert bandwatch("teach", "--export", "out.json")[0] == 0
    assert after("--import", "out.json", data="van") == ["bell", "ook"]
    assert [(each.band_hz, each.excluded) for each in list_classes(tmp_path / "van")] == [((433e6, 435e6), 1)]


def test_in_a_scan_an_emitter_keeps_its_name_and_its_duty(recognisers, monkeypatch):
    stations = [Station("steady-qpsk", 402.3e6, 25e3, 24, 1, start_s=0.5, on_s=1.5, period_s=5)]
    bench = Bench(monkeypatch, SimulatedRadio(WideWorld(stations)), ((400e6, 404e6),), recognisers).run(13).finish()
    summary = Summary()
    for emission in ended(bench.messages):
        summary.add(emission)
    (found,) = summary.emitters()
    assert (found.count, found.duty) == (3, pytest.approx(0.3, abs=0.05))


def test_a_packet_of_another_length_or_symbol_rate_does_not_get_the_name(bandwatch, tmp_path):
    def manchester(air, count):
        bits = air.rng.integers(2, size=count // 250 + 1)
        gate = np.repeat(np.stack((bits, 1 - bits), axis=1).ravel(), 125)[:count]
        return np.convolve(gate, np.hanning(15), "same").astype(complex)

    def link(baud):
        return lambda air, count: signals.fsk(air.rng, count, air.rate, baud, 3 * baud)

    assert bandwatch("teach", "meter", record(tmp_path / "meter", street((manchester, 0, 25))))[0] == 0
    assert bandwatch("teach", "link", record(tmp_path / "link", street((link(5e3), 50e3, 25))))[0] == 0
    air = street((manchester, -60e3, 18), (link(5e3), 0, 18), (link(5.6e3), 0, 18), seed=1, every_s=0.7)
    air.add(manchester(air, air.count(0.4)), 1.8, 80e3, 18)
    assert analysed(bandwatch, record(tmp_path / "street", air)) == ["meter", "link", "fsk", "ook"]
