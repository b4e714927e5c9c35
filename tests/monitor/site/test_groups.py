"""Recurring unknowns keep one name."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest

from monitor.core.errors import InputError
from monitor.schema.settings import Selector, Settings
from monitor.site import Site, list_groups
from monitor.site.database import FILE_NAME
from monitor.site.groups import MOST_EXAMPLES, MOST_GROUPS
from monitor.store.export import is_unknown, label_of
from tests.monitor.site.members import meet
from tests.monitor.site.scenes import RATE, START, crossing, doorbell, groups, labels, listen, parade, wobbling
from tests.signals import Air


def counts(folder):
    return {group.name: group.count for group in list_groups(folder)}


def test_two_kinds_in_one_band_get_a_group_and_an_alert_each(recognisers):
    emissions, alerts = listen(recognisers, parade([crossing, wobbling] * 3 + [doorbell]))
    assert labels(emissions) == ["unknown"] * 6 + ["fsk"]
    assert groups(emissions) == ["unknown-1", "unknown-2"] * 3 + [None]
    assert [(alert.kind, alert.emission) for alert in alerts] == [("unknown", 1), ("unknown", 2)]
    assert "unknown-2" in alerts[1].message


def test_a_group_that_wanders_does_not_alert_for_each_burst(recognisers):
    emissions, alerts = listen(recognisers, parade([crossing] * 6, (-80e3, 40e3, -40e3, 80e3, 5e3)))
    assert (groups(emissions), len(alerts)) == (["unknown-1"] * 6, 2)


def test_a_doubtful_signal_joins_a_group_that_it_resembles_and_begins_none(recognisers, tmp_path):
    listen(recognisers, parade([crossing]), Site(tmp_path))
    air, never_unknown = parade([crossing, wobbling, doorbell], seed=1), Settings(novelty_threshold=1)
    emissions, alerts = listen(recognisers, air, Site(tmp_path), never_unknown)
    assert "unknown" not in labels(emissions)
    assert (groups(emissions), alerts, counts(tmp_path)) == (["unknown-1", None, None], [], {"unknown-1": 2})


def test_a_member_with_a_known_label_keeps_it_and_is_not_excused_with_its_group(recognisers, tmp_path):
    listen(recognisers, parade([crossing]), Site(tmp_path))
    config = {"rules": (Selector(),), "allowed": (Selector(labels=("unknown-1",)),)}
    (unknown,), excused = listen(recognisers, parade([crossing], seed=1), Site(tmp_path), Settings(**config))
    never_unknown = Settings(novelty_threshold=1, **config)
    (known,), alerts = listen(recognisers, parade([crossing], seed=1), Site(tmp_path), never_unknown)
    assert (excused, [alert.kind for alert in alerts]) == ([], ["rule"])

    shown = {label_of(each): is_unknown(each) for each in (unknown, known)}
    assert shown == {"unknown-1": True, f"{known.waveform.label} (unknown-1)": False}


def test_names_counts_and_sightings_outlast_a_restart(recognisers, tmp_path):
    listen(recognisers, parade([crossing] * 2), Site(tmp_path))
    emissions, _ = listen(recognisers, parade([wobbling, wobbling, crossing], (60e3,), 26, seed=1), Site(tmp_path))
    assert groups(emissions) == ["unknown-2", "unknown-2", "unknown-1"]
    first, second = list_groups(tmp_path)
    assert (first.count, second.count, first.center_hz) == (3, 2, pytest.approx(433.98e6, abs=2e3))
    for seen, seconds in ((first.first_seen, 0.15), (first.last_seen, 0.65), (second.last_seen, 0.45)):
        assert abs(seen - START - timedelta(seconds=seconds)) < timedelta(seconds=0.01)


def test_a_long_emission_counts_once(recognisers, tmp_path):
    air = Air(2.6, RATE)
    air.add(crossing(air, air.count(2.3)), 0.2, 50e3, 20)
    emissions, alerts = listen(recognisers, air, Site(tmp_path))
    assert (groups(emissions), len(alerts), counts(tmp_path)) == (["unknown-1"], 1, {"unknown-1": 1})


def test_two_runs_never_give_one_name_to_two_kinds_and_come_to_agree(tmp_path):
    one, other = Site(tmp_path), Site(tmp_path)
    names = [meet(one, 1), meet(other, 2), meet(other, 3), meet(one, 3)]
    assert len(set(names)) == 4
    for site in (one, other, one):
        site.sync()
    for site in (one, other):
        assert [meet(site, kind) for kind in (1, 2, 3)] == [names[0], names[1], min(names[2:])]
        site.sync()
    assert sum(counts(tmp_path).values()) == 10


def test_a_flood_of_new_kinds_waits_for_numbers_rather_than_take_another_runs(tmp_path):
    one, other = Site(tmp_path), Site(tmp_path)
    names = [meet(one, kind) for kind in range(17)]
    assert (names, meet(other, 99)) == ([*range(1, 17), None], 17)
    one.sync()
    assert meet(one, 16) == 33


def test_a_killed_run_leaves_a_site_that_opens_and_its_names_are_not_reused(tmp_path, pytestconfig):
    script = (
        "import itertools, pathlib, sys\n"
        "from monitor.site import Site\n"
        "from tests.monitor.site.members import meet\n"
        "site = Site(pathlib.Path(sys.argv[1]))\n"
        "for kind in itertools.count():\n"
        "    print(meet(site, kind), flush=True)\n"
        "    site.sync()\n"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE, cwd=pytestconfig.rootpath
    ) as child:
        published = [int(child.stdout.readline()) for _ in range(20)]
        child.kill()
        published += map(int, child.stdout.read().split())
    assert {f"unknown-{number}" for number in published[:-1]} <= set(counts(tmp_path))
    assert meet(Site(tmp_path), 10**6) > max(published)


def test_groups_are_bounded_and_regulars_outlast_passers_by(tmp_path):
    site = Site(tmp_path)
    (regular,) = {meet(site, 0) for _ in range(2 * MOST_EXAMPLES)}
    for kind in range(1, 3 * MOST_GROUPS):
        meet(site, kind)
        assert len(site.groups) <= MOST_GROUPS
        if kind % 15 == 0:
            site.sync()
    site.sync()
    saved = list_groups(tmp_path)
    assert (len(saved), saved[0].name, saved[0].examples) == (MOST_GROUPS, f"unknown-{regular}", MOST_EXAMPLES)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        assert db.execute("SELECT count(*) FROM examples").fetchone() == (MOST_GROUPS + MOST_EXAMPLES - 1,)


def test_a_failing_disk_loses_nothing_and_saving_resumes(tmp_path):
    (tmp_path / "in-the-way").touch()
    folder = tmp_path / "in-the-way" / "data"
    site = Site(folder)
    assert [meet(site, kind) for kind in (1, 2, 1)] == [1, 2, 1]
    with pytest.raises(OSError):
        site.sync()
    (tmp_path / "in-the-way").unlink()
    site.sync()
    assert (counts(folder), meet(site, 3)) == ({"unknown-1": 2, "unknown-2": 1}, 3)


def test_a_write_that_fails_half_way_is_counted_once(tmp_path, monkeypatch):
    def fail(*arguments):
        raise sqlite3.OperationalError("database or disk is full")

    site = Site(tmp_path)
    meet(site, 1)
    site.lower_baseline("radio", np.ones(32, np.float32))
    with monkeypatch.context() as patch, pytest.raises(sqlite3.Error):
        patch.setattr("monitor.site.baselines.lower", fail)
        site.sync()
    assert (counts(tmp_path), meet(site, 1)) == ({}, 1)
    site.sync()
    assert counts(tmp_path) == {"unknown-1": 2}
    assert Site(tmp_path).baseline("radio") is not None


def test_a_number_taken_while_the_disk_failed_gives_way_to_another_runs(tmp_path):
    folder = tmp_path / "data"
    folder.touch()
    cut_off = Site(folder)
    assert meet(cut_off, 1) == 1
    folder.unlink()
    other = Site(folder)
    assert [meet(other, 2), meet(other, 2)] == [1, 1]
    other.sync()
    cut_off.sync()
    assert meet(cut_off, 2) == 1
    assert counts(folder) == {"unknown-1": 2, f"unknown-{meet(cut_off, 1)}": 1}


def test_a_newer_or_damaged_site_is_refused_and_left_alone(tmp_path):
    Site(tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="Upgrade"):
        Site(tmp_path)
    (tmp_path / FILE_NAME).write_bytes(b"rubbish" * 100)
    with pytest.raises(sqlite3.Error):
        Site(tmp_path).sync()
    with pytest.raises(InputError, match="damaged"):
        list_groups(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == b"rubbish" * 100
