from datetime import UTC, datetime

import numpy as np
import pytest

from gui.state import measuring, text
from gui.state.evidence import views_of
from gui.state.traces import Traces
from gui.state.viewport import Viewport
from gui.state.watch import Watch
from tests.monitor.service.samples import CENTER_HZ, frame, picture, status


def watching(densities, **told):
    """Each density lasts a second, and the last two are in view. The cursors are 25 kHz apart."""
    watch = Watch("r1", 2.0)
    watch.take_message(status(**told))
    for second, density in enumerate(densities):
        watch.take_frame(frame(picture(np.full((1, 100), density), second, 1.0), second))
    watch.view.hold(False)
    watch.markers.cursors_hz = (CENTER_HZ + 3e3, CENTER_HZ + 28e3)
    return watch


def test_the_average_is_of_power_and_max_hold_keeps_the_peak_until_cleared():
    traces = Traces(picture(np.full((1, 100), 1e-6)))
    traces.add(picture(np.full((1, 100), 1e-12), 0.004))
    assert traces.level_db("average") == pytest.approx(-63.0, abs=0.1)
    assert (traces.level_db("live")[0], traces.level_db("max-hold")[0]) == (-120, -60)
    traces.clear_holds()
    assert traces.level_db("max-hold")[0] == -120


def test_band_power_is_density_times_width_also_for_part_of_a_bin():
    watch = watching([1e-9])
    assert measuring.band_power(watch).dbfs == pytest.approx(-90 + 10 * np.log10(25e3))
    watch.markers.cursors_hz = (CENTER_HZ, CENTER_HZ + 1e6)
    assert measuring.read_out(watch, ()) == "Band of 1.00 MHz: not observed whole in this time"


def test_band_power_is_the_mean_over_the_time_in_view_or_between_the_time_cursors():
    watch = watching([1e-9] * 3 + [1e-6] + [1e-12] * 2)
    assert measuring.read_out(watch, ()) == "Band -76.0 dBFS in 25.0 kHz over 2.00 s"
    watch.view.pan_time(-3)
    assert measuring.read_out(watch, ()) == "Band -46.0 dBFS in 25.0 kHz over 2.00 s"
    watch.markers.cursors_s = (3.0, 5.0)
    assert measuring.read_out(watch, ()) == "Δt 2.00 s (0.50 Hz)    Band -19.0 dBFS in 25.0 kHz over 2.00 s"


def test_levels_read_in_dbm_only_from_when_the_offset_holds():
    watch = watching([1e-9] * 3, dbm_offset_db=-30.5)
    watch.markers.marker_hz = CENTER_HZ
    assert measuring.read_out(watch, ()) == "▼ 100.00 MHz -120.5 dBm/Hz    Band -76.5 dBm in 25.0 kHz over 2.00 s"
    watch.take_message(status(stream_s=1.0, samples=1))
    assert "dBm" not in measuring.read_out(watch, ())
    watch.take_message(status(stream_s=2.0, samples=2, dbm_offset_db=-30.5))
    assert measuring.read_out(watch, ()) == "▼ 100.00 MHz -120.5 dBm/Hz    Band -46.0 dBFS in 25.0 kHz over 2.00 s"


def test_persistence_is_the_share_of_time_at_each_level():
    density = np.full((4, 16), 1e-10)
    density[0] = 1e-6
    traces = Traces(picture(density))
    for _ in range(100):
        traces.add(picture(density, row_s=0.1), persist=True)
    assert traces.persistence[[100, 140], 5] == pytest.approx([0.75, 0.25], abs=1e-3)


def test_the_views_of_keyed_tones_show_their_frequencies_and_the_silence():
    keyed_hz = np.repeat([5e3, -5e3, 0], 1000)
    views = views_of((np.exp(2j * np.pi * np.cumsum(keyed_hz) / 1e5) * (keyed_hz != 0)).astype(np.complex64), 1e5)
    assert views.frequency_hz[[500, 1500]] == pytest.approx([5e3, -5e3], rel=1e-3)
    assert np.isnan(views.frequency_hz[2500]) and views.envelope[2500] == 0
    picture = views.spectrogram(*views.legible_s, 100, 100)
    assert picture.codes[10].argmax() == picture.bins // 2 + round(0.05 * picture.bins)


def test_zooming_keeps_the_point_under_the_pointer_and_stays_within_the_span():
    view = Viewport(10.0)
    view.receive(100.0, 200.0, 5.0)
    view.zoom_frequency(0.2, 175.0)
    assert (view.low_hz, view.high_hz) == pytest.approx((160, 180))
    view.pan_frequency(1000)
    assert (view.low_hz, view.high_hz) == pytest.approx((180, 200))
    view.zoom_frequency(1000, 190.0)
    assert (view.low_hz, view.high_hz) == pytest.approx((100, 200))


def test_a_step_keeps_the_zoom_and_a_jump_shows_the_new_span():
    view = Viewport(10.0)
    view.receive(100.0, 200.0, 5.0)
    view.zoom_frequency(0.2, 150.0)
    view.receive(105.0, 205.0, 6.0)
    assert (view.low_hz, view.high_hz) == pytest.approx((145, 165))
    view.receive(300.0, 400.0, 7.0)
    assert (view.low_hz, view.high_hz) == (300, 400)


def test_figures_read_as_an_operator_writes_them():
    epoch = datetime(2024, 1, 2, 23, 59, 59, tzinfo=UTC)
    assert [text.moment(0.9996, epoch, 3), text.moment(1.2, epoch), text.moment(1.26, None, 1)] == [
        "00:00:00.000",
        "00:00:00",
        "1.3 s",
    ]
    assert [text.frequency(2437e6, 1e3), text.frequency(-12.5e3, 100, tuned=False)] == ["2437.000 MHz", "-12.5 kHz"]
    assert [text.width(62e3), text.length(100e-6), text.rate(2.048e6)] == ["62.0 kHz", "100 µs", "2.048 MS/s"]
