"""What makes the engine fast must not change what it says. Times belong to `bandwatch bench`."""

import json
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from monitor.capture.inbox import Inbox
from monitor.capture.ring import Ring
from monitor.capture.shelf import Shelf
from monitor.capture.thread import CaptureThread
from monitor.cli import main
from monitor.core.parallel import in_order
from monitor.core.stream import Block, StreamInfo
from monitor.engine import Engine
from monitor.feed import Feed
from monitor.lab.bench.processes import live_run
from monitor.lab.bench.scene import make_scene
from monitor.lab.bench.stages import delays_s, run_chain
from monitor.offline import analyze_stream, ended
from monitor.schema.messages import Emission, Status
from monitor.schema.settings import Settings
from monitor.service.overload import Governor
from monitor.service.runner import Runner
from monitor.transport.publisher import Publisher
from tests import signals
from tests.signals import Air


def blocks_of(air, size):
    x = air.samples.astype(np.complex64)
    return [Block(x[at : at + size], air.rate, at / air.rate, lent=False) for at in range(0, len(x), size)]


def play(recognisers, blocks, ahead=0, shedding="nothing", settings=None):
    engine = Engine(recognisers, settings or Settings(), StreamInfo("test", "cf32", blocks[0].sample_rate_hz))
    engine.shed(shedding)
    found = [each for n, block in enumerate(blocks) for each in engine.feed(block, blocks[n + 1 : n + 1 + ahead])]
    return [msgspec.structs.replace(message, run="") for message in found + engine.finish()]


def test_working_ahead_on_other_cores_changes_nothing_even_over_a_gap(recognisers):
    air = Air(0.4, 10e6)
    air.add(signals.psk(air.rng, air.count(0.1), air.rate, 250e3), 0.08, 2e6, 20)
    air.add(signals.ofdm(air.rng, air.count(0.08), air.rate, 500e3), 0.3, -3e6, 20)

    def with_gap(size):
        return [replace(block, gap=block.start_s == 0.25) for block in blocks_of(air, size)]

    plain = play(recognisers, with_gap(10_000))
    assert [each.waveform.label for each in ended(plain)] == ["sc", "ofdm"]
    assert all(each.stream_s - each.start_s <= 0.1 for each in plain if getattr(each, "state", "") == "start")
    assert play(recognisers, with_gap(250_000), ahead=8) == plain
    assert play(recognisers, with_gap(2_500_000)) == plain


def test_the_benchmarks_bursts_are_announced_and_labelled_in_time(recognisers, tmp_path):
    rate_hz = 2e6
    scene = make_scene(np.random.default_rng(3), rate_hz, 4)
    scene.write(tmp_path / "scene.cs16", 1)
    found = run_chain(tmp_path / "scene.cs16", rate_hz, recognisers).messages
    assert sorted(each.waveform.label for each in ended(found)) == ["fm", "fsk", "ofdm", "sc"]
    delays = delays_s(found, scene.bursts, 1)
    assert len(delays) == 2
    assert all(0 < announced_s <= labelled_s <= 0.1 for announced_s, labelled_s in delays)


def test_a_plain_signal_that_turns_into_another_at_the_same_width_and_level_is_relabelled(recognisers):
    air = Air(30, 50e3)
    air.add(signals.psk(air.rng, air.count(4), air.rate, 10e3), 0.5, 10e3, 25)
    air.add(signals.sweep(air.count(25), air.rate, 11e3, 0.02), 4.5, 10e3, 25)
    labels = [each.waveform.label for each in play(recognisers, blocks_of(air, 50_000)) if isinstance(each, Emission)]
    assert (labels[2], labels[-1]) == ("sc", "lfm")


@pytest.fixture(scope="module")
def crowd():
    air = Air(1.5, 500e3)
    for n in range(6):
        x = signals.psk(air.rng, air.count(0.1 if n % 2 else 1.2), air.rate, 25e3)
        air.add(x, 0.1 + 0.013 * n, -200e3 + 75e3 * n, 30 if n == 0 else 20)
    return blocks_of(air, 20_000)


def test_shedding_gives_up_repeats_first_then_new_labels_and_never_an_emission(recognisers, crowd):
    runs = {shedding: play(recognisers, crowd, shedding=shedding) for shedding in ("nothing", "repeats", "new")}
    labelled = {name: sum(each.waveform is not None for each in ended(found)) for name, found in runs.items()}
    assert [len(ended(found)) for found in runs.values()] == [6, 6, 6]
    assert labelled == {"nothing": 6, "repeats": 6, "new": 3}
    told = [(found[-1].shedding, found[-1].skipped_looks > 0, found[-1].delayed_emissions) for found in runs.values()]
    assert told == [("nothing", False, 0), ("repeats", True, 0), ("new", True, 5)]


def test_the_governor_sheds_in_order_and_recovers():
    governor = Governor()
    rising = [governor.observe(0.15, 0.1, lag) for lag in [0] * 20 + [0.15, 0.35]]
    falling = [governor.observe(0.05, 0.1, lag) for lag in (0.2, 0.12, 0.07, 0.02)]
    assert rising[-3:] + falling == ["nothing", "repeats", "new", "new", "repeats", "repeats", "nothing"]


def test_a_backlog_that_is_draining_costs_no_labels_until_the_ring_is_nearly_full():
    governor = Governor()
    assert {governor.observe(0.02, 0.1, 0.6) for _ in range(50)} == {"nothing"}
    assert governor.observe(0.02, 0.1, 0.9) == "new"


class Swamped(Feed):
    lag = 0.9


def test_a_run_whose_radio_is_far_ahead_sheds_and_says_so(recognisers, crowd):
    inbox, found = Inbox(Shelf(4)), []
    with (
        Swamped(StreamInfo("test", "cf32", 500e3), inbox, CaptureThread(iter(crowd), inbox), live=True) as feed,
        Publisher(["tcp://127.0.0.1:*"]) as publisher,
    ):
        runner = Runner(feed, recognisers, Settings(), publisher, on_message=found.append)
        while not runner.done:
            runner.step()
        runner.finish()
    assert (found[-1].shedding, found[-1].delayed_emissions, found[-1].samples) == ("new", 5, 750_000)


@pytest.mark.parametrize(("can_wait", "lag"), [(False, 0.5), (True, 0)])
def test_only_a_source_that_cannot_wait_lags_and_looking_ahead_loses_no_block(crowd, can_wait, lag):
    inbox = Inbox(Ring(8, 20_000))
    for block in crowd[:4]:
        inbox.ring.put(block)
    inbox.announce(4)
    feed = Feed(StreamInfo("test", "cf32", 500e3), inbox, None, live=True, can_wait=lambda: can_wait)
    assert feed.lag == lag
    starts_s = [block.start_s for block in crowd[:4]]
    assert [block.start_s for block in feed.upcoming()] == starts_s == [feed.read(0).start_s for _ in range(4)]


def test_every_window_is_counted_once_and_only_when_asked(recognisers):
    air = Air(1.2, 100e3)
    air.add(signals.sweep(air.count(0.2), air.rate, 80e3, 2e-3), 1.0, 0, 20)

    def counts(size, settings):
        found = analyze_stream(blocks_of(air, size), StreamInfo("test", "cf32", air.rate), recognisers, settings)
        return [each.windows for each in found if isinstance(each, Status)][1:]

    noise, sweep = counts(777, Settings(every_window=True))
    assert counts(120_000, Settings(every_window=True)) == [noise, sweep]
    assert sum(noise.values()) + sum(sweep.values()) == 120_000 // 1024
    assert (max(noise, key=noise.get), max(sweep, key=sweep.get)) == ("unknown", "linear-sweep")
    assert counts(120_000, Settings()) == [{}, {}]


def test_bench_measures_every_part(monkeypatch, capsys):
    command = "bandwatch bench --quick --json --rate 1M --emitters 2 --seconds 1 --runs 1"
    monkeypatch.setattr(sys, "argv", command.split())
    with pytest.raises(SystemExit, match="0"):
        main()
    results = json.loads(capsys.readouterr().out)
    assert {"reading", "spectrum", "search", "chain"} <= set(results["msps"])
    assert (results["times_peer"] is None) == ("peer" not in results["msps"])
    assert results["scenes"][0]["announced_in_100_ms"] == 1
    assert results["scenes"][0]["named"] == 1
    assert results["peak_memory_mb"] > 50
    assert results["hafrnet"]["same_labels"] >= 0.98
    assert results["forest"]["largest_difference"] < 1e-6


@pytest.mark.parametrize("threads", [1, 4])
def test_jobs_on_several_threads_come_in_order_and_only_a_few_ahead(threads):
    def jobs():
        for number in range(50):
            asked.append(number)
            yield lambda number=number: 60 // (30 - number)

    asked, results = [], in_order(jobs(), threads)
    assert [next(results) for _ in range(30)] == [60 // (30 - number) for number in range(30)]
    assert len(asked) < 30 + threads
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_the_benchmarks_live_run_reports_what_the_sensor_heard(tmp_path):
    heard = live_run(make_scene(np.random.default_rng(0), 250e3, 2), 2, "cpu", None, tmp_path)
    assert heard["seconds"] > 0 and heard["emissions"] > 0
    assert (tmp_path / "live").is_dir()
