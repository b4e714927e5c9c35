import numpy as np
import pytest

from monitor.capture.plan import Plan, View
from monitor.cli.source_options import source_options
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from monitor.schema.options import RadioState
from monitor.schema.scan import parse_ranges

RTL_SDR = RadioState(sample_rate_hz=2.4e6, usable_hz=1.92e6, center_ranges_hz=((24e6, 1766e6),))
HACKRF = RadioState(sample_rate_hz=20e6, usable_hz=15e6, center_ranges_hz=((1e6, 6e9),))


def random_ranges(rng, radio):
    low_hz, high_hz = radio.center_ranges_hz[0]
    width_hz = radio.sample_rate_hz * 20
    first_hz = rng.choice([low_hz, high_hz - width_hz, rng.uniform(low_hz, high_hz - width_hz)])
    edges_hz = np.sort(np.clip(rng.uniform(-0.1, 1.1, 2 * rng.integers(1, 6)), 0, 1)) * width_hz + first_hz
    return tuple((low, high) for low, high in edges_hz.reshape(-1, 2) if low < high) or ((low_hz, low_hz + 1),)


@pytest.mark.parametrize("radio", [RTL_SDR, HACKRF, RadioState(sample_rate_hz=250e3, center_ranges_hz=((0, 30e6),))])
def test_each_pass_covers_the_ranges_and_the_next_covers_its_dc(radio):
    rng = np.random.default_rng(0)
    for _ in range(200):
        plan = Plan.of(random_ranges(rng, radio), radio)
        assert 0.75 * radio.sample_rate_hz <= plan.hop_hz <= (radio.usable_hz or 0.8 * radio.sample_rate_hz)
        probes_hz = np.concatenate([np.linspace(*band_hz, 200) for band_hz in plan.ranges_hz])
        is_heard = np.zeros(len(probes_hz), bool)
        for number in (1, 2):
            centers_hz = np.array([plan.center_hz(place) for place in plan.places_of_pass(number)])
            assert radio.center_ranges_hz[0][0] <= centers_hz.min() and centers_hz.max() <= radio.center_ranges_hz[0][1]
            offsets_hz = abs(probes_hz[:, None] - centers_hz)
            assert (offsets_hz.min(axis=1) <= plan.hop_hz / 2 + 1e-3).all()
            is_heard |= ((offsets_hz <= plan.hop_hz / 2 + 1e-3) & (offsets_hz > plan.dc_hz)).any(axis=1)
        assert is_heard.all()


def test_a_signal_up_to_a_fifth_of_a_hop_wide_has_a_place_that_shows_it_clear_of_edges_and_dc():
    plan, rng = Plan.of(((400e6, 470e6),), RTL_SDR), np.random.default_rng(0)
    for middle_hz, width_hz in zip(rng.uniform(400e6, 470e6, 500), rng.uniform(0, plan.hop_hz / 5, 500), strict=True):
        band_hz = middle_hz - width_hz / 2, middle_hz + width_hz / 2
        assert plan.view(plan.best_place(band_hz), band_hz) is View.CLEAR


def test_ranges_are_read_as_people_type_them(tmp_path):
    wanted = ((144e6, 146e6), (430e6, 440e6), (446_087_500.0, 446_112_500.0))
    assert parse_ranges("430M:436M, 144 to 146 MHz,435e6:440e6, 446.1M,") == wanted
    assert source_options(scan=["430M:440M,446.1M", "144M:146M"]).scan_hz == wanted
    (path := tmp_path / "sensor.toml").write_text(
        '[scan]\nranges = ["144 to 146 MHz", ["430M", "440M"], 446100000]\ndwell_s = "20 ms"\ncsv = "sweeps.csv"'
    )
    config = load_config(path)
    assert (config.options.scan_hz, config.options.dwell_s, config.csv) == (wanted, 0.02, tmp_path / "sweeps.csv")
    assert config.source_with("demo", SourceOptions(center_hz=1e8))[1].scan_hz is None
    assert not config.source_with(__file__, SourceOptions())[1].given()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scan": ["470M:400M"]}, "lower edge first"),
        ({"scan": ["400:470"]}, "has no unit"),
        ({"scan": [","]}, "Give 1 to"),
        ({"scan": ["400M:470M"], "center": "433M"}, "one of the two"),
        ({"scan": ["400M:470M"], "dwell": 0}, "--dwell"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(InputError, match=words):
        source_options(**options)


def test_too_many_hops_are_refused():
    with pytest.raises(InputError, match="Raise --rate"):
        Plan.of(((1e6, 6e9),), RadioState(sample_rate_hz=250e3))


@pytest.mark.parametrize("source", ["-", "zmq://127.0.0.1:9", "recording.cu8"])
def test_a_source_that_cannot_retune_is_refused(source):
    with pytest.raises(InputError, match="cannot be retuned"):
        open_feed(source, SourceOptions(scan_hz=((400e6, 470e6),), sample_rate_hz=2e6))
