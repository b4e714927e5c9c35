"""Clipping is found from the samples, in any format and by any path."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import hilbert

from monitor.core.errors import InputError
from monitor.core.stream import Block
from monitor.engine.clipping import ClipMeter
from monitor.feed import SourceOptions, open_feed
from monitor.offline import analyze_samples, analyze_stream, ended
from monitor.schema.messages import Alert
from monitor.sources import open_recording
from tests.signals import fsk, gaussian, ook, psk, sweep

RATE_HZ, COUNT = 250e3, 40_000
RNG = np.random.default_rng(0)
NOISE = gaussian(RNG, COUNT)
CARRIER = np.exp(2j * np.pi * 0.0731 * np.arange(COUNT))
CONSTANT_ENVELOPE = {
    "tone": CARRIER,
    "tone at a quarter of the rate": 1j ** np.arange(COUNT),
    "tone of period 1000": np.exp(2j * np.pi * np.arange(COUNT) / 1000),
    "msk": fsk(RNG, COUNT, RATE_HZ, 2500, 625),
    "gmsk": fsk(RNG, COUNT, RATE_HZ, 2500, 625, 0.3),
    "phase modulation": np.exp(1j * np.clip(2 * np.sin(np.arange(COUNT) / 77.7), -1, 1)),
    "sweep": sweep(COUNT, RATE_HZ, 100e3, 0.01),
    "keyed carrier": ook(RNG, COUNT, RATE_HZ, 1000) * CARRIER,
    "square qpsk": psk(RNG, COUNT, RATE_HZ, 25e3, roll_off=None),
}


def converted(samples, bits):
    """As floats with a full scale of 1, and which of them are on a rail."""
    full = 2 ** (bits - 1)
    codes = np.clip(np.rint(samples.astype(complex).view(float) * full), -full, full - 1)
    on_rail = ((codes == -full) | (codes == full - 1)).reshape(-1, 2).any(axis=1)
    return (codes / full).astype(np.float32).view(np.complex64), on_rail


def count_of(samples, piece=COUNT, **facts):
    meter, block = ClipMeter(), Block(samples.astype(np.complex64), RATE_HZ, **facts)
    for first in range(0, len(samples), piece):
        meter.add(block.samples[first : first + piece], block)
    return meter.take()[0]


def raised(messages):
    return [each.kind for each in messages if isinstance(each, Alert) and each.state == "raised"]


@pytest.mark.parametrize("bits", [8, 12, 24])
@pytest.mark.parametrize(
    "signal",
    [0.5 * NOISE, 3 * NOISE, 1.2 * CARRIER + 0.01 * NOISE, 10 * CARRIER + 0.1 * NOISE, 0.3 * NOISE + 0.6],
    ids=["noise", "loud noise", "tone", "loud tone", "one-sided"],
)
def test_every_sample_on_a_rail_is_counted_at_any_scale(signal, bits):
    samples, on_rail = converted(signal, bits)
    assert on_rail.mean() > 0.005
    for scaled in (samples, samples / 16, samples * 2048, samples + np.float32(0.003)):
        assert count_of(scaled) == count_of(scaled, piece=997) == on_rail.sum()


@pytest.mark.parametrize("name", CONSTANT_ENVELOPE)
def test_a_constant_envelope_is_not_clipping(name):
    signal = CONSTANT_ENVELOPE[name]
    assert count_of(signal) == count_of(signal + 1e-3 * NOISE) == 0
    for codes in (3, 20, 33, 64.4, 100.49, 127):
        assert count_of(converted(signal * codes / 128, 8)[0]) == 0, codes
    if name != "phase modulation":
        assert count_of(converted(signal * 127 / 128, 8)[0], clip_level=127 / 128) == 0


@pytest.mark.parametrize("bits", [1, 2, 3, 4])
def test_a_few_bits_are_not_clipping_even_at_full_scale(bits):
    samples = converted(NOISE, bits)[0] + (1 + 1j) / 2**bits
    samples /= samples.real.max()
    assert count_of(samples) == count_of(samples, clip_level=127 / 128) == 0


def test_noise_repeats_and_silence_are_not_clipping():
    for signal in (0.1 * NOISE, np.tile(0.1 * NOISE[:401], 99), 0.1 * NOISE.real, np.maximum(0.1 * NOISE.real, 0)):
        assert count_of(signal) == count_of(converted(signal, 8)[0]) == 0


def test_a_known_limit_finds_what_never_leaves_it():
    assert count_of(converted(2 + 0.01 * NOISE, 8)[0], clip_level=127 / 128) == COUNT


def test_only_the_stored_part_of_a_real_signal_counts():
    real = np.clip(0.7 * NOISE.real, -1, 1)
    for level in (None, 1.0):
        assert count_of(real + 1j * hilbert(real).imag, one_sided=True, clip_level=level) == np.sum(abs(real) == 1)


def test_every_path_and_block_size_gives_the_same_overload(recognisers, tmp_path):
    samples, on_rail = converted(0.01 * NOISE + 1.3 * CARRIER * (np.arange(COUNT) > 30_000), 12)
    (samples.view(np.float32) * 2048).astype("<i2").tofile(tmp_path / "a.cs16")
    runs = [analyze_samples(samples / 16, RATE_HZ, recognisers)]
    for size in (333, COUNT):
        with open_feed(tmp_path / "a.cs16", SourceOptions(sample_rate_hz=RATE_HZ), block_samples=size) as feed:
            runs.append(list(analyze_stream(feed, feed.info, recognisers)))
    os.mkfifo(tmp_path / "pipe.cs16")
    with open_feed(tmp_path / "pipe.cs16", SourceOptions(sample_rate_hz=RATE_HZ)) as feed:
        (tmp_path / "pipe.cs16").write_bytes((tmp_path / "a.cs16").read_bytes())
        runs.append(list(analyze_stream(feed, feed.info, recognisers)))
    for messages in runs:
        assert raised(messages) == ["overload"]
        assert messages[-1].clipped_fraction == pytest.approx(on_rail.mean(), abs=1e-6)
    assert len({tuple((m.stream_s, m.message) for m in run if isinstance(m, Alert)) for run in runs}) == 1


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros((500, 2)), r"shape \(500, 2\)"),
        (np.zeros((1, 500), complex), r"shape \(1, 500\)"),
        (1j, r"shape \(\)"),
        (np.zeros(500, np.uint8), "type uint8"),
        (np.array([0, 1j, np.nan, np.inf]), "2 of the samples are NaN.*index 2"),
        (np.array([0, 1e300]), "1 of the samples.*index 1"),
    ],
)
def test_an_array_that_is_no_recording_is_refused(samples, message):
    with pytest.raises(InputError, match=message):
        analyze_samples(samples, RATE_HZ, None)


def test_a_real_array_has_no_mirror_image(recognisers):
    (emission,) = ended(analyze_samples((0.1 * CARRIER + 0.01 * NOISE).real, RATE_HZ, recognisers))
    assert (emission.offset_hz, emission.power_dbfs) == pytest.approx((0.0731 * RATE_HZ, -20), rel=0.01)


def test_field_recordings_are_clipped_only_where_they_reach_their_formats_limit():
    if "BANDWATCH_FIELD_DIR" not in os.environ:
        pytest.skip("BANDWATCH_FIELD_DIR does not name a folder of field recordings")
    folder = Path(os.environ["BANDWATCH_FIELD_DIR"])
    for entry in (each for name in ("manifest.json", "more.json") for each in json.loads((folder / name).read_text())):
        recording = open_recording(folder / "recordings" / entry["file"], SourceOptions(sample_rate_hz=RATE_HZ))
        samples, level = recording.read(0, recording.samples), recording.sample_format.clip_level or np.inf
        on_rail = np.maximum(abs(samples.real), 0 if recording.one_sided else abs(samples.imag)) >= level
        for size in (3000, 50_000):
            found = [
                count_of(samples[at : at + size], one_sided=recording.one_sided) for at in range(0, len(samples), size)
            ]
            if on_rail.mean() > 0.01:
                assert sum(found) > 0.5 * on_rail.sum(), entry["file"]
            elif not on_rail.any():
                assert max(found) <= 0.002 * size, entry["file"]
