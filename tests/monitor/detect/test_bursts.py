"""Boxing packets in rows of 32 µs and bins of 31 kHz."""

import numpy as np
import pytest

from monitor.detect.bursts import find_bursts
from monitor.detect.spectra import Resolution, power_rows
from tests.monitor.stages import add_psk, db, edges_hz, true_edges_hz, true_floor
from tests.signals import Air

FAST = Resolution(4e6, bins=128, frames_per_row=2)


def bursts_in(air, background=None):
    power = power_rows(air.samples.astype(np.complex64), FAST)
    return find_bursts(power, true_floor(FAST) if background is None else background, FAST)


def assert_boxes(bursts, placed):
    assert len(bursts) == len(placed)
    for burst, packet in zip(bursts, placed, strict=True):
        # The window and the smoothing over three rows blur each edge by up to two rows, or two bins.
        times_s = [FAST.sample_at(row) / FAST.sample_rate_hz for row in (burst.rows.start, burst.rows.stop)]
        assert times_s == pytest.approx([packet.start_s, packet.stop_s], abs=2 * FAST.row_s)
        assert edges_hz(burst.band, FAST) == pytest.approx(true_edges_hz(packet), abs=2 * FAST.bin_hz)
        assert db(burst.power) == pytest.approx(packet.power_dbfs, abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_bursts(seed):
    assert bursts_in(Air(0.03, FAST.sample_rate_hz, seed)) == []


@pytest.mark.parametrize(
    ("start_s", "offset_hz"),
    [
        pytest.param(0.006, 1e6, id="another time and band"),
        pytest.param(0.0033, -1e6, id="soon after in the same band"),
        pytest.param(0.0025, 1e6, id="overlapping in time"),
    ],
)
def test_two_packets_get_a_box_each_the_stronger_first(start_s, offset_hz):
    air = Air(0.01, FAST.sample_rate_hz)
    weak = add_psk(air, 0.002, 0.001, -1e6, 500e3, snr_db=15)
    strong = add_psk(air, start_s, 0.0015, offset_hz, 250e3, snr_db=22)
    assert_boxes(bursts_in(air), [strong, weak])


def test_a_packet_is_isolated_and_has_about_as_many_symbols_as_were_sent():
    air = Air(0.01, FAST.sample_rate_hz)
    add_psk(air, 0.002, 0.001, 0, 500e3)
    (burst,) = bursts_in(air)
    assert burst.is_isolated
    # The effective bandwidth lies between the baud rate and 1.35 times that.
    assert 500 <= burst.symbols <= 675


def test_a_steady_signal_in_the_background_is_no_burst():
    air = Air(0.01, FAST.sample_rate_hz)
    add_psk(air, 0, 0.01, 1e6, 250e3)
    background = power_rows(air.samples.astype(np.complex64), FAST).mean(axis=0)
    packet = add_psk(air, 0.002, 0.001, -1e6, 500e3)
    assert_boxes(bursts_in(air, background), [packet])
