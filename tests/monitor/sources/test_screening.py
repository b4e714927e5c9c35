"""Samples that are not finite, never change, or are in another format."""

import itertools

import numpy as np
import pytest

from monitor.core.stream import Notice
from monitor.feed import SourceOptions, open_feed
from monitor.formats.misread import misread_warning
from monitor.formats.samples import parse_format
from monitor.sources import open_recording
from tests.monitor.sources.signals import blocks_of, cs16, cu8, noise, notices_of, quantise, samples_of, tone

RATE_HZ = 1000
OPTIONS = SourceOptions(sample_rate_hz=RATE_HZ)
WRITERS = {"cu8": cu8, "cs8": lambda samples: quantise(samples, "i1", 128), "cs16": cs16, "cf32": np.ndarray.tobytes}


def play(samples, tmp_path, block_samples=None, name="a.cf32"):
    samples.tofile(tmp_path / name)
    with open_feed(str(tmp_path / name), OPTIONS, block_samples=block_samples) as feed:
        return list(feed)


def outline(items):
    """Each notice's kind, and each unbroken run of samples as [first, count, dropped before it]."""
    runs = []
    for item in items:
        if isinstance(item, Notice):
            runs.append(item.kind)
        elif item.gap or not runs or isinstance(runs[-1], str):
            runs.append([round(item.start_s * RATE_HZ), len(item.samples), item.dropped_samples])
        else:
            runs[-1][1] += len(item.samples)
    return runs


@pytest.mark.parametrize("block_samples", [7, 100, 256, 1001, 20_000])
def test_bad_samples_become_counted_gaps_whatever_the_read_size(block_samples, tmp_path):
    samples = noise(9000)
    samples[[0, 1000, 1100, 8999]] = np.nan, np.inf, complex(0, -np.inf), 1e30
    samples[3000:5000] = np.nan
    items = play(samples, tmp_path, block_samples)
    assert outline(items) == [[1, 999, 1], [1101, 1899, 101], "faulty", "restored", [5000, 3999, 2000], [9000, 0, 1]]
    np.testing.assert_array_equal(samples_of(items), samples[np.r_[1:1000, 1101:3000, 5000:8999]])
    assert np.isfinite(open_recording(tmp_path / "a.cf32", OPTIONS).read(0, 9000)).all()


def test_a_short_file_of_nothing_but_nan_is_reported_and_counted(tmp_path):
    items = play(np.full(500, np.nan, np.complex64), tmp_path)
    assert outline(items) == ["faulty", [500, 0, 500]]
    assert "NaN" in items[0].message


def test_the_report_of_nan_clears_when_a_loop_comes_round_to_good_samples(tmp_path):
    samples = noise(2000)
    samples[500:1990] = np.nan
    samples.tofile(tmp_path / "a.cf32")
    with open_feed(str(tmp_path / "a.cf32"), OPTIONS, loop=True, block_samples=2000) as feed:
        assert outline(itertools.islice(feed, 4)) == [[0, 500, 0], "faulty", "restored", [2000, 500, 1500]]


def test_a_nan_in_a_real_signal_costs_one_sample(tmp_path):
    real = noise(5000).real.copy()
    real[2000] = np.nan
    real.tofile(tmp_path / "a.raw")
    with open_feed(str(tmp_path / "a.raw"), OPTIONS.merged(SourceOptions(format="rf32_le"))) as feed:
        assert outline(feed) == [[0, 2000, 0], [2001, 2999, 1]]


@pytest.mark.parametrize("block_samples", [7, 999, 1000, 20_000])
def test_a_second_of_zeros_is_reported_until_it_ends(block_samples, tmp_path):
    samples = noise(9000)
    samples[500:1499] = samples[3210:6000] = 0
    assert outline(play(samples, tmp_path, block_samples)) == [
        [0, 4210, 0],
        "faulty",
        [4210, 1790, 0],
        "restored",
        [6000, 3000, 0],
    ]


@pytest.mark.parametrize(("name", "byte"), [("a.cf32", 0), ("a.cs16", 0), ("a.cu8", 0), ("a.cu8", 127)])
def test_a_short_file_of_zeros_is_reported(name, byte, tmp_path):
    items = play(np.full(800, byte, np.uint8), tmp_path, name=name)
    (notice,) = notices_of(items)
    assert notice.kind == "faulty" and "all zero" in notice.message and blocks_of(items)


@pytest.mark.parametrize("read_as", WRITERS)
@pytest.mark.parametrize("written", WRITERS)
@pytest.mark.parametrize("signal", [noise(8192, 0.03), tone(8192)], ids=["noise", "tone"])
def test_a_wrong_format_is_named(signal, written, read_as):
    warning = misread_warning(WRITERS[written](signal), parse_format(read_as))
    assert warning is None if written == read_as else warning.endswith(f"Try --format {written}.")


@pytest.mark.parametrize("written", WRITERS)
def test_no_warning_for_receivers_at_their_extremes(written):
    rng = np.random.default_rng(0)
    symbols = np.exp(0.25j * np.pi * (2 * rng.integers(4, size=8192) + 1))
    signals = [noise(8192, sigma) for sigma in (1e-4, 1e-3, 0.004, 0.3, 1.2, 5)]
    signals += [gain * tone(8192, offset_hz) for gain in (3.9, 8, 30) for offset_hz in (0, 1234, 62_500, 124_000)]
    signals += [symbols + noise(8192), 1.35 * symbols + noise(8192), 0.1 * symbols.real + 0j, noise(8192) + 0.3]
    signals += [0.5 * symbols.real + noise(8192)]
    for index, signal in enumerate(signals):
        assert misread_warning(WRITERS[written](signal.astype(np.complex64)), parse_format(written)) is None, index


WIDE = {
    "cf32": ("<f4", 1),
    "cf64": ("<f8", 1),
    "cf32_be": (">f4", 1),
    "cf64_be": (">f8", 1),
    "ci16_le": ("<i2", 2**15),
    "ci16_be": (">i2", 2**15),
    "cu16_le": ("<u2", 2**15, 2**15 - 0.5),
    "cs32": ("<i4", 2**31),
}


@pytest.mark.parametrize(
    ("written", "read_as"),
    [
        *itertools.permutations(["cf32", "cf64", "cf32_be", "cf64_be"], 2),
        *itertools.permutations(["ci16_le", "ci16_be"]),
        *itertools.permutations(["ci16_le", "cu16_le"]),
        *itertools.permutations(["ci16_le", "cs32"]),
        *itertools.product(["cf32", "cf64"], ["cs32", "cu16_le", "ci16_be", "ci16_le"]),
    ],
)
def test_a_datatype_that_contradicts_the_samples_is_named(written, read_as):
    warning = misread_warning(quantise(noise(8192, 0.03), *WIDE[written]), parse_format(read_as))
    assert warning.endswith(f"Try --format {written}.")


@pytest.mark.parametrize("written", WIDE)
def test_no_warning_for_wide_formats_at_any_level(written):
    signals = [noise(8192, sigma) for sigma in (1e-4, 1e-3, 0.004, 0.3, 1.2, 5)]
    signals += [gain * tone(8192, offset_hz) for gain in (1, 3.9, 8, 30) for offset_hz in (0, 1234, 62_500)]
    signals += [noise(8192).real + 0j, 1j * noise(8192).real, noise(8192) + 0.3, np.round(noise(8192) * 256) / 256]
    for index, signal in enumerate(signals):
        data = quantise(signal.astype(np.complex64), *WIDE[written])
        assert misread_warning(data, parse_format(written)) is None, index


def test_a_misread_file_says_so_before_its_samples(tmp_path):
    first, *rest = play(np.frombuffer(cu8(tone(8192)), np.uint8), tmp_path, name="a.cs8")
    assert first.kind == "faulty" and "--format cu8" in first.message
    assert len(samples_of(rest)) == 8192
