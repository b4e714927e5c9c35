import re

import numpy as np
import pytest
from PyQt5.QtCore import QPoint, QPointF, Qt

from gui.state import markers
from tests.monitor.service import samples
from tests.monitor.service.samples import CENTER_HZ

STRONG_HZ, WEAK_HZ, BURST_HZ, BLIP_HZ = (
    CENTER_HZ + offset_hz for offset_hz in (samples.STRONG_HZ, samples.WEAK_HZ, samples.BURST_HZ, samples.BLIP_HZ)
)
NOISE_DB = samples.NOISE_DBFS - 10 * np.log10(samples.RATE_HZ)


def in_spectrum(user, at_hz):
    box = user.spectrum.getViewBox()
    return user.spectrum.mapFromScene(box.mapViewToScene(QPointF(at_hz, box.viewRect().center().y())))


def figures(user):
    return [float(each) for each in re.findall(r"[-+]?\d+\.?\d*", user.window.scope.measurement.text())]


def test_each_trace_has_its_key_and_noise_reads_at_its_density(played):
    curves = played.spectrum.curves
    assert {name for name, curve in curves.items() if curve.isVisible()} == {"live", "max-hold", "floor"}
    played.press(Qt.Key_1)
    played.press(Qt.Key_2)
    assert {name for name, curve in curves.items() if curve.isVisible()} == {"average", "max-hold", "floor"}
    for name in ("average", "floor"):
        assert np.median(curves[name].getData()[1]) == pytest.approx(NOISE_DB, abs=1)
    assert np.interp(BURST_HZ, *curves["max-hold"].getData()) > NOISE_DB + 20


def test_peak_search_and_delta_measure_one_carrier_against_the_other(played):
    played.press(Qt.Key_P)
    assert figures(played)[0] == pytest.approx(STRONG_HZ / 1e6, abs=0.001)
    played.press(Qt.Key_D)
    played.press(Qt.Key_N)
    assert played.watch.markers.marker_hz != played.watch.markers.reference_hz
    played.click(played.spectrum.viewport(), in_spectrum(played, WEAK_HZ))
    assert played.watch.markers.marker_hz == pytest.approx(WEAK_HZ, abs=2e3)
    played.watch.markers.marker_hz = WEAK_HZ
    played.look()
    _, _, apart_khz, apart_db = figures(played)
    assert apart_khz == pytest.approx((WEAK_HZ - STRONG_HZ) / 1e3, abs=2)
    # A tone between two bins reads up to 1.4 dB low.
    assert apart_db == pytest.approx(samples.WEAK_DBFS - samples.STRONG_DBFS, abs=1.5)


def test_band_power_between_dragged_cursors_is_the_carriers_power(played):
    played.press(Qt.Key_B)
    high_hz = played.watch.markers.cursors_hz[1]
    played.drag(played.spectrum.viewport(), in_spectrum(played, high_hz), in_spectrum(played, STRONG_HZ + 30e3))
    assert played.watch.markers.cursors_hz[1] == pytest.approx(STRONG_HZ + 30e3, abs=4e3)
    assert figures(played)[0] == pytest.approx(samples.STRONG_DBFS, abs=0.3)


def test_time_cursors_are_dragged_and_give_the_power_of_a_blip_far_shorter_than_a_frame(played):
    view, waterfall, placed = played.watch.view, played.waterfall, played.watch.markers
    view.show(BLIP_HZ - 50e3, BLIP_HZ + 50e3, samples.BLIP_S, samples.BLIP_S)
    played.press(Qt.Key_T)
    for index, to_s in enumerate((samples.BLIP_S - 0.002, samples.BLIP_S + 0.002)):
        played.drag(waterfall, waterfall.position(BLIP_HZ, placed.cursors_s[index]), waterfall.position(BLIP_HZ, to_s))
    assert figures(played) == pytest.approx([4.0, 250], rel=0.02)
    placed.cursors_hz = (BLIP_HZ - 50e3, BLIP_HZ + 50e3)
    played.until(lambda: played.watch.exact_power)
    _, _, power_dbfs, _, length_ms = figures(played)
    # 100 µs at -20 dBFS, in a mean over the time that is stated. The window's taper adds a ripple of up to 1.8 dB.
    assert length_ms == pytest.approx(4, abs=1)
    assert power_dbfs == pytest.approx(-20 + 10 * np.log10(0.1 / length_ms), abs=1.8)


def test_with_an_offset_the_axis_the_marker_and_band_power_read_in_dbm(user, scene):
    user.open(scene, start_s=1.2, dbm_offset_db=-43.0)
    user.until(lambda: user.watch.ended)
    user.watch.markers.cursors_hz = (STRONG_HZ - 20e3, STRONG_HZ + 20e3)
    user.press(Qt.Key_P)
    axis, read_out = user.spectrum.getAxis("left"), user.window.scope.measurement.text()
    assert axis.labelText == "dBm/Hz" and read_out.count("dBm") == 2
    assert figures(user)[2] == pytest.approx(samples.STRONG_DBFS - 43, abs=0.3)
    ((spacing, ticks),) = axis.tickValues(-110, -70, 100)
    assert (ticks[0], axis.tickStrings(ticks, 1, spacing)[0]) == (-107, "-150")
    assert user.window.display.low.value() == user.preferences.low_db - 43


def test_the_plots_zoom_and_pan_together_and_line_up(played):
    view, waterfall = played.watch.view, played.waterfall
    played.scroll(waterfall, waterfall.position(STRONG_HZ, 1.0), 5)
    assert view.width_hz == pytest.approx(samples.RATE_HZ * 0.8**5)
    played.scroll(played.spectrum.viewport(), in_spectrum(played, STRONG_HZ), 2)
    assert view.width_hz == pytest.approx(samples.RATE_HZ * 0.8**7)
    before = waterfall.position(STRONG_HZ, 1.0)
    played.drag(played.spectrum.viewport(), QPoint(300, 40), QPoint(200, 40))
    after = waterfall.position(STRONG_HZ, 1.0)
    assert after.x() - before.x() == pytest.approx(-100, abs=2)
    assert in_spectrum(played, STRONG_HZ).x() == pytest.approx(after.x(), abs=2)
    played.press(Qt.Key_Home)
    assert view.width_hz == pytest.approx(samples.RATE_HZ)


def test_a_blip_of_100_microseconds_is_visible_and_the_pointer_reads_it(played):
    played.press(Qt.Key_L)
    at, image = played.waterfall.position(BLIP_HZ, samples.BLIP_S), played.waterfall.grab().toImage()
    near = [at + QPoint(0, down) for down in range(-3, 4)]
    brightest = max(near, key=lambda point: image.pixelColor(point).green())
    assert image.pixelColor(brightest).green() > image.pixelColor(at + QPoint(0, 30)).green() + 50
    played.point(played.waterfall, brightest)
    megahertz, seconds, level_db = map(float, re.findall(r"-?\d+\.?\d*", played.window.scope.pointer.text()))
    assert (megahertz, seconds) == (pytest.approx(BLIP_HZ / 1e6, abs=0.002), pytest.approx(samples.BLIP_S, abs=0.01))
    assert level_db > NOISE_DB + 20
    pointer = played.window.scope.pointer
    assert pointer.isVisible() and played.waterfall.rect().contains(pointer.geometry())


def test_zooming_into_a_still_view_shows_the_blips_true_length(played):
    waterfall, view = played.waterfall, played.watch.view
    played.press(Qt.Key_Space)
    view.zoom_time(0.002 / view.span_s, samples.BLIP_S)
    detail = played.until(lambda: played.watch.detail)
    levels = detail.codes[:, int((BLIP_HZ - detail.low_hz) / detail.bin_hz)].astype(int)
    assert np.count_nonzero(levels > levels.max() - 6) * detail.row_s == pytest.approx(100e-6, rel=0.3)
    played.scroll(waterfall, waterfall.area.center(), -2, Qt.ControlModifier)
    assert view.span_s == pytest.approx(0.002 / 0.8**2)


def test_colours_and_manual_levels_change_the_waterfall(played):
    display, at = played.window.display, played.waterfall.position(CENTER_HZ, 1.0)
    assert display.low.value() == pytest.approx(NOISE_DB, abs=8)
    display.colour_map.setCurrentText("inferno")
    for level, typed in ((display.low, "-190"), (display.high, "-150")):
        played.type(level, typed, enter=True)
    assert not display.auto.isChecked()
    assert played.waterfall.grab().toImage().pixelColor(at).name() == "#fcffa4"


def test_zooming_into_a_live_view_parts_tones_that_shared_a_bin(user, tmp_path):
    time_s = np.arange(1_000_000) / 1e6
    noise = np.random.default_rng(0).normal(0, 0.003, (len(time_s), 2)) @ [1, 1j]
    pair = noise + 0.1 * (np.exp(2j * np.pi * 100_000 * time_s) + np.exp(2j * np.pi * 100_080 * time_s))
    pair.astype("<c8").tofile(tmp_path / "pair.cf32")
    user.window.replay.loop.setChecked(True)
    user.open(tmp_path / "pair.cf32", sample_rate_hz=1e6)
    user.press(Qt.Key_4)
    user.until(user.spectrum.persistence.isVisible)
    user.press(Qt.Key_P)
    for _ in range(7):
        user.press(Qt.Key_Plus)
    traces = user.until(lambda: user.watch.traces().bin_hz < 20 and user.watch.traces())
    assert sorted(markers.peaks_hz(traces, {"max-hold"}, 99e3, 101e3)[:2]) == pytest.approx([100_000, 100_080], abs=10)


def test_scrolling_back_holds_the_view_while_monitoring_goes_on_and_a_loop_shows_as_a_gap(user, scene):
    user.window.replay.loop.setChecked(True)
    user.open(scene)
    view, waterfall = user.watch.view, user.waterfall
    user.until(lambda: view.top_s > samples.LENGTH_S + 0.6)
    middle = waterfall.area.center()
    user.drag(waterfall, middle, middle - QPoint(0, 40))
    assert view.held and user.window.commands.hold.isChecked()
    top_s, live_db, count = view.top_s, user.watch.traces().live_db, len(user.watch.emissions)
    user.until(lambda: len(user.watch.emissions) > count and view.now_s > top_s + 0.3)
    assert view.top_s == top_s and user.watch.traces().live_db is live_db
    assert user.watch.waterfall.gaps_s[0] == pytest.approx((samples.LENGTH_S,) * 2, abs=0.005)
    view.pan_time(samples.LENGTH_S + 0.5 - view.top_s)
    user.look()
    at, image = waterfall.position(CENTER_HZ, samples.LENGTH_S), waterfall.grab().toImage()
    assert "#101317" in {image.pixelColor(at + QPoint(0, down)).name() for down in range(-2, 3)}
    user.press(Qt.Key_Space)
    assert not view.held and view.top_s > top_s
