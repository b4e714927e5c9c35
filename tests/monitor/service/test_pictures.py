import numpy as np
import pytest

from monitor.core.stream import Block, Tuning
from monitor.detect.spectra import Spectra
from monitor.display import cutout, detail
from monitor.display.framing import Framer
from monitor.schema.frames import CODE_ZERO_DB, unpack_trace
from monitor.sources import open_recording
from tests import signals
from tests.monitor.service import samples

RATE_HZ = 1e6


def spectra(power, start_s=0.0, gap=False, center_hz=None, one_sided=False):
    power = power.astype(np.float32)
    return Spectra(
        power=power, start_s=start_s, row_s=5e-4, tuning=Tuning(RATE_HZ, center_hz, one_sided), gap=gap, floor=power[0]
    )


def tones(count, *offsets_hz):
    time_s = np.arange(count) / RATE_HZ
    return sum(0.1 * np.exp(2j * np.pi * offset_hz * time_s) for offset_hz in offsets_hz).astype(np.complex64)


def level_at(picture, hz):
    return unpack_trace(picture.mean)[int((hz - picture.low_hz) / picture.bin_hz)]


def test_a_frame_keeps_one_loud_row_and_averages_as_power():
    power = np.full((64, 1000), 1e-7)
    power[37, 700] = 1e-1
    (reduced,) = Framer().add(spectra(power))
    picture = reduced.picture
    assert picture.codes.shape == (8, 1000)
    assert picture.stop_s == pytest.approx(0.032)
    # Bins are 1 kHz wide, so a density is 30 dB below the power in a bin.
    assert picture.codes[4, 700] + CODE_ZERO_DB == -40
    assert np.count_nonzero(picture.codes + CODE_ZERO_DB != -100) == 1
    assert level_at(picture, 200e3 + 499) == pytest.approx(-40 - 10 * np.log10(64), abs=0.05)


def test_a_frame_never_spans_a_gap_or_a_retune():
    framer, power = Framer(), np.ones((4, 16))
    pieces = [
        spectra(power),
        spectra(power, 0.002),
        spectra(power, 1.0, gap=True),
        spectra(power, 1.002, gap=True, center_hz=1e8),
    ]
    out = [reduced for piece in pieces for reduced in framer.add(piece)] + framer.flush()
    assert [(each.picture.start_s, each.gap) for each in out] == [(0.0, False), (1.0, True), (1.002, True)]


def test_a_real_valued_stream_is_framed_from_zero_upwards():
    framer, power = Framer(), np.full((64, 1000), 1e-7)
    power[:, 700] = 1e-1
    (reduced,) = framer.add(spectra(power, one_sided=True))
    assert (reduced.picture.low_hz, reduced.picture.bins, len(reduced.floor)) == (-500, 500, 1000)
    assert level_at(reduced.picture, 200e3) == -40


def test_a_fast_replay_sends_no_more_frames_for_each_second_of_the_clock():
    framer = Framer()
    framer.speed = 10
    out = [reduced for step in range(320) for reduced in framer.add(spectra(np.ones((64, 16)), step * 0.032))]
    assert len(out) == 40


def test_noise_reads_at_its_density_whatever_the_zoom():
    noise = (np.random.default_rng(0).standard_normal(1 << 20) * 0.01).astype(np.float32).view(np.complex64)
    for band_hz in ((-5e5, 5e5), (1e4, 3e4)):
        picture = detail.fitted_picture(Block(noise, RATE_HZ), band_hz, 800, 400)
        mean_db = 10 * np.log10(np.mean(10 ** (unpack_trace(picture.mean) / 10)))
        # Ten thousand or more independent values: one standard deviation is under 0.05 dB.
        assert mean_db == pytest.approx(10 * np.log10(2e-4 / RATE_HZ), abs=0.2)


@pytest.mark.parametrize("piece", [3001, 1 << 16])
def test_magnified_rows_part_close_tones_and_follow_each_other(piece):
    stream, magnifier = tones(600_000, 100_000, 100_100), detail.Magnifier((1e8 + 95e3, 1e8 + 105e3), 800)
    blocks = (Block(stream[at : at + piece], RATE_HZ, at / RATE_HZ, 1e8) for at in range(0, len(stream), piece))
    pictures = list(filter(None, map(magnifier.add, blocks)))
    last = pictures[-1]
    assert min(level_at(last, 1e8 + 100_000), level_at(last, 1e8 + 100_100)) > level_at(last, 1e8 + 100_050) + 20
    assert [each.start_s for each in pictures[1:]] == pytest.approx([each.stop_s for each in pictures[:-1]])


def test_the_overview_shows_a_blip_at_its_time_and_frequency(tmp_path):
    codes = detail.overview(open_recording(samples.write_scene(tmp_path / "g001_100M_1000k.cf32")))
    column = codes[:, round((0.5 + samples.BLIP_HZ / RATE_HZ) * detail.OVERVIEW_BINS)]
    assert column.argmax() / len(codes) * samples.LENGTH_S == pytest.approx(samples.BLIP_S, abs=0.003)
    assert column.max() > np.median(column) + 20


def drift(picture):
    """How far each row's pattern lies above that of the row before, in bins."""
    power = 10 ** (picture.codes / 10)
    spectra = np.fft.rfft(power - power.mean(axis=0), axis=1)
    shift = np.argmax(np.fft.irfft((spectra[1:] * spectra[:-1].conj()).sum(axis=0)))
    return (shift + picture.bins // 2) % picture.bins - picture.bins // 2


@pytest.mark.parametrize("rows_per_sweep", [0.55, 0.9, 1.1, 1.3, 1.7, 5, 20])
def test_an_up_sweep_never_shows_falling_stripes(rows_per_sweep):
    x = signals.sweep(400_000, 1e6, 800e3, rows_per_sweep * 4e-3).astype(np.complex64)
    picture = detail.fitted_picture(Block(x, 1e6), (-400e3, 400e3), 50, 100)
    if rows_per_sweep > 2:
        assert drift(picture) == pytest.approx(picture.bins / rows_per_sweep, abs=1)
    else:
        # Too fast to draw, it fills its band evenly. The window's ripple is 1.4 dB.
        assert np.ptp(np.quantile(picture.codes[1:-1, 2:-2], (0.01, 0.99))) <= 3


@pytest.mark.parametrize("period", [60, 333, 1200])
def test_a_fast_sweep_opens_with_a_few_periods_that_rise(period):
    rng = np.random.default_rng(0)
    x = (signals.sweep(32768, 1, 0.5, period) + 0.4 * signals.gaussian(rng, 32768)).astype(np.complex64)
    first, stop = cutout.legible_stretch(x)
    assert 4 <= (stop - first) / period <= 8
    assert drift(cutout.cutout_picture(Block(x, 1e6), (first, stop), 64, 40)) > 0


@pytest.mark.parametrize("kind", ["noise", "carrier", "fsk", "silence"])
def test_what_does_not_repeat_is_shown_whole(kind):
    rng = np.random.default_rng(0)
    x = {"fsk": signals.fsk(rng, 8192, 1, 0.05, 0.1), "carrier": 1, "noise": 0, "silence": 0}[kind]
    x = (x + 0.1 * signals.gaussian(rng, 8192)) * (kind != "silence")
    assert cutout.legible_stretch(x.astype(np.complex64)) == (0, 8192)


@pytest.mark.parametrize(("width", "period"), [(20, 5000), (100, 9000), (300, 1000), (3000, 8000)])
def test_the_close_up_lands_on_a_pulse(width, period):
    on = (np.arange(32768) - 700) % period < width
    x = (on + 0.1 * signals.gaussian(np.random.default_rng(0), len(on))).astype(np.complex64)
    first, stop = cutout.stretch_on_signal(x, 400)
    assert on[first:stop].sum() >= min(width, 200) and np.mean(cutout.is_on(x) == on) > 0.98
