import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from models.dsp.device_spectrogram import device_rows
from models.dsp.kernels.cfar import HEIGHTS, search
from models.dsp.kernels.profiles import widen
from models.dsp.kernels.spectrogram import fused_rows
from monitor.core.iq_history import IqHistory
from monitor.core.stream import Block, peak_of
from monitor.formats.samples import parse_format
from monitor.schema.options import SourceOptions
from monitor.sources.recording import open_recording
from tests.signals import gaussian


def welch_rows(x, window, frames_per_row):
    power = signal.spectrogram(
        x.astype(complex), window=window, noverlap=len(window) // 2, detrend=False, return_onesided=False
    )[2].T * np.sum(window**2)
    return power[: len(power) // frames_per_row * frames_per_row].reshape(-1, frames_per_row, len(window)).mean(axis=1)


@pytest.mark.parametrize("rows_of", [fused_rows, device_rows])
@pytest.mark.parametrize(("bins", "frames_per_row"), [(256, 4), (512, 1), (1024, 1), (2048, 2), (4096, 5)])
def test_rows_are_those_of_scipy(rows_of, bins, frames_per_row):
    rng = np.random.default_rng(bins)
    # Neither aligned, nor a whole number of rows, nor under a symmetric window.
    x, window = gaussian(rng, 9 * bins + 78).astype(np.complex64)[1:], rng.random(bins, np.float32)
    expected = welch_rows(x, window, frames_per_row)
    row = frames_per_row * bins // 2
    for runs in ([x], [x[: row + bins // 2], x[row:].copy()]):
        found = rows_of(runs, window, frames_per_row)
        np.testing.assert_allclose(found, expected, atol=1e-5 * expected.mean(), rtol=1e-4)


def test_rounding_stays_120_db_under_a_tone():
    x = np.exp(2j * np.pi * np.arange(8192) * 300 / 4096).astype(np.complex64)
    row = fused_rows([x], np.hanning(4097)[:-1], 3)[0]
    assert np.delete(row, [299, 300, 301]).max() < 1e-12 * row[300]


@pytest.mark.parametrize("count", [0, 100, 1535])
def test_too_few_samples_give_no_row(count):
    assert fused_rows([np.ones(count, np.complex64)], np.ones(1024), 2).shape == (0, 1024)


@pytest.mark.parametrize("bins", [128, 1000])
def test_a_size_with_no_kernel_is_refused(bins):
    with pytest.raises(ValueError, match="no kernel"):
        fused_rows([np.ones(9000, np.complex64)], np.ones(bins), 1)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 40_000), min_size=1, max_size=8), st.integers(1, 3000), st.integers(0, 3000), st.data())
def test_runs_hold_each_window_once_however_the_blocks_fell(sizes, hop, overlap, data):
    whole, x = IqHistory(), np.arange(sum(sizes)).astype(np.complex64)
    history = whole.begin(Block(x[:0], 1e3))
    for block in np.split(x, np.cumsum(sizes)[:-1]):
        history.hold(block)
    whole.advance(data.draw(st.integers(0, len(x))), keep=50_000)
    start, length = data.draw(st.integers(history.start, len(x))), hop + overlap
    runs = list(history.runs(start, len(x), length, hop))
    assert all(np.array_equal(run, x[int(run[0].real) :][: len(run)]) for run in runs)
    firsts = [int(first.real) for run in runs for first in run[: len(run) - length + 1 : hop]]
    assert firsts == list(range(start, len(x) - length + 1, hop))
    np.testing.assert_array_equal(history.read(0, len(x)), x[history.start : history.stop])


@pytest.mark.parametrize("each_side", [1, 2, 4, 5])
def test_widen_takes_the_largest_nearby(each_side):
    values = np.random.default_rng(0).random(30)
    assert widen(values, each_side).tolist() == [
        values[max(0, n - each_side) : n + each_side + 1].max() for n in range(30)
    ]


@pytest.mark.parametrize(("rows", "columns", "factor"), [(96, 4096, 2), (32, 256, 4), (21, 32, 4), (1, 64, 2)])
def test_patches_are_found_at_each_height(rows, columns, factor):
    rng = np.random.default_rng(rows)
    grid, weights, offsets = rng.exponential(size=(rows, columns)), *rng.random((2, columns))
    sums = (grid * weights + offsets).reshape(rows, -1, factor).sum(axis=2)
    padded = np.vstack((sums, np.zeros((-rows % 16, 1)) + offsets.reshape(-1, factor).sum(axis=1)))
    for height in HEIGHTS:
        highest = padded.reshape(-1, height, sums.shape[1]).mean(axis=1).max(axis=0)
        limits = [np.median(highest) if each == height else np.inf for each in HEIGHTS]
        narrowed, found = search(grid, weights, offsets, factor, limits)
        np.testing.assert_allclose(narrowed, sums, rtol=1e-5)
        np.testing.assert_array_equal(found, highest > np.median(highest))


@pytest.mark.parametrize("name", ["cu8", "cs8", "cs16", "cu16", "ci16_be", "cs32"])
@pytest.mark.parametrize("count", [1 << 17, (1 << 17) + 1])
def test_a_long_read_gives_the_samples_and_the_peak_of_a_plain_one(tmp_path, name, count):
    dtype, path = parse_format(name).dtype, tmp_path / "codes"
    limits = np.iinfo(dtype)
    codes = np.random.default_rng(0).integers(limits.min + 9, limits.max - 9, 2 * count + 6).astype(dtype)
    codes[-1] = limits.min
    codes.tofile(path)
    recording = open_recording(path, SourceOptions(format=name, sample_rate_hz=20e6))
    samples, peak = recording.read_with_peak(3, count)
    np.testing.assert_array_equal(samples, recording.read(3, count))
    assert peak == peak_of(samples) >= recording.sample_format.clip_level
