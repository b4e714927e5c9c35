"""The one rule for a frequency that has no unit."""

import pytest

from monitor.core.errors import InputError
from monitor.core.units import FREQUENCY, RATE, WIDTH, typed_hz
from monitor.store.filters import make_query, parse_band


@pytest.mark.parametrize(
    ("text", "quantity", "elsewhere_hz", "in_window_hz"),
    [
        ("458", FREQUENCY, None, 458e6),
        (" 1575.42 ", FREQUENCY, None, 1_575_420_000),
        ("1.57542e3", FREQUENCY, None, 1_575_420_000),
        ("10489.5", FREQUENCY, None, 10_489_500_000),
        ("\u2212125", FREQUENCY, None, -125e6),
        ("0", FREQUENCY, 0, 0),
        ("458 Hz", FREQUENCY, 458, 458),
        ("198k", FREQUENCY, 198e3, 198e3),
        ("77500", FREQUENCY, 77_500, 77.5e9),
        ("433920000", FREQUENCY, 433.92e6, 433.92e6),
        ("101e6", FREQUENCY, 101e6, 101e6),
        ("2.4", RATE, None, 2.4e6),
        ("2048", RATE, None, None),
        ("8000", RATE, 8000, 8000),
        ("5512.5", RATE, 5512.5, 5512.5),
        ("200", WIDTH, None, 200e6),
        ("2700", WIDTH, 2700, 2700),
    ],
)
def test_a_small_bare_number_is_refused_except_in_the_window(text, quantity, elsewhere_hz, in_window_hz):
    for bare_mhz, expected_hz in ((False, elsewhere_hz), (True, in_window_hz)):
        if expected_hz is None:
            with pytest.raises(InputError, match="has no unit"):
                typed_hz(text, quantity, bare_mhz=bare_mhz)
        else:
            assert typed_hz(text, quantity, bare_mhz=bare_mhz) == expected_hz


@pytest.mark.parametrize("text", ["433:435", "433-435", "433M:435", "433 to 435"])
def test_a_bands_edges_follow_the_rule(text):
    assert make_query(band=text, bare_mhz=True).band_hz == (433e6, 435e6)
    with pytest.raises(InputError, match="has no unit"):
        make_query(band=text)


@pytest.mark.parametrize(
    ("text", "band_hz"),
    [("-100:100k", (-100e3, 100e3)), ("-100k:-50k", (-100e3, -50e3)), ("300-3000 Hz", (300, 3000)), ("0:2M", (0, 2e6))],
)
def test_a_band_can_be_at_baseband(text, band_hz):
    assert parse_band(text) == band_hz


@pytest.mark.parametrize("text", ["10500-10400M", "900-1.2G", "1M:2M:3M", "433M:", "433,5-434M"])
def test_a_doubtful_band_is_not_guessed(text):
    with pytest.raises(InputError, match="not a band"):
        parse_band(text)


@pytest.mark.parametrize("text", ["1674.107142857143", "2000.0"])
def test_a_low_rate_that_a_program_printed_is_in_hertz(text):
    assert typed_hz(text, RATE) == float(text)
