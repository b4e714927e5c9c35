import itertools
from datetime import datetime

import numpy as np
import pytest
from msgspec.structs import replace

from gui.state import markers, measuring, sweeps
from gui.state.dial import parse_frequency, typed_band
from gui.state.panorama import MOST_BINS
from gui.state.traces import UNOBSERVED
from gui.state.watch import Watch
from monitor.core.errors import InputError
from monitor.schema.scan import Scan
from tests.monitor.service.samples import RATE_HZ, emission, frame, picture, status

QUIET, LOUD, BINS = 100, 150, 1000


class Scanner:
    """Hops of 1 MHz in bins of 1 kHz, with noise at -100 dBFS/Hz and carriers 50 dB above it."""

    def __init__(self, *ranges_hz, visit_s=0.1):
        self.watch, self.scan = Watch("r1", 2.0), Scan(ranges_hz=ranges_hz, pass_number=1, hops=10)
        self.now_s, self._visit_s, self._index = 0.0, visit_s, itertools.count()

    def visit(self, low_hz, carriers_hz=(), parked=False):
        density = np.full((1, BINS), 1e-10)
        density[0, [int((hz - low_hz) / 1e3) for hz in carriers_hz if low_hz <= hz < low_hz + RATE_HZ]] = 1e-5
        seen = frame(picture(density, self.now_s, self._visit_s, low_hz + RATE_HZ / 2), next(self._index))
        self.watch.take_frame(replace(seen, scan=None if parked else self.scan))
        self.now_s += self._visit_s
        self.watch.view.top_s = self.watch.view.now_s

    def sweep(self, lows_mhz, carriers_hz=()):
        for low_mhz in lows_mhz:
            self.visit(low_mhz * 1e6, carriers_hz)
        self.scan = replace(self.scan, pass_number=self.scan.pass_number + 1)

    def screen(self, width, height):
        waterfall = self.watch.waterfall
        waterfall.render(self.watch.view, width, height)
        return np.roll(waterfall.pixels, -waterfall.top_index, axis=0)


def test_each_pass_is_a_row_and_what_a_pass_missed_or_has_not_reached_stays_unobserved():
    scanner = Scanner((400e6, 410e6))
    scanner.sweep(range(400, 410), [403.4565e6])
    scanner.sweep([400, 401, 403, 404, 405, 406])
    scanner.sweep(range(400, 404))
    newest, second, first = scanner.screen(10, 20)[[1, 6, 15]].tolist()
    assert first == [QUIET] * 3 + [LOUD] + [QUIET] * 6
    assert second == [QUIET] * 2 + [0] + [QUIET] * 4 + [0] * 3
    assert newest == [QUIET] * 4 + [0] * 6
    traces = scanner.watch.traces()
    levels_db = [markers.level_db(traces, {name}, 403.4565e6) for name in ("live", "max-hold", "average")]
    assert levels_db == pytest.approx([-100, -50, -50 - 10 * np.log10(3)], abs=0.01)


def test_between_ranges_there_is_no_level_no_peak_and_no_band_power():
    scanner = Scanner((400e6, 401e6), (405e6, 406e6))
    scanner.sweep([400, 405], [405.5005e6])
    watch, traces = scanner.watch, scanner.watch.traces()
    scanner.screen(10, 10)
    assert markers.level_db(traces, {"live"}, 403e6) is None and watch.floor()[1][3000] == UNOBSERVED
    assert markers.peaks_hz(traces, {"live"}, 400e6, 406e6) == [405.5005e6]
    watch.markers.cursors_hz = (400.5e6, 405.6e6)
    assert measuring.band_power(watch) is None
    watch.markers.cursors_hz = (405.4e6, 405.6e6)
    assert measuring.read_out(watch, ()) == "Band -20.0 dBFS in 200 kHz sampled over 200 ms"


def test_over_6_ghz_a_carrier_keeps_its_peak_its_place_and_its_power():
    scanner, carrier_hz = Scanner((1e6, 6001e6)), 2437.1235e6
    scanner.sweep([2436, 2437, 2438], [carrier_hz])
    watch, (_, columns) = scanner.watch, np.nonzero(scanner.screen(1500, 20) == LOUD)
    assert watch.panorama.bins <= MOST_BINS and set(columns) == {609}
    assert measuring.peak_at(watch, {"max-hold"}, 2.43e9, 20e6) == pytest.approx(carrier_hz, abs=6e3)
    assert measuring.peak_at(watch, {"max-hold"}, 2438.5e6, 0.3e6) is None
    watch.markers.cursors_hz = (carrier_hz - 50e3, carrier_hz + 50e3)
    assert measuring.band_power(watch).dbfs == pytest.approx(-20, abs=0.05)


def test_parking_shows_the_span_and_resuming_brings_back_the_zoom_and_the_holds():
    scanner = Scanner((400e6, 410e6))
    watch, view = scanner.watch, scanner.watch.view
    scanner.scan = replace(scanner.scan, revisit_s=1.0)
    scanner.sweep(range(400, 410), [408.0005e6])
    view.zoom_frequency(0.5, 410e6)
    assert view.span_s == 10
    for _ in range(5):
        scanner.visit(402e6, parked=True)
    assert (view.low_hz, view.high_hz, view.span_s, watch.sweeping) == (402e6, 403e6, 2, False)
    scanner.sweep(range(400, 405))
    assert (view.low_hz, view.high_hz, view.span_s) == (405e6, 410e6, 10)
    assert markers.level_db(watch.traces(), {"max-hold"}, 408.0005e6) == -50
    view.go_home()
    assert scanner.screen(10, 100)[7].tolist() == [0, 0, QUIET] + [0] * 7


def test_a_long_visits_noise_is_no_brighter_than_a_quick_ones_and_a_burst_in_it_still_shows():
    scanner, rng = Scanner((400e6, 402e6)), np.random.default_rng(0)
    for index, looks in enumerate((6, 1000)):
        density = 1e-10 * rng.exponential(size=(looks, BINS))
        density[0, 500] = 1e-8 if looks == 1000 else 1e-10
        seen = frame(picture(density, index, 1 / looks, 400.5e6 + index * 1e6), index)
        scanner.watch.take_frame(replace(seen, scan=scanner.scan))
    quick, long = scanner.watch.panorama.open_row().codes.reshape(2, BINS)
    assert np.median(quick) == np.median(long) == QUIET and long[500] == QUIET + 20


def test_the_waterfall_fits_a_slow_scan_as_its_passes_quicken_but_not_once_the_user_has_chosen():
    view = Watch("r1", 10).view
    for pass_s, span_s in ((None, 10), (9, 100), (4, 50), (6, 50), (1.5, 20)):
        view.fit_passes(pass_s)
        assert view.span_s == span_s
    view.home_span_s = view.span_s = 60
    view.fit_passes(0.5)
    assert view.span_s == 60


def test_a_held_panorama_stands_still_and_no_row_reaches_across_an_outage():
    scanner = Scanner((400e6, 402e6))
    scanner.visit(400e6)
    scanner.watch.view.hold(True)
    scanner.now_s += 1.5
    scanner.visit(401e6)
    assert markers.level_db(scanner.watch.traces(), {"live"}, 401.5e6) is None
    assert not scanner.screen(2, 20)[2:15].any()


def test_an_emission_stays_on_air_between_the_visits_of_a_slow_scan():
    watch, scan = Watch("r1", 10), Scan(ranges_hz=((1e6, 6e9),), pass_number=2, hops=400, revisit_s=8.0)
    watch.take_message(emission())
    for stream_s, on_air in ((12.0, True), (30.0, False)):
        watch.take_message(status(stream_s=stream_s, scan=scan))
        assert watch.emissions.get(1).on_air is on_air


def test_exported_sweeps_hold_the_power_of_what_was_observed_and_nothing_else():
    scanner = Scanner((400e6, 403e6))
    scanner.sweep([400, 402], [402.5005e6])
    panorama = scanner.watch.panorama
    written = sweeps.lines(panorama, [(1, panorama.open_row().mean)], datetime(2026, 5, 4).astimezone(), -30)
    levels_db = {}
    for day, time, low_hz, _, step_hz, _, *levels, _ in (line.split(", ") for line in written):
        assert (day, time) == ("2026-05-04", "00:00:01")
        levels_db |= {int(low_hz) + index * float(step_hz): float(level) for index, level in enumerate(levels)}
    assert len(levels_db) == 2 * BINS and not any(401e6 <= hz < 402e6 for hz in levels_db)
    assert (levels_db[400e6], levels_db[402.5e6]) == (-100, -50)


@pytest.mark.parametrize("typed", ["400 to 470", "400-470", "400M:470M", "400 \N{EN DASH} 470 MHz", "400-430, 430-470"])
def test_a_range_is_read_as_people_type_it(typed):
    assert list(map(typed_band, parse_frequency(typed).scan_hz)) == ["400 to 470 MHz"]


@pytest.mark.parametrize("typed", ["433,92", "433,05 to 434,79", "470 to 400", "400 to"])
def test_a_decimal_comma_or_half_a_range_scans_nothing(typed):
    with pytest.raises(InputError):
        parse_frequency(typed)
