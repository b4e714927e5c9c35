import numpy as np
import pytest

from monitor.core.stream import Block, Tuning
from monitor.detect.spectra import Spectra
from monitor.display import detail
from monitor.display.framing import Framer
from monitor.schema.frames import CODE_ZERO_DB, unpack_trace
from monitor.sources import open_recording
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
