import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from monitor.analysis.backlog import Backlog
from monitor.analysis.masks import widen
from monitor.kernels.fused import fused_rows
from monitor.kernels.on_device import device_rows
from tests.signals import gaussian


def welch_rows(x, window, frames_per_row):
    power = signal.spectrogram(
        x.astype(complex), window=window, noverlap=len(window) // 2, detrend=False, return_onesided=False
    )[2].T * np.sum(window**2)
    return power[: len(power) // frames_per_row * frames_per_row].reshape(-1, frames_per_row, len(window)).mean(axis=1)


@pytest.mark.parametrize("rows_of", [fused_rows, device_rows])
@pytest.mark.parametrize(("bins", "frames_per_row"), [(512, 1), (1024, 1), (2048, 2), (4096, 5)])
def test_rows_are_those_of_scipy(rows_of, bins, frames_per_row):
    rng = np.random.default_rng(bins)
    # Neither aligned, nor a whole number of rows, nor under a symmetric window.
    x, window = gaussian(rng, 9 * bins + 78).astype(np.complex64)[1:], rng.random(bins, np.float32)
    expected = welch_rows(x, window, frames_per_row)
    np.testing.assert_allclose(rows_of(x, window, frames_per_row), expected, atol=1e-5 * expected.mean(), rtol=1e-4)


def test_rounding_stays_120_db_under_a_tone():
    x = np.exp(2j * np.pi * np.arange(8192) * 300 / 4096).astype(np.complex64)
    row = fused_rows(x, np.hanning(4097)[:-1], 3)[0]
    assert np.delete(row, [299, 300, 301]).max() < 1e-12 * row[300]


@pytest.mark.parametrize("count", [0, 100, 1535])
def test_too_few_samples_give_no_row(count):
    assert fused_rows(np.ones(count, np.complex64), np.ones(1024), 2).shape == (0, 1024)


@pytest.mark.parametrize("bins", [256, 1000])
def test_a_size_with_no_kernel_is_refused(bins):
    with pytest.raises(ValueError, match="no kernel"):
        fused_rows(np.ones(9000, np.complex64), np.ones(bins), 1)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 40_000), min_size=1, max_size=8), st.integers(1, 3000), st.integers(0, 3000), st.data())
def test_runs_hold_each_window_once_however_the_blocks_fell(sizes, hop, overlap, data):
    backlog, x = Backlog(50_000), np.arange(sum(sizes)).astype(np.complex64)
    for block in np.split(x, np.cumsum(sizes)[:-1]):
        backlog.hold(block)
    backlog.advance(data.draw(st.integers(0, len(x))))
    start, length = data.draw(st.integers(backlog.start, len(x))), hop + overlap
    runs = list(backlog.runs(start, len(x), length, hop))
    assert all(np.array_equal(run, x[int(run[0].real) :][: len(run)]) for run in runs)
    firsts = [int(first.real) for run in runs for first in run[: len(run) - length + 1 : hop]]
    assert firsts == list(range(start, len(x) - length + 1, hop))
    np.testing.assert_array_equal(backlog.read(0, len(x)), x[backlog.start : backlog.stop])


@pytest.mark.parametrize("each_side", [1, 2, 3])
def test_widen_takes_the_largest_nearby(each_side):
    values = np.random.default_rng(0).random(30)
    assert widen(values, each_side).tolist() == [
        values[max(0, n - each_side) : n + each_side + 1].max() for n in range(30)
    ]
