"""The configuration file, and what it does to the engine."""

import re

import msgspec
import numpy as np
import pytest

from monitor.config import Config, load_config
from monitor.core.errors import InputError
from monitor.schema.settings import GNSS_BANDS_HZ, Selector, Settings
from monitor.sources import SourceOptions
from tests.monitor.site.scenes import RATE, crossing, doorbell, labels, listen, parade
from tests.signals import Air


@pytest.fixture
def load(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "sensor.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "sensor.toml")

    return read


@pytest.fixture
def sample(pytestconfig):
    return re.search(r"```toml\n(.*?)```", (pytestconfig.rootpath / "docs/configuration.md").read_text(), re.S)[1]


def test_the_manuals_sample_means_what_it_says(load, sample, tmp_path):
    config = load(sample)
    assert (config.source, config.data_dir) == ("soapy:driver=rtlsdr", tmp_path / "data")
    assert config.options == SourceOptions(sample_rate_hz=2.4e6, center_hz=433.92e6, gain=30)
    assert (config.storage.history_mb, config.storage.clips_mb) == (500, 4000)
    settings = config.settings
    assert settings.protected_bands_hz == ((434.6e6, 434.7e6), *GNSS_BANDS_HZ)
    assert settings.ignored == (Selector(name="ignore[1]", band_hz=(433.495e6, 433.505e6), max_power_dbfs=-50),)
    assert (settings.rules[0].band_hz, settings.rules[0].min_duration_s) == ((433.05e6, 434.79e6), 10)
    assert msgspec.json.decode(msgspec.json.encode(settings), type=Settings) == settings
    assert load(sample.replace("\n", "\r\n"), "utf-8-sig") == config
    assert load(sample.replace(" ", "\u00a0")) == config
    assert load("sensor = '\U0001f469\u200d\U0001f527'").settings.sensor == "\U0001f469\u200d\U0001f527"
    assert load("") == load_config(None) == Config()


@pytest.mark.parametrize(
    "band",
    [
        '"433.05 to 434.79 MHz"',
        '"433.05-434.79MHz"',
        '"433.05 MHz \u2013 434.79\u00a0mhz"',
        '"433.05M:434.79M"',
        '"433050 kHz..0.43479 GHz"',
        '"4.3305e8 - 4.3479e+8"',
        '["433.05 MHz", 434_790_000]',
    ],
)
def test_a_band_as_people_type_it(load, band):
    assert load(f"protect_gnss = false\n[protect]\nband = {band}").settings.protected_bands_hz == (
        (433.05e6, 434.79e6),
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[source]\ncentre = '433M'", "source.centre: There is no such key. Did you mean center?"),
        ("[source]\ncenter = 433.92", 'source.center: 433.92 has no unit. Write "433.92 MHz"'),
        ("[source]\ncenter = 433.92 MHz", "line 2, column 17), in 'center = 433.92 MHz'"),
        ("[source]\ncenter = '433,92 MHz'", "source.center: '433,92 MHz' is not a frequency"),
        ("[source]\nrate = '20 GHz'", "source.rate: It is 20 GHz"),
        ("[source]\ngain = 'loud'", "source.gain: gain 'loud' is not a gain"),
        ("[source]\ngain = nan", "source.gain"),
        ("[source]\nformat = 'mp3'", "source.format"),
        ("[storage]\nclips_mb = -1", "storage.clips_mb: It is -1"),
        ("[storage]\nsensor = 'roof'", "storage.sensor: This key belongs at the top"),
        ("[[rules]]", "rules: There is no such key. Did you mean rule?"),
        ("[[rule]]\nlabel = 'fsk'\n[[rule]]\nband = '435-433M'", "rule[2].band: It runs from 435 MHz to 433 MHz"),
        ("[[rule]]\nband = [433, 435]", "rule[1].band: 433 has no unit"),
        ("[[rule]]\nlabel = []", "rule[1].label"),
        ("[[rule]]\nmin_duration_s = '2 s'\nmax_duration_s = '500 ms'", "rule[1].min_duration_s: It is above"),
        ("[[rule]]\nmin_power_dbfs = '-40 dBm'", "rule[1].min_power_dbfs"),
        ("[[allow]]\nname = 'all'", "allow[1]: It would match every signal"),
        ("[[allow]]\nfrequency = '433M'", "allow[1].width: It is missing"),
        ("[[ignore]]\nmax_power_dbfs = -50", "ignore[1].frequency: It is missing"),
        ("[[protect]]\nname = 'x'", "protect[1].band: It is missing"),
        ("rule = [1]", "rule: It is [1]"),
        ("baseline = 'yes'", "baseline: It is 'yes'. Give true or false"),
        ("metrics_port = true", "metrics_port: It is true"),
        ("publish = '5580'", "publish: It is '5580'"),
        ('data_dir = "C:\\temp"', "data_dir: It is 'C:\\temp'"),
        ("version = 2\nfuture = 1", "version: It is 2, and this bandwatch reads 1. Upgrade"),
    ],
)
def test_a_mistake_names_its_key(load, text, said):
    with pytest.raises(InputError, match=re.escape(said)):
        load(text)


def test_options_override_the_file_whose_own_apply_only_to_its_source(load, sample):
    config, given = load(sample), SourceOptions(gain=10)
    assert config.source_with(None, given) == (config.source, config.options.merged(given))
    assert config.source_with("clip.sigmf-meta", given) == ("clip.sigmf-meta", given)
    assert load("[source]\nrate = '1M'").source_with("x.cu8", given)[1].sample_rate_hz == 1e6
    changed = config.settings_with("van", None)
    assert (changed.sensor, changed.rules) == ("van", config.settings.rules)


@pytest.fixture
def heard(load, recognisers):
    """An unknown burst at 433.87 MHz, a weak FSK one at 433.98 MHz, and a spur at 434.02 MHz throughout."""
    air = Air(0.7, RATE)
    air.add(crossing(air, air.count(0.1)), 0.15, -50e3, power_dbfs=-25)
    air.add(doorbell(air, air.count(0.3)), 0.33, 60e3, power_dbfs=-32)
    air.add(np.ones(air.count(0.7)), 0, 100e3, power_dbfs=-48)

    def hear(text):
        emissions, alerts = listen(recognisers, air, settings=load(text).settings)
        label_of = {emission.id: emission.waveform.label for emission in emissions}
        return sorted(labels(emissions)), [(alert.kind, label_of[alert.emission]) for alert in alerts]

    return hear


@pytest.mark.parametrize(
    ("spur", "is_published"),
    [
        ("frequency = '434.02 MHz'", False),
        ("offset = '100 kHz'\nwidth = '3 kHz'", False),
        ("frequency = '434.02 MHz'\nmax_power_dbfs = -55", True),
        ("frequency = '433.87 MHz'", True),
    ],
)
def test_a_spur_is_not_published_but_what_covers_it_is(heard, spur, is_published):
    assert heard(f"[[ignore]]\n{spur}")[0] == ["carrier"] * is_published + ["fsk", "unknown"]


@pytest.mark.parametrize(
    ("rule", "broken_by"),
    [
        ("band = '433.95 to 434 MHz'", ["fsk"]),
        ("label = ['FSK', 'unknown-1']", ["unknown", "fsk"]),
        ("label = 'unknown'", ["unknown"]),
        ("min_power_dbfs = -28", ["unknown"]),
        ("min_duration_s = '500 ms'", ["carrier"]),
        ("max_duration_s = 0.28", ["unknown"]),
        ("label = 'fsk'\nmin_snr_db = 30", []),
    ],
)
def test_rules_alert_by_band_label_level_and_duration(heard, rule, broken_by):
    assert [label for kind, label in heard(f"[[rule]]\n{rule}")[1] if kind == "rule"] == broken_by


def test_an_allowed_signal_is_published_and_raises_nothing(heard):
    rule = "[[rule]]\nmin_power_dbfs = -40\n[[allow]]\n"
    assert heard(f"{rule}band = '433.84 to 433.9 MHz'") == (["carrier", "fsk", "unknown"], [("rule", "fsk")])
    assert ("unknown", "unknown") in heard(f"{rule}band = '433.865 to 433.875 MHz'")[1]


def test_a_repeating_signal_breaks_a_rule_once(load, recognisers):
    settings = load("[[rule]]\nname = '<b>x</b>'\nlabel = 'fsk'").settings
    _, (alert,) = listen(recognisers, parade([doorbell] * 3), settings=settings)
    assert alert.message.startswith("<b>x</b>: a signal labelled fsk at 433.8")


def test_what_cannot_match_is_warned_of(load, recognisers, caplog):
    settings = load("[[rule]]\nlabel = 'fks'\n[[allow]]\nband = '1-2M'").settings
    listen(recognisers, parade([]), settings=settings, center_hz=None)
    assert "rule[1]: Its label 'fks'" in caplog.text and "allow[1]: Its band cannot apply" in caplog.text
