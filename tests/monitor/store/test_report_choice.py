"""A report about chosen emitters, with its particulars."""

import msgspec
import numpy as np
import pytest

from monitor.classify.report import Evidence
from monitor.core.stream import FrontEnd
from monitor.report.chart import charts
from monitor.report.digest import Digest
from monitor.report.period import digest_period
from monitor.store import Query, portraits, records
from monitor.store.portraits import Portraitist
from tests import signals
from tests.monitor.service.samples import alert, emission
from tests.monitor.store.sensors import DATED, Sensor, fill, row
from tests.monitor.store.test_report import Page, period

CUTOUT = Evidence(signals.sweep(4096, 1, 0.5, 200).astype(np.complex64), None, 20, 4e4, 50e3, 0.0, {}, {})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A calibrated DMR link at 100.05 MHz and a station at 99.8 MHz, each with an alert, and an overload."""
    link = {"emitter": "emitter-1", "protocol": "dmr", "parameters": {"symbol_rate_hz": 4800.0}, "power_dbm": -61.5}
    heard = [emission(n, state="end", start_s=100.0 * n, stop_s=100.0 * n + 2, **link) for n in range(1, 6)]
    heard.append(emission(9, "fm", state="end", offset_hz=-200e3, stop_s=600.0, emitter="emitter-2"))
    portrait = Portraitist(lambda _: CUTOUT).draw(heard[0], FrontEnd(gain=29.7, dbm_offset_db=-41.5))
    rows = [records.of_occupancy(DATED, period(0.0, 600, 0.5)), records.of_portrait(DATED, portrait), *map(row, heard)]
    # The link's emitter and protocol were not yet known at its alert.
    rows.append(row(alert(1, "rule", emission=3, stream_s=300.25, message="The link."), about=emission(3)))
    rows.append(row(alert(2, "rule", emission=9, stream_s=400.0, message="The station."), about=heard[-1]))
    rows.append(row(alert(3, "overload", stream_s=500.0, message="Clipped."), about=(99.5e6, 100.5e6)))
    fill(path := tmp_path_factory.mktemp("history"), rows)
    return path


@pytest.mark.parametrize(
    "choice",
    [{"band_hz": (100e6, 100.1e6)}, {"labels": ("FSK",)}, {"protocols": ("dmr",)}, {"emitters": ("emitter-1",)}],
)
def test_each_way_of_choosing_gives_the_emitter_its_portrait_its_alert_and_the_receivers(folder, choice):
    digest = digest_period(folder, Query(since_s=DATED.epoch_s + 150, **choice))
    (section,) = digest.sections.values()
    assert [(each.id, each.count) for each in digest.profiled(section)] == [("emitter-1", 4)]
    assert list(section.portraits) == ["emitter-1"] and digest.observed_s == pytest.approx(450)
    assert [each.alert.message for each in digest.incidents.values()] == ["The link.", "Clipped."]


def test_the_page_has_the_particulars_the_measurements_and_local_times(bandwatch, folder):
    given = {"operator": "<b>Ops</b>", "place": "Roof & mast", "antenna": "Discone", "notes": "-3 dB\n{{ cable }}"}
    options = [f"--{name}={words}" for name, words in given.items()]
    chosen = ("--emitter", "1", "--time-zone", "asia/kolkata", "--until", "2026-01-01 05:36")
    page = Page(bandwatch("report", "--data-dir", folder, *chosen, *options)[1])
    for words in (
        *(" ".join(each.split()) for each in given.values()),
        "-61.5 dBm typical",
        "4.8 kBd",
        "heard 3 times",
        "gain 29.7 dB, dBm offset -41.5 dB",
        "First heard2026-01-01 05:31:40 IST",
        "rule at 2026-01-01 05:35:00.250 IST",
    ):
        assert words in page.text
    assert "emitter-2" not in page.text
    assert [each.format for each in page.pictures()] == ["JPEG", "PNG", "PNG"]


@pytest.mark.parametrize(("zone", "shown"), [("+02:00", "02:01:40 UTC+02:00"), ("utc-5", "19:01:40 UTC-05:00")])
def test_a_time_zone_may_be_an_offset(bandwatch, tmp_path, zone, shown):
    fill(tmp_path, [row(alert(stream_s=100.0)), row(emission(state="end", start_s=100.0, stop_s=101.0))])
    assert shown in bandwatch("report", "--data-dir", tmp_path, "--time-zone", zone)[1]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--time-zone=Mars/Olympus", "not a time zone"),
        ("--time-zone=../x", "not a time zone"),
        ("--band=433", "no unit"),
    ],
)
def test_a_mistake_is_named(bandwatch, folder, option, words):
    status, _, said = bandwatch("report", "--data-dir", folder, option)
    assert status == 2 and words in said


def test_a_sensor_and_a_recording_both_give_a_chosen_emitter_its_picture(bandwatch, recognisers, scene, tmp_path):
    with Sensor(recognisers, scene, tmp_path, loop=False, speed=100) as sensor:
        sensor.play_out()
    (section,) = digest_period(tmp_path, Query(labels=("carrier",))).sections.values()
    ((_, portrait),) = section.portraits.values()
    loudest_hz = (
        portrait.picture.low_hz + (portrait.picture.codes.mean(axis=0).argmax() + 0.5) * portrait.picture.bin_hz
    )
    assert loudest_hz == pytest.approx(1575.44e6, abs=portrait.picture.bin_hz) and portrait.front_end.gain == 30

    text = Page(bandwatch("report", scene, "--band", "1575.43M:1575.45M", "--dbm-offset", "-50")[1]).text
    assert "-70.0 dBm typical" in text and "Emission 1, which began at 0." in text and "1 jamming alert" in text
    text = Page(bandwatch("report", scene, "--band", "1G:1.1G")[1]).text
    assert "0 emissions" in text and "0 alerts" in text


def test_portraits_are_few():
    portraitist = Portraitist(lambda _: CUTOUT)

    def is_drawn(at_s, emitter="emitter-1", snr_db=20.0):
        message = emission(state="end", stream_s=at_s, emitter=emitter, snr_db=snr_db)
        return portraitist.draw(message, FrontEnd()) is not None

    story = [is_drawn(0), is_drawn(60), is_drawn(61, snr_db=27), is_drawn(3000), is_drawn(62 + portraits.RENEW_S)]
    assert story == [True, False, True, False, True]
    assert sum(is_drawn(4000 + n / 10, f"emitter-{n + 2}") for n in range(1000)) == 200 + 3


def test_the_hops_of_a_scan_make_one_chart_in_which_a_narrow_station_shows():
    digest = Digest(Query())
    for turn, hop in np.ndindex(20, 40):
        busy = np.zeros(records.CHANNELS, "<u2")
        busy[128] = 65535 * (hop == 30)
        span = {"low_hz": 400e6 + 2e6 * hop, "high_hz": 402.1e6 + 2e6 * hop, "busy": busy.tobytes()}
        digest.add_occupancy(DATED, msgspec.structs.replace(period(4.0 * turn + 0.1 * hop, 0.1, 0), **span))
    digest.add_occupancy(DATED, period(100.0, 1, 0))
    grids = next(iter(digest.sections.values())).grids.values()
    scan, apart = charts(grids, None)
    assert (len(scan.grids), scan.low_hz, scan.high_hz, len(apart.grids)) == (40, 400e6, 480.1e6, 1)
    parked = {"low_hz": 460.5e6, "high_hz": 462.5e6}
    digest.add_occupancy(DATED, msgspec.structs.replace(period(200.0, 600, 1.0), **parked))
    assert charts(grids, None)[0].mean_occupancy == pytest.approx(2 / 80, abs=0.002), "parking gives no weight"
    for chart in (scan, *charts(scan.grids, (461e6, 461.2e6))):
        overall = chart.raster().overall[0]
        rows_hz = np.linspace(chart.low_hz, chart.high_hz, len(overall), endpoint=False)
        assert overall.max() == pytest.approx(1) and not np.isnan(overall).any()
        assert rows_hz[overall > 0] == pytest.approx(461.054e6, abs=max(np.diff(rows_hz)[0], 8e3))
