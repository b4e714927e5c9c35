"""An alert's own band and label, where its emission is not at hand."""

import csv
import io
import json

import pytest

from monitor.client.alerts import Alerts
from monitor.client.entry import Entry
from monitor.schema.messages import Jamming, OpenAlert
from tests.monitor.service.samples import alert, emission
from tests.monitor.store.sensors import fill, row

SPAN = (99.5e6, 100.5e6)
BAND = {"center_hz": 100.2e6, "offset_hz": 200e3, "bandwidth_hz": 20e3}


@pytest.fixture
def folder(tmp_path):
    """The last alert is as 0.2.1 stored it."""
    old = row(alert(4, emission=9), about=emission(9, "ook", offset_hz=-300e3))
    rows = [
        row(alert(1, "floor-rise", **BAND, label="noise"), about=SPAN),
        row(alert(2, emission=7, **BAND, power_dbfs=-31.0, label="=Heater"), about=SPAN),
        row(alert(3, emission=8, **BAND, label="hopping"), about=emission(8, "fsk", offset_hz=-300e3)),
        old._replace(body=old.body[: old.body.index(',"center_hz"')] + "}"),
    ]
    fill(tmp_path, rows)
    return tmp_path


@pytest.mark.parametrize(
    ("option", "ids"),
    [
        ("--band=100.2M", [1, 2, 3]),
        ("--band=99.7M", [4]),
        ("--label=noise", [1]),
        ("--label==heater", [2]),
        ("--label=hopping", [3]),
        ("--label=fsk", [3]),
        ("--label=ook", [4]),
    ],
)
def test_filters(bandwatch, folder, option, ids):
    printed = bandwatch("history", "--data-dir", folder, "--json", "--kind", "alert", option)[1]
    assert [json.loads(line)["id"] for line in printed.splitlines()] == ids


def test_the_table_the_csv_and_the_report_show_them(bandwatch, folder):
    lines = [" ".join(line.split()[2:]) for line in bandwatch("history", "--data-dir", folder)[1].splitlines()]
    assert lines[2] == "aaaa1111:7 =Heater 100.2000 MHz 20 kHz -31.0 ALERT jamming: Look."
    assert lines[4] == "aaaa1111:9 ALERT jamming: Look."
    rows = list(csv.DictReader(io.StringIO(bandwatch("history", "--data-dir", folder, "--csv")[1])))
    assert [(each["label"], each["center_hz"]) for each in rows[1::2]] == [("'=Heater", "100200000.0"), ("", "")]
    page = bandwatch("report", "--data-dir", folder)[1]
    assert "About: =Heater, 100.2000 MHz, 20 kHz wide, -31.0 dBFS." in page and page.count("About:") == 3


def test_a_client_knows_where_an_alert_is():
    alerts = Alerts()
    alerts.update(alert(1, **BAND))
    alerts.reconcile([OpenAlert(2, "rule", 1.0, 5, "", None, -5e3, 2e3), OpenAlert(3, "source", 1.0, None, "")])
    assert [each.band_hz for each in alerts.records.values()] == [(100.19e6, 100.21e6), (-6e3, -4e3), None]


def test_a_jammer_of_no_known_shape_is_shown_by_its_waveform():
    shapeless = emission(1, "ofdm", jamming=Jamming("unknown", 0.5, 1.0, 0.3, "pulse"))
    assert [Entry(each, True, "jamming").label for each in (emission(), shapeless)] == [
        "! jamming: pulse",
        "! jamming: ofdm",
    ]
