"""The habits of an emitter, from messages whose truth is known."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from monitor.emitters import Summary, backlog, sentence, summarise_history
from monitor.emitters.period import period_of
from monitor.store import History, Query, history
from tests.monitor.service.samples import emission
from tests.monitor.store.sensors import DATED, fill, row


def burst(number, start_s, length_s=1.5, emitter="emitter-1", label="lfm", **fields):
    fields = {"state": "end", "center_hz": 433.9512e6, "bandwidth_hz": 290e3, "stream_s": start_s + length_s} | fields
    return emission(number, label, start_s=start_s, stop_s=start_s + length_s, emitter=emitter, **fields)


def summed(messages, **options):
    found = Summary(**options)
    for message in messages:
        found.add(message)
    return found.emitters()


def test_a_sweep_is_told_in_one_sentence():
    parameters = {"sweep_period_s": 2e-3, "sweep_rate_hz_per_s": -150e6}
    (found,) = summed(burst(n, 6.0 * n, parameters=parameters, pause_s=4.5 if n else None) for n in range(21))
    assert sentence(found) == "433.95 MHz, sweep of 300 kHz in 2.00 ms, 1.5 s every 6.0 s, heard 21 times"
    assert (found.period_s, found.duty, found.first_s, found.last_s) == (6.0, 0.25, 0.0, 121.5)


def test_only_the_parameters_on_which_its_emissions_agree_are_an_emitters():
    measured = [{"symbol_rate_hz": 1200, "deviation_hz": 500 * n} for n in (1, 2, 3)] + [{"symbol_rate_hz": 70}, {}]
    (found,) = summed(burst(n, 6.0 * n, parameters=each) for n, each in enumerate(measured))
    assert found.parameters == {"symbol_rate_hz": 1200}


def test_a_period_survives_jitter_misses_repeats_and_an_absence():
    rng = np.random.default_rng(0)
    beats = np.delete(np.arange(20) * 31.0 + rng.normal(0, 0.2, 20), [3, 9, 10])
    beats[12:] += 5000
    assert period_of(beats) == pytest.approx(31, rel=0.005)
    assert period_of(np.add.outer(beats[:12], [0, 0.3, 0.6]).ravel()[1:]) == pytest.approx(31, rel=0.005)
    assert period_of([0, 0.3, 0.6, 0.9, 1.2, 50, 50.3, 50.6]) == pytest.approx(0.3)


@pytest.mark.parametrize("count", [3, 4, 5, 8, 20, 48])
def test_random_starts_seldom_have_a_period(count):
    rng = np.random.default_rng(count)
    assert np.mean([period_of(np.cumsum(rng.exponential(size=count))) is not None for _ in range(500)]) <= 0.02


def test_a_station_that_a_scan_keeps_finding_has_no_period():
    (found,) = summed(burst(n, 3.0 * n, 0.5, label="fm", pause_s=0.0 if n else None) for n in range(10))
    assert (found.period_s, found.duty) == (None, 1.0) and "on all the time" in sentence(found)


def test_an_open_emission_counts_once_under_the_emitter_that_it_names_last():
    found = Summary()
    assert found.add(burst(1, 0, 0.1, None, state="start")) is None
    found.add(burst(1, 0, 0.5, "emitter-1", state="update"))
    assert [(each.id, each.count, each.is_on) for each in found.emitters()] == [("emitter-1", 1, True)]
    found.add(last := burst(1, 0, 1.0, "emitter-2", state="update"))
    found.end_run(last.run)
    assert [(each.id, each.count, each.is_on) for each in found.emitters()] == [("emitter-2", 1, False)]


def test_passers_by_do_not_crowd_out_a_regular():
    strangers = [burst(n, n, 0.1, "emitter-1" if n in (0, 1) else f"emitter-{n}") for n in range(500)]
    found = summed(strangers, most=40)
    assert len(found) <= 40 and {"emitter-1", "emitter-499"} <= {each.id for each in found}


def test_a_history_reads_alike_in_batches_and_row_by_row(tmp_path, monkeypatch):
    rng, rows = np.random.default_rng(0), []
    for n in range(900):
        which = int(rng.integers(6))
        fields = {"center_hz": 433e6 + which * 1e6 + int(rng.integers(9000)), "power_dbfs": -float(rng.integers(60))}
        fields |= {"emitter": f"emitter-{which}", "pause_s": 2.5} if which < 3 else {"emitter": None}
        rows.append(row(burst(n, n / 4, 0.125, **fields), replace(DATED, id=f"aaa{n // 400}")))
    fill(tmp_path, rows)
    monkeypatch.setattr(history, "_SCANNED_PAGE", 150)
    monkeypatch.setattr(backlog, "_MOST_PAGED", 100)
    monkeypatch.setattr(backlog, "_MOST_ROWS", 250)
    both = []
    for many in (10**9, 10):
        monkeypatch.setattr(history, "MANY", many)
        with History(tmp_path) as stored:
            both.append(msgspec.to_builtins(summarise_history(stored, Query()).emitters()))
    assert both[0] == both[1] and sum(each["count"] for each in both[0]) == 900
    assert [each["id"].split("-")[0] for each in both[0]] == ["emitter"] * 3 + ["place"] * 3
    assert all(16 <= len(each["levels"]) <= 64 for each in both[0])
