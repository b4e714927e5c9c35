import json
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest

from monitor.core.stream import Block, Notice, StreamInfo
from monitor.engine import Engine
from monitor.offline import analyze_stream, ended
from monitor.schema import messages
from monitor.schema.messages import Alert, Emission, Status
from monitor.schema.settings import Settings
from tests import signals
from tests.signals import Air

RATE = 500e3
INFO = StreamInfo("test", "cf32", RATE, 100e6, start_time=datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC))


@pytest.fixture(scope="module")
def scene():
    air = Air(2.3, RATE)
    air.add(signals.psk(air.rng, air.count(2.3), RATE, 25e3), 0, -150e3, 20)
    air.add(signals.fsk(air.rng, air.count(0.1), RATE, 10e3, 10e3), 0.5, 60e3, 20)
    air.add(signals.ofdm(air.rng, air.count(0.3), RATE, 60e3, carriers=48), 0.9, 170e3, 20)
    air.add(signals.ook(air.rng, air.count(0.3), RATE, 1e3), 1.5, -50e3, 20)
    air.add(signals.sweep(air.count(0.2), RATE, 50e3, 2e-3), 1.9, 50e3, 20)
    return air.samples.astype(np.complex64)


def blocks(samples, size, start_s=0.0):
    return [Block(samples[at : at + size], RATE, start_s + at / RATE, 100e6) for at in range(0, len(samples), size)]


def run(recognisers, items):
    return [msgspec.structs.replace(message, run="") for message in analyze_stream(items, INFO, recognisers)]


@pytest.fixture(scope="module")
def whole(recognisers, scene):
    return run(recognisers, blocks(scene, len(scene)))


def labels(found):
    return [emission.waveform.label for emission in sorted(ended(found), key=lambda each: each.start_s)]


def test_independently_made_signals_are_named(whole):
    assert labels(whole) == ["sc", "fsk", "ofdm", "ook", "lfm"]
    assert not [message for message in whole if isinstance(message, Alert)]


@pytest.mark.parametrize("size", [331, 4096, 100_003])
def test_the_size_of_the_blocks_changes_nothing(recognisers, scene, whole, size):
    assert run(recognisers, blocks(scene, size)) == whole


@pytest.mark.parametrize(
    "change",
    [lambda x: x * 1e-4, lambda x: x * 1e4, np.conj, lambda x: x * np.exp(2j * np.pi * 0.0371 * np.arange(len(x)))],
    ids=["faint", "loud", "mirrored", "shifted"],
)
def test_level_mirroring_and_tuning_change_no_label(recognisers, scene, whole, change):
    changed = run(recognisers, blocks(change(scene).astype(np.complex64), 1 << 20))
    assert labels(changed) == labels(whole)
    assert [e.jamming.label for e in ended(changed)] == [e.jamming.label for e in ended(whole)]


def test_the_messages_keep_their_contract(whole, scene):
    assert [message.seq for message in whole] == list(range(len(whole)))
    assert [message.stream_s for message in whole] == sorted(message.stream_s for message in whole)
    statuses = [message for message in whole if isinstance(message, Status)]
    assert [(status.stream_s, status.state) for status in statuses] == [
        (0, "running"),
        (1, "running"),
        (2, "running"),
        (2.3, "ended"),
    ]
    assert (whole[-1].samples, whole[-1].time) == (len(scene), "2026-01-02T03:04:07.300000Z")
    for number in {emission.id for emission in ended(whole)}:
        states = [message.state for message in whole if isinstance(message, Emission) and message.id == number]
        assert (states[0], states[-1], set(states[1:-1]) - {"update"}) == ("start", "end", set())
    for message in whole:
        fields = json.loads(messages.encode(message))
        assert fields["type"] == messages.topic(message)
        unset = {"group", "scan", "position", "dbm_offset_db", "power_dbm", "floor_dbfs_hz"}
        unset |= {"emitter", "pause_s", "protocol", "protocol_evidence", "station"}
        assert {name for name, value in fields.items() if value is None} <= unset


def test_a_program_may_read_each_block_into_the_same_array(recognisers, scene, whole):
    def refilled(buffer):
        for block in blocks(scene, len(buffer)):
            buffer[:] = block.samples
            yield replace(block, samples=buffer)

    assert run(recognisers, refilled(np.empty(50_000, np.complex64))) == whole


def test_a_long_emission_is_repeated_each_second_for_late_subscribers(whole):
    sent_s = [message.stream_s for message in whole if isinstance(message, Emission) and message.id == 1]
    assert max(np.diff(sent_s)) < 1.1


def test_an_emission_is_announced_with_its_label_within_100_ms(recognisers):
    air = Air(0.5)
    air.add(signals.psk(air.rng, air.count(0.3), air.rate, 50e3), 0.111, 300e3, 15)
    first = run(recognisers, [Block(air.samples.astype(np.complex64), air.rate)])[1]
    assert (first.state, first.waveform.label) == ("start", "sc")
    assert first.stream_s < 0.211


def test_an_emission_goes_on_over_a_short_gap(recognisers, scene):
    after = replace(blocks(scene[150_000:240_000], 90_000, start_s=0.4)[0], gap=True, dropped_samples=100_000)
    found = run(recognisers, [*blocks(scene[:100_000], 100_000), after])
    assert [(round(e.start_s, 2), round(e.stop_s, 2)) for e in ended(found)] == [(0, 0.58)]
    assert (found[-1].gaps, found[-1].dropped_samples, found[-1].samples) == (1, 100_000, 190_000)


def test_a_retune_reports_at_the_new_frequency(recognisers, scene):
    first, second = blocks(scene[:200_000], 100_000)
    found = ended(run(recognisers, [first, replace(second, center_hz=200e6, retuned=True)]))
    assert [emission.center_hz for emission in found] == pytest.approx([99.85e6, 199.85e6], abs=2e3)


@pytest.mark.parametrize("count", [0, 1, 2, 255, 300, 1000, 5000, 33_100])
@pytest.mark.parametrize("content", ["signal", "zeros"])
def test_any_length_ends_cleanly(recognisers, scene, count, content):
    samples = scene[:count] * (content == "signal")
    last = run(recognisers, [Block(samples.astype(np.complex64), RATE)])[-1]
    assert (last.state, last.samples) == ("ended", count)


def test_a_lost_source_ends_emissions_and_raises_one_alert(recognisers, scene):
    engine = Engine(recognisers, Settings(), INFO)
    engine.feed(blocks(scene, 100_000)[0])
    end, alert = engine.notice(Notice("lost", "Unplugged."))
    assert (end.state, alert.kind, alert.state) == ("end", "source", "raised")
    assert engine.notice(Notice("lost", "Unplugged.")) == []
    assert (engine.status().state, engine.status().open_alerts[0].id) == ("reconnecting", alert.id)
    (cleared,) = engine.notice(Notice("restored", "Back."))
    assert (cleared.id, cleared.state, engine.status().state) == (alert.id, "cleared", "running")


def test_evidence_and_recent_samples_are_the_real_ones(recognisers, scene):
    engine = Engine(recognisers, Settings(), INFO)
    engine.feed(blocks(scene, 200_000)[0])
    evidence = engine.evidence(1)
    assert evidence.offset_hz == pytest.approx(-150e3, abs=2e3)
    assert max(evidence.waveform_probabilities, key=evidence.waveform_probabilities.get) == "sc"
    np.testing.assert_array_equal(engine.recent(0.1, 0.2).samples, scene[50_000:100_000])
    assert (engine.evidence(99), engine.recent(5, 6)) == (None, None)
