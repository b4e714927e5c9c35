"""Levels in dBm hold at one gain."""

import numpy as np
import pytest

from monitor.client.lines import Narrator
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.units import round_to_width
from monitor.feed import SourceOptions, open_feed
from monitor.offline import analyze_stream, ended
from monitor.offline.table import Table
from monitor.schema.messages import Alert, Status
from monitor.schema.settings import Selector, Settings
from tests import signals
from tests.monitor.service.samples import emission as heard
from tests.monitor.sources.servers import RtlTcpServer
from tests.monitor.sources.signals import RATE_HZ, marked, read_until
from tests.monitor.store.sensors import fill, row


@pytest.mark.parametrize(("offset_db", "words"), [(-36.5, "-56 dBm"), (None, "-20 dBFS")])
def test_a_known_power_reads_in_dbm_everywhere(recognisers, tmp_path, offset_db, words):
    air = signals.Air(0.8, 125e3)
    air.add(signals.psk(air.rng, air.count(0.5), air.rate, 12.5e3), 0.2, 25_123, power_dbfs=-19.7)
    air.samples.astype(np.complex64).tofile(path := tmp_path / "a.cf32")
    settings = Settings(rules=(Selector(name="Any", min_snr_db=3),))
    with open_feed(path, SourceOptions(sample_rate_hz=air.rate, center_hz=410e6, dbm_offset_db=offset_db)) as feed:
        found = list(analyze_stream(feed, feed.info, recognisers, settings))
    (emission,), (alert,) = ended(found), [each for each in found if isinstance(each, Alert)]
    assert emission.power_dbm == (offset_db and pytest.approx(-56.2, abs=0.3))
    assert alert.power_dbm == (offset_db and pytest.approx(-56.2, abs=0.3))
    assert alert.message.endswith(f" at 410.025 MHz, 15 kHz wide. Its power is {words}.")
    assert {each.dbm_offset_db for each in found if isinstance(each, Status)} == {offset_db}
    unit = words.split()[1]
    assert unit in Table().lines(emission)[0] and unit in Narrator().line(emission)


def test_the_history_heads_each_stretch_of_rows_with_its_unit(bandwatch, tmp_path):
    fill(tmp_path, [row(heard(n, state="end", power_dbm=each)) for n, each in enumerate((-60.0, -61.0, None))])
    lines = bandwatch("history", "--data-dir", tmp_path)[1].splitlines()
    assert [line.removesuffix(" dB").split()[-2] for line in lines] == ["dBm", "-60.0", "-61.0", "dBFS", "-20.0"]


def test_the_offset_holds_only_at_the_gain_with_which_the_radio_was_opened():
    options = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=100e6, gain=29.7, settle_s=0, dbm_offset_db=-40)
    with RtlTcpServer() as server, open_feed(server.source, options) as feed:
        offsets_db = [feed.info.dbm_offset_db]
        for changes in ({"center_hz": 101e6}, {"gain": 40.2}, {"gain": "auto"}, {"gain": 29.7}):
            feed.tune(SourceOptions(**changes))
            offsets_db.append(read_until(feed, marked("retuned"))[-1].front_end.dbm_offset_db)
    assert offsets_db == [-40, -40, None, None, -40]


@pytest.mark.parametrize("more", [{"gain": "auto", "dbm_offset_db": -40}, {"dbm_offset_db": float("nan")}])
def test_an_offset_that_cannot_hold_is_refused(more):
    with pytest.raises(InputError, match="--dbm-offset"):
        open_feed("demo", SourceOptions(**more))


@pytest.mark.parametrize(
    ("given", "expected_db"),
    [
        ({}, -40),
        ({"gain": 30}, -40),
        ({"gain": 20}, None),
        ({"antenna": "RX2"}, None),
        ({"gain": 20, "dbm_offset_db": -30}, -30),
    ],
)
def test_the_offset_of_a_configuration_belongs_to_its_gain(tmp_path, caplog, given, expected_db):
    (path := tmp_path / "sensor.toml").write_text('[source]\ngain = 30\ndbm_offset = "-40 dB"')
    assert load_config(path).source_with("soapy", SourceOptions(**given))[1].dbm_offset_db == expected_db
    assert ("another gain" in caplog.text) == (expected_db is None)


@pytest.mark.parametrize(("width_hz", "expected_hz"), [(0, 433_912_346), (300, 433_912_350), (298e3, 433_910_000)])
def test_a_frequency_is_stated_no_finer_than_its_band_allows(width_hz, expected_hz):
    assert round_to_width(433_912_345.6, width_hz) == expected_hz
