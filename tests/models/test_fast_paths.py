import numpy as np
import pytest
import torch
from scipy import fft, signal

from models.core.labels import JAMMERS
from models.dsp import decimation
from models.dsp.cutout import Capture
from models.dsp.kernels import fourier, series, vectors
from models.dsp.kernels.products import Layer
from models.dsp.transforms import fast_size, long_fft, row_ffts
from models.recognition.span_windows import network_inputs
from models.recognition.windows import windows
from tests import signals


def decimated(x, center, factor):
    return decimation.decimate(lambda start, stop: x[start:stop], 0, len(x), center, factor)


@pytest.mark.parametrize(("count", "size"), [(100, None), (8192, None), (8209, None), (9000, 63504), (70000, 65536)])
def test_the_long_fft_is_scipys(count, size):
    x = signals.gaussian(np.random.default_rng(0), count).astype(np.complex64)
    np.testing.assert_allclose(long_fft(x, size), fft.fft(x.astype(complex), size), atol=2e-6 * np.sqrt(count) * 3)


@pytest.mark.parametrize("factor", [2, 7, 300])
def test_decimation_keeps_its_band_and_lets_nothing_fold_onto_it(factor):
    def gain_db(offset):
        x = np.exp(2j * np.pi * (0.31 + offset / factor) * np.arange(40 * factor)).astype(np.complex64)
        return 20 * np.log10(np.abs(decimated(x, 0.31, factor)).max())

    clean = np.linspace(-0.5, 0.5, 9) * decimation.CLEAN_SHARE
    assert max(abs(gain_db(offset)) for offset in clean) < 0.02
    assert max(gain_db(fold + offset) for fold in (-1, 1, factor // 2) for offset in clean) < -70


@pytest.mark.parametrize("center", [-0.47, 0.0, 0.2137])
def test_a_thinned_capture_gives_the_same_cut_out_beside_a_far_stronger_neighbour(center):
    rng, count, width = np.random.default_rng(1), 240_000, 0.0125
    factor, along = Capture.factor_for(width, count), np.arange(count)
    wanted = signals.psk(rng, count, 1, 0.01)
    x = (wanted / wanted.std() + 100 * np.exp(2j * np.pi * along / factor)) * np.exp(2j * np.pi * center * along)
    x = x.astype(np.complex64)
    cut = Capture(decimated(x, center, factor), factor, decimation.margin(factor)).cut_out(center, width, 20)
    times = cut.skipped + np.arange(len(cut.samples)) / cut.rate
    expected = np.interp(times, along, wanted)
    # The cut-out is centred to the nearest bin, so its phase may turn slowly.
    likeness = np.abs((cut.upright * expected.conj())[: len(times) // 100 * 100].reshape(100, -1).mean(axis=1))
    assert factor >= 19
    assert likeness.mean() > 0.99 * np.sqrt(np.mean(np.abs(expected) ** 2))


def test_span_windows_get_the_inputs_that_a_cut_out_would():
    x = (signals.sweep(1024, 1, 0.6, 256) + 0.02 * signals.gaussian(np.random.default_rng(0), 1024)).astype(
        np.complex64
    )
    doubled = fft.ifft(fft.ifftshift(np.pad(fft.fftshift(fft.fft(x)), 512))) * 1000
    ours, theirs = network_inputs(torch.from_numpy(x)[None] * 1e-6)[0].numpy(), windows(doubled)[0]
    # The cut-out's window is centred on its energy, and so may lie a few samples away.
    for mine, other in zip(ours, theirs, strict=True):
        assert min(np.abs(np.roll(mine, shift) - other)[16:-16].mean() for shift in range(-12, 13)) < 0.08


def test_every_window_of_a_sweep_is_named_and_those_of_noise_are_not(recognisers):
    rng = np.random.default_rng(2)
    noise = signals.gaussian(rng, 40 * 1024).astype(np.complex64)
    sweep = (signals.sweep(len(noise), 1, 0.8, 200) + 0.1 * noise).astype(np.complex64)
    assert recognisers.count_windows([sweep[:99], sweep[99:]])()[JAMMERS.index("linear-sweep")] >= 38
    assert recognisers.count_windows([noise])()[-1] >= 38


@pytest.mark.parametrize("size", [*fourier.SIZES[:12], *fourier.SIZES[20::37], 1 << 20])
@pytest.mark.parametrize("is_real", [False, True])
def test_the_fft_kernels_are_scipys(size, is_real):
    rows = 1 + 70_000 // size
    x = signals.gaussian(np.random.default_rng(size), rows * size + 1).astype(np.complex64)[1:].reshape(rows, size)
    x = x.real if is_real else x
    assert fourier.has_kernel(x)
    np.testing.assert_allclose(row_ffts(x), fft.fft(x.astype(complex)), atol=6e-6 * np.sqrt(size))


def test_a_fast_size_is_never_shorter_and_little_longer():
    for count in np.geomspace(100, 1e6, 300).astype(int).tolist():
        assert count <= fast_size(count) <= 1.12 * count


@pytest.mark.parametrize(("count", "factor"), [(10, 2), (4001, 3), (200_003, 2), (200_003, 77)])
def test_decimation_is_the_same_wherever_it_starts(count, factor):
    x = signals.gaussian(np.random.default_rng(0), count).astype(np.complex64)
    whole, later = decimated(x, 0.2, factor), decimated(x[3 * factor :], 0.2, factor)
    assert len(whole) == max(0, count // factor - 7)
    np.testing.assert_allclose(whole[3:], later, atol=1e-6)


@pytest.mark.parametrize("reach", [3, 40, 5000])
def test_prominent_peaks_are_scipys(reach):
    values = np.round(3 * np.random.default_rng(reach).standard_normal(3000))
    theirs, found = signal.find_peaks(values, prominence=4, wlen=2 * reach + 1)
    ours, prominences = series.prominent_peaks(values, 4.0, reach)
    assert len(theirs) > 100
    assert (ours.tolist(), prominences.tolist()) == (theirs.tolist(), found["prominences"].tolist())


@pytest.mark.parametrize(("count", "size"), [(512, 2), (3 * 4096 + 64, 16), (8192, 64)])
def test_group_sums(count, size):
    values = np.random.default_rng(0).random(count, np.float32)
    np.testing.assert_allclose(series.group_sums(values, size), values.reshape(-1, size).sum(axis=1), rtol=1e-5)


def test_a_layer_refuses_rows_that_its_input_does_not_hold():
    layer = Layer(np.ones((6, 32), np.float32), np.full(32, -7, np.float32), is_rectified=True)
    x = np.arange(12, dtype=np.float32) / 4
    assert layer(x, 4, 2)[:, 5].tolist() == [0, 0, 2.75, 5.75]
    with pytest.raises(ValueError, match="does not hold"):
        layer(x, 4, 3)


def test_a_kernel_is_compiled_once_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    def doubled():
        written.append(kernel := vectors.Function(arrays=1, numbers=0))
        kernel.arrays[0][0] = kernel.arrays[0][0] * 2
        return kernel

    monkeypatch.setattr(vectors, "_folder", lambda: tmp_path)
    written, x = [], np.ones(16, np.float32)
    for _ in range(2):
        vectors.machine_code(doubled)()(x)
    assert len(written) == 1
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    vectors.machine_code(doubled)()(x)
    assert (len(written), x.tolist()) == (2, [8] * 16)
