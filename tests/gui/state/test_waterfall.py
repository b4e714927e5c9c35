import numpy as np
import pytest

from gui.state.history import History
from gui.state.watch import Watch
from gui.state.waterfall import Waterfall
from tests.monitor.service.samples import CENTER_HZ, RATE_HZ, frame, picture

QUIET, LOUD = 100, 150


def quiet(rows=8, bins=2048):
    return np.full((rows, bins), 1e-10)


def on_screen(waterfall):
    return np.roll(waterfall.pixels, -waterfall.top_index, axis=0)


@pytest.mark.parametrize(("span_s", "width", "height"), [(10, 700, 400), (10, 3000, 3000), (300, 97, 50)])
def test_one_loud_cell_survives_any_reduction_and_is_in_its_place(span_s, width, height):
    watch = Watch("r1", span_s)
    for index in range(250):
        density = quiet()
        if index == 100:
            density[3, 1537] = 1e-5
        watch.take_frame(frame(picture(density, index * 0.032), index))
    watch.view.hold(False)
    watch.waterfall.render(watch.view, width, height)
    rows, columns = np.nonzero(on_screen(watch.waterfall) == LOUD)
    assert rows.mean() + 0.5 == pytest.approx((8 - 3.214) / span_s * height, abs=1.5)
    assert columns.mean() + 0.5 == pytest.approx(1537.5 / 2048 * width, abs=1)


def test_writing_only_new_rows_gives_the_same_picture_as_painting_afresh():
    rng, watch = np.random.default_rng(0), Watch("r1", 2.0)
    pictures = [picture(1e-10 * rng.exponential(size=(8, 512)), index * 0.032) for index in range(200)]
    for index, each in enumerate(pictures):
        watch.take_frame(frame(each, index))
        if index > 120:
            watch.view.pan_time(rng.uniform(-0.5, 0.4))
        watch.view.glide()
        written = watch.waterfall.render(watch.view, 300, 200)
        if 0 < index <= 120:
            assert sum(map(len, written)) < 12
        if index % 20 == 19:
            afresh = Waterfall()
            for earlier in pictures[: index + 1]:
                afresh.add(earlier)
            afresh.render(watch.view, 300, 200)
            np.testing.assert_array_equal(on_screen(watch.waterfall), on_screen(afresh))


def test_lost_time_is_left_empty_and_marked():
    watch = Watch("r1", 3.0)
    watch.take_frame(frame(picture(quiet(250), 0.0), 0))
    watch.take_frame(frame(picture(quiet(250), 2.0), 1, gap=True))
    watch.view.hold(False)
    watch.waterfall.render(watch.view, 50, 30)
    column = on_screen(watch.waterfall)[:, 25]
    assert (column[5], column[15], column[25]) == (QUIET, 0, QUIET)
    assert list(watch.waterfall.gaps_s) == [(1.0, 2.0)]


def test_after_a_retune_old_rows_stay_at_their_own_frequencies():
    watch = Watch("r1", 2.0)
    watch.take_frame(frame(picture(quiet(250), 0.0), 0))
    watch.take_frame(frame(picture(quiet(250), 1.0, center_hz=CENTER_HZ + RATE_HZ / 2), 1))
    watch.view.hold(False)
    watch.waterfall.render(watch.view, 100, 20)
    assert watch.view.low_hz == CENTER_HZ
    assert on_screen(watch.waterfall)[[5, 5, 15, 15], [25, 75, 25, 75]].tolist() == [QUIET, QUIET, QUIET, 0]


def test_history_keeps_to_its_limit_and_counts_what_it_forgets():
    history = History(3 << 20)
    for index in range(100):
        history.add(picture(quiet(64), index * 0.256))
    assert history.size_bytes <= 3 << 20
    assert history.start_s == pytest.approx(history.forgotten_rows * 0.004)
    assert history.forgotten_rows > 4000
