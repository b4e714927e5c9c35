import base64
import io
from dataclasses import replace
from html.parser import HTMLParser

import msgspec
import numpy as np
import pytest
from PIL import Image

from monitor.core.stream import Tuning
from monitor.detect.spectra import Resolution, Spectra, power_rows
from monitor.report import grid
from monitor.report.digest import MOST_ALERTS
from monitor.report.period import digest_period
from monitor.store import Query, records
from monitor.store.occupancy import CHANNELS, Meter, outage
from tests.monitor.service.samples import alert, emission
from tests.monitor.store.sensors import DATED, NAMES, Sensor, fill, row
from tests.signals import gaussian


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.addresses = "", set(), []
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href") and value[0] != "#"]

    def handle_data(self, data):
        self.text += data

    def pictures(self):
        assert all(address.startswith("data:image/") for address in self.addresses) and "script" not in self.tags
        return [Image.open(io.BytesIO(base64.b64decode(each.partition(",")[2]))) for each in self.addresses]


def period(start_s, length_s, busy, observed_s=None):
    return records.Occupancy(
        start_s=start_s,
        stop_s=start_s + length_s,
        observed_s=observed_s or length_s,
        low_hz=99.5e6,
        high_hz=100.5e6,
        tuned=True,
        busy=np.full(CHANNELS, round(busy * 65535), "<u2").tobytes(),
        level=bytes([100]) * CHANNELS,
    )


@pytest.mark.parametrize("rate_hz", [48e3, 2e6])
def test_occupancy_is_the_duty_of_a_signal_and_nothing_for_noise(rate_hz):
    resolution, periods = Resolution.choose(rate_hz), []
    samples = 0.01 * gaussian(np.random.default_rng(0), resolution.samples_for(640))
    on = round(0.3 * len(samples))
    samples[:on] += 0.03 * np.exp(2j * np.pi * (64.5 / CHANNELS) * np.arange(on))
    meter, floor = Meter(periods.append, 1e9), np.full(resolution.bins, 1e-4 / resolution.bins, np.float32)
    for step, power in enumerate(np.split(power_rows(samples.astype(np.complex64), resolution), 10)):
        # Half of the time is lost in gaps.
        meter.add(Spectra(power, 128 * step * resolution.row_s, resolution.row_s, Tuning(rate_hz, 100e6), True, floor))
    meter.flush()
    (found,) = periods
    busy = np.frombuffer(found.busy, "<u2") / 65535
    assert found.observed_s == pytest.approx(640 * resolution.row_s)
    # The signal's edge can fall in one slot more: 1 in 160.
    assert busy[192] == pytest.approx(0.3, abs=0.01)
    assert np.delete(busy, range(189, 196)).mean() < 1e-4
    assert np.median(np.frombuffer(found.level, np.uint8)) - 200 == pytest.approx(-40 - 10 * np.log10(rate_hz), abs=0.6)


def test_only_observed_time_counts_however_long_the_period():
    periods = [period(0.0, 10, 1.0), period(10.0, 10, 0.0, observed_s=5), period(30 * 86400.0, 10, 0.5)]
    month = grid.Grid(periods[0])
    for each in periods:
        month.add(each, DATED.epoch_s)
    cells = month.cells()
    assert month.observed_s == pytest.approx(25) and cells.overall(cells.busy) == pytest.approx(15 / 25, abs=1e-4)
    assert len(cells.busy) <= grid.COLUMNS + 1 and np.isnan(cells.busy[1:-1]).all()


def test_a_period_has_what_overlaps_it(tmp_path):
    rows = [records.of_occupancy(DATED, period(10.0 * number, 10, number % 2)) for number in range(30)]
    for number, raised_s, cleared_s in (
        (1, 5.0, 50.0),
        (2, 60.0, 290.0),
        (3, 70.0, None),
        (4, 150.0, 160.0),
        (5, 250.0, None),
    ):
        rows.append(row(alert(number, stream_s=raised_s)))
        rows += [row(alert(number, stream_s=cleared_s, state="cleared"))] if cleared_s else []
    rows += [row(emission(number, state="end", start_s=40.0 * number, stop_s=40.0 * number + 2)) for number in range(7)]
    rows.append(row(emission(9, "fm", offset_hz=-200e3, stop_s=290.0)))
    fill(tmp_path, rows)
    digest = digest_period(tmp_path, Query(since_s=DATED.epoch_s + 105, until_s=DATED.epoch_s + 205))
    assert digest.observed_s == pytest.approx(100)
    assert {key[1]: each.cleared and each.cleared.stream_s for key, each in digest.incidents.items()} == {
        2: 290.0,
        3: None,
        4: 160.0,
    }
    (section,) = digest.sections.values()
    found = [(each.label, each.count, each.on_air_s) for each in section.emitters.foremost(10)]
    assert found == [("fm", 1, 100.0), ("fsk", 3, 6.0)]


def test_an_outage_counts_as_unobserved(bandwatch, tmp_path):
    away = outage(Tuning(1e6, 100e6), 10.0, DATED.epoch_s + 10, DATED.epoch_s + 40)
    seen = msgspec.structs.replace(period(0.0, 10, 0.5), low_hz=away.low_hz, high_hz=away.high_hz)
    fill(tmp_path, [records.of_occupancy(DATED, each) for each in (seen, away)])
    text = Page(bandwatch("report", "--data-dir", tmp_path)[1]).text
    assert "Observed for 10.0 s, 25.0% of the time" in text and "50.0% of the span" in text and "damaged" not in text


def test_other_alerts_do_not_push_jamming_off_the_page(tmp_path):
    fill(tmp_path, [row(alert(0)), *(row(alert(number, "unknown")) for number in range(1, MOST_ALERTS + 2))])
    assert [key[1] for key in digest_period(tmp_path, Query()).incidents] == [0, *range(3, MOST_ALERTS + 2)]


def test_the_page_of_an_undated_run_and_of_its_recording_agree(bandwatch, recognisers, scene, tmp_path):
    with Sensor(recognisers, scene, tmp_path, loop=False, speed=100) as sensor:
        sensor.play_out()
    assert bandwatch("report", "--data-dir", tmp_path, "--since", "1h", "--out", tmp_path / "a.html")[0] == 0
    for page in (Page((tmp_path / "a.html").read_text()), Page(bandwatch("report", scene)[1])):
        for words in ("1.6 s observed", "1 emission", "1 jamming alert", "1575.4400 MHz", "has no date"):
            assert words in page.text
        assert [picture.format for picture in page.pictures()] == ["PNG", "JPEG"]
    assert "already exists" in bandwatch("report", "--data-dir", tmp_path, "--out", tmp_path / "a.html")[2]
    assert "Nothing was observed" in bandwatch("report", "--data-dir", tmp_path, "--until", "2020-01-01")[1]


def test_names_stay_text(bandwatch, tmp_path):
    names = (*NAMES, "<i>y</i>", "$x^$", "{{ 1 }}")
    run = replace(DATED, sensor="<u>roof</u>", source="<script>z</script>")
    rows = [records.of_occupancy(run, period(0.0, 600, 0.5))]
    for number, name in enumerate(names):
        rows += [row(emission(number, name, state="end"), run), row(alert(number, emission=number, message=name), run)]
    fill(tmp_path, rows)
    page = Page(bandwatch("report", "--data-dir", tmp_path)[1])
    assert all(page.text.count(name) == 3 for name in names) and run.source in page.text
    assert not page.tags & {"i", "u"} and len(page.pictures()) == 1
