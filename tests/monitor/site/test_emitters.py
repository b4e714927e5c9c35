"""Which emitter a sighting belongs to, and that its name lasts. No engine runs here."""

import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from models.recognition import embedding
from monitor.site import Site, emitter_rows, emitters, list_classes, teach_emitter
from monitor.site.database import FILE_NAME
from monitor.site.sighting import Sighting


def seen(start_s=0.0, frequency_hz=433.92e6, length_s=0.1, kind=0, power_dbfs=-40.0, **other):
    vector = embedding.unit_rows(np.random.default_rng(kind).normal(size=embedding.shipped().size).astype(np.float32))
    plain = Sighting(
        frequency_hz=frequency_hz,
        bandwidth_hz=10e3,
        is_tuned=True,
        power_dbfs=power_dbfs,
        snr_db=power_dbfs + 60,
        start_s=start_s,
        stop_s=start_s + length_s,
        is_whole=True,
        is_steady=False,
        is_hopping=False,
        is_harmful=False,
        label="fsk",
        vector=vector,
        trust=1.0,
        keying=None,
        protocol=None,
        parameters={},
    )
    return replace(plain, **other)


def numbers(sightings, site=None):
    site = site or Site(None)
    return [site.emitters.assign(each)[0].number for each in sightings]


def apart(number):
    """Unlike every other."""
    return seen(100.0 * number, 1e8 + 1e5 * number)


@pytest.mark.parametrize(
    "difference",
    [
        {"frequency_hz": 433.9325e6},
        {"power_dbfs": -52},
        {"kind": 1, "length_s": 0.2},
        {"bandwidth_hz": 17e3, "length_s": 0.05},
        {"parameters": {"symbol_rate_hz": 4000}, "length_s": 0.12},
        {"protocol": "p25"},
        {"is_tuned": False},
    ],
    ids=str,
)
def test_two_transmitters_that_differ_in_little_stay_apart(difference):
    one = {"parameters": {"symbol_rate_hz": 4800}, "protocol": "dmr" if "protocol" in difference else None}
    sightings = [seen(start_s, **(one | difference if n % 2 else one)) for n, start_s in enumerate((0, 7, 19, 26, 45))]
    assert numbers(sightings) == [1, 2, 1, 2, 1]


def test_an_emitter_is_followed_as_it_drifts_and_fades():
    starts_s = np.cumsum(np.random.default_rng(0).uniform(6, 60, 80))
    assert set(numbers(seen(at, 433.92e6 + 300 * n, power_dbfs=-20 - n / 3) for n, at in enumerate(starts_s))) == {1}


def test_a_talker_is_one_emitter_whatever_is_said_until_a_tone_jams_it():
    overs = [("fm", 9e3), ("fm", 1.2e3), ("carrier", 600), ("fm", 6e3)]
    talk = [
        seen(17.0 * n**2, length_s=2, kind=n, label=label, bandwidth_hz=width_hz, is_steady=True, is_whole=False)
        for n, (label, width_hz) in enumerate(overs)
    ]
    assert numbers([*talk, replace(talk[2], start_s=200, stop_s=202, is_harmful=True)]) == [1, 1, 1, 1, 2]


def test_a_collision_on_the_beat_makes_no_emitter_but_a_jammer_does():
    regular = [seen(10.0 * n) for n in range(5)]
    garbled = seen(50, length_s=0.25, kind=1, label="unknown")
    assert numbers([*regular, garbled])[-1] == 1
    assert numbers([*regular, replace(garbled, is_harmful=True)])[-1] == 2


@pytest.mark.parametrize("seed", range(20))
def test_a_hopper_is_one_emitter(seed):
    rng = np.random.default_rng(seed)
    starts_s = np.arange(60) * 2.5 if seed % 2 else np.cumsum(rng.uniform(0.11, 0.3, 60))
    hops = [seen(at, 868e6 + 50e3 * rng.integers(8), power_dbfs=rng.normal(-40, 1)) for at in starts_s]
    assert set(numbers(hops)) == {1}


@pytest.mark.parametrize("seed", range(10))
def test_groups_of_hops_are_one_emitter_and_leave_a_neighbour_alone(seed):
    """Two hops that fall on one channel are one emission."""
    rng, sightings = np.random.default_rng(seed), []
    for group in range(12):
        start_s = 1.5 * group
        for channel in rng.choice(8, 3, replace=False):
            sightings.append(seen(start_s, 868e6 + 14e3 * channel, length_s := rng.choice([0.05, 0.05, 0.1])))
            start_s += length_s
        sightings.append(seen(start_s, 868.03e6, 0.3, kind=1, label="sc"))
    assert numbers(sightings) == [1, 1, 1, 2] * 12


def test_sensors_of_one_make_on_their_own_channels_are_no_hopper():
    sent = sorted((1.3 * n + (11 + 2 * n) * k, n) for n in range(5) for k in range(12))
    found = numbers(seen(at, 868e6 + 50e3 * n) for at, n in sent)
    later = {(n, number) for (at, n), number in zip(sent, found, strict=True) if at > 40}
    assert len(later) == len({number for _, number in later}) == len(set(found)) == 5


def test_a_name_outlasts_a_restart_and_a_change_of_gain(tmp_path):
    site = Site(tmp_path)
    assert numbers([apart(0), apart(1)], site) == [1, 2]
    site.sync(is_last=True)
    louder = replace(apart(1), power_dbfs=-15)
    for read_only in (True, False):
        assert numbers([louder, apart(2), apart(0)], Site(tmp_path, read_only=read_only)) == [2, 3, 1]


def test_a_site_of_the_last_release_gains_emitters_and_keeps_its_classes(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[2] / "released" / "0.2.1" / "data" / FILE_NAME, tmp_path))
    before, classes = path.read_bytes(), list_classes(tmp_path)
    assert numbers([apart(0)], Site(tmp_path, read_only=True)) == [1] and path.read_bytes() == before
    site = Site(tmp_path)
    numbers([apart(1), apart(0)], site)
    site.sync(is_last=True)
    assert numbers([apart(0)], Site(tmp_path)) == [2]
    assert list_classes(tmp_path) == classes and list(site.taught) == ["heater"]


def test_two_runs_and_a_killed_one_never_share_a_name(tmp_path):
    one, other = Site(tmp_path), Site(tmp_path)
    given = numbers([apart(0)], one) + numbers([apart(1)], other)
    one.sync(is_last=True)
    given += numbers([apart(2)], Site(tmp_path))
    assert len(set(given)) == 3


def test_what_a_failing_disk_refused_is_saved_later(tmp_path, monkeypatch):
    site = Site(tmp_path)
    given = numbers(map(apart, range(300)), site)

    def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(sqlite3.OperationalError):
        patch.setattr(emitter_rows, "_write", fail)
        site.sync()
    given += numbers([apart(300)], site)
    site.sync(is_last=True)
    assert len(set(given)) == 301 and numbers(map(apart, range(301)), Site(tmp_path)) == given


def test_a_damaged_row_costs_only_its_emitter(tmp_path):
    site = Site(tmp_path)
    numbers(map(apart, range(3)), site)
    site.sync(is_last=True)
    with sqlite3.connect(tmp_path / FILE_NAME) as db:
        db.execute("UPDATE emitters SET profile = x'c1' WHERE number = 1")
        db.execute("UPDATE emitters SET vector = 7 WHERE number = 2")
        db.execute("UPDATE emitter_numbers SET next_number = 'x'")
    assert numbers(map(apart, range(3)), Site(tmp_path)) == [4, 2, 3]


def test_a_stream_of_strangers_leaves_the_regular_and_the_named(tmp_path, monkeypatch):
    monkeypatch.setattr(emitters, "MOST_EMITTERS", 40)
    site = Site(tmp_path)
    numbers([apart(0), apart(0), apart(1), apart(2)], site)
    site.sync()
    teach_emitter(tmp_path, "meter", "emitter-2")
    site.sync()
    site.begin_run({3})
    for number in range(3, 400):
        numbers([apart(number)], site)
        if number % 50 == 0:
            site.sync()
    site.sync(is_last=True)
    again = Site(tmp_path)
    assert len(again.emitters) == len(site.emitters) <= 40
    assert numbers(map(apart, (0, 1, 2, 399, 3)), again) == [1, 2, 3, 400, 401]
