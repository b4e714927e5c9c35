import json
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import sigmf

from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from monitor.formats.names import read_name
from monitor.sources import MissingFormat, MissingRate, open_recording
from tests.monitor.sources.forms import CENTER_HZ, GIVEN, Form, chunk, forms, libsndfile, sdriq, sigmf_meta, tar, wav
from tests.monitor.sources.signals import RATE_HZ, cs16, noise, notices_of, samples_of, tone

SIGNAL = scipy.signal.hilbert(tone(40_000).real).astype(np.complex64)
FORMS = forms(SIGNAL)
DATA = cs16(tone(1000))
WAV = wav(chunk(b"data", DATA))


def pair(meta):
    return Form("a.sigmf-meta", meta, beside=("a.sigmf-data", DATA))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_samples_and_facts(name, tmp_path):
    form = FORMS[name]
    with open_feed(str(form.save(tmp_path)), form.options) as feed:
        info, items = feed.info, list(feed)
    assert (info.sample_rate_hz, info.center_hz, info.samples) == (RATE_HZ, CENTER_HZ, len(SIGNAL))
    assert info.start_time == form.start_time
    assert not notices_of(items) and not any(block.gap or block.retuned for block in items)
    samples = samples_of(items)
    assert len(samples) == len(SIGNAL)
    # The Hilbert filter has an edge at each end. 8-bit files may be a whole code off in both I and Q.
    inner = slice(512, -512) if items[0].one_sided else slice(None)
    assert np.abs(samples - SIGNAL)[inner].max() < 1.5 / 128


@pytest.mark.parametrize("datatype", ["cf32_be", "ci32_le", "ci16_be", "cu16_le", "ci8", "cu8"])
def test_datatypes_agree_with_the_sigmf_library(datatype, tmp_path):
    content = noise(500).byteswap().tobytes() if datatype == "cf32_be" else np.random.default_rng(0).bytes(4000)
    path = Form("a.sigmf-meta", sigmf_meta(datatype), beside=("a.sigmf-data", content)).save(tmp_path)
    expected = sigmf.fromfile(str(path), skip_checksum=True).read_samples()
    assert open_recording(path).sample_format.datatype == datatype
    # It puts an unsigned zero half a code higher.
    np.testing.assert_allclose(
        open_recording(path).read(0, 10_000), expected, atol=0.006 if datatype == "cu8" else 3e-5
    )


def test_options_override_metadata_which_overrides_the_name(tmp_path):
    path = Form("x_1000000SPS_137100000Hz.wav", WAV).save(tmp_path)
    recording = open_recording(path)
    assert (recording.info.sample_rate_hz, recording.info.center_hz) == (RATE_HZ, 137.1e6)
    assert recording.origins == {
        "format": "the WAV header",
        "sample_rate_hz": "the WAV header",
        "center_hz": "the file name",
    }
    overridden = open_recording(path, SourceOptions(sample_rate_hz=48e3))
    assert (overridden.info.sample_rate_hz, overridden.origins["sample_rate_hz"]) == (48e3, "--rate")


@pytest.mark.parametrize(
    "name",
    [
        "capture_2048000.cu8",
        "tv_8MHz_at_474MHz.cu8",
        "20240102_030405.cu8",
        "ism_433,92MHz.cu8",
        "ism_433_92MHz.cu8",
        "5G_10M.cu8",
        "lte_20MHz.cs8",
        "20240102_030405_433_92MHz.cu8",
        "20240102_030405_8MHz_474MHz.cu8",
    ],
)
def test_an_ambiguous_name_gives_no_facts(name):
    facts = read_name(name)
    assert (facts.sample_rate_hz, facts.center_hz, facts.start_time) == (None, None, None)


def test_a_name_that_is_not_utf_8_can_be_sent_in_a_message(tmp_path):
    path = Form(os.fsdecode("café.wav".encode("latin-1")), WAV).save(tmp_path)
    assert open_recording(path).info.name == "caf\ufffd.wav"


def test_a_size_that_wrapped_at_4_gib_is_unwrapped(tmp_path):
    path = tmp_path / "long.wav"
    with path.open("wb") as file:
        file.write(wav(chunk(b"data", b"", len(DATA))))
        file.seek(2**32, os.SEEK_CUR)
        file.write(DATA + chunk(b"LIST", bytes(20)))
    recording = open_recording(path)
    assert recording.info.samples == 2**30 + 1000
    np.testing.assert_allclose(recording.read(2**30, 5000), tone(1000), atol=1e-4)


def test_a_real_signal_is_one_sided_at_its_level_whatever_the_read_size(tmp_path):
    real = 0.5 * np.cos(2 * np.pi * 0.1 * np.arange(70_000))
    path = Form("a.wav", libsndfile(real, "FLOAT")).save(tmp_path)
    whole = open_recording(path).read(0, 70_000)
    np.testing.assert_allclose(whole[512:-512], 0.5 * np.exp(2j * np.pi * 0.1 * np.arange(512, 69_488)), atol=1e-4)
    with open_feed(str(path), block_samples=997) as feed:
        blocks = list(feed)
    assert all(block.one_sided for block in blocks)
    np.testing.assert_array_equal(samples_of(blocks), whole)


def test_mono_saved_as_stereo_is_read_as_mono(tmp_path):
    real = tone(5000).real.copy()
    stereo = open_recording(Form("stereo.wav", libsndfile(np.stack([real, real], axis=1), "PCM_16")).save(tmp_path))
    mono = open_recording(Form("mono.wav", libsndfile(real, "PCM_16")).save(tmp_path))
    assert stereo.one_sided
    np.testing.assert_array_equal(stereo.read(0, 5000), mono.read(0, 5000))


def test_sigmf_retunes_and_gaps_are_followed(tmp_path):
    captures = [
        {},
        {"sample_start": 200, "frequency": 868e6},
        {"sample_start": 400, "frequency": 868e6, "global_index": 650},
        {"sample_start": 600, "frequency": None, "datetime": "2024-01-02T03:04:07.0008Z"},
    ]
    path = str(pair(sigmf_meta(captures=captures)).save(tmp_path))
    with open_feed(path) as feed:
        found = [
            (round(b.start_s * RATE_HZ), len(b.samples), b.center_hz, b.retuned, b.gap, b.dropped_samples) for b in feed
        ]
    assert found == [
        (0, 200, CENTER_HZ, False, False, 0),
        (200, 200, 868e6, True, False, 0),
        (650, 200, 868e6, False, True, 250),
        (500_850, 400, None, True, True, 500_000),
    ]
    with open_feed(path, start_s=1.0) as feed:
        assert [(block.start_s, block.gap) for block in feed] == [(500_850 / RATE_HZ, False)]


@pytest.mark.parametrize(
    ("form", "error", "message"),
    [
        (Form("a.cu8", DATA), MissingRate, "--rate"),
        (Form("a.bin", DATA, GIVEN), MissingFormat, "--format"),
        (Form("a.cu8", b"", GIVEN), InputError, "is empty"),
        (Form("a.cf32", b"\1\2\3", GIVEN), InputError, "holds no samples"),
        (Form("a.cu8", DATA, SourceOptions(sample_rate_hz=2.4)), InputError, "outside the limits"),
        (Form("a.cu8", DATA, SourceOptions(sample_rate_hz=float("nan"))), InputError, "outside the limits"),
        (Form("a.cu8", DATA, GIVEN.merged(SourceOptions(format="int7"))), InputError, "not a sample format"),
        (Form("a.cu8", b"version https://git-lfs.github.com/spec/v1\n", GIVEN), InputError, "git lfs pull"),
        (Form("a.cu8", b"<html>\r\n404</html>", GIVEN), InputError, "is text"),
        (Form("a.cu8.gz", DATA, GIVEN), InputError, "not compressed as its name says"),
        (Form("a.wav", DATA), InputError, "WAV header"),
        (Form("a.wav", WAV[:30]), InputError, "cut or damaged"),
        (Form("a.wav", WAV[:44]), InputError, "holds no samples"),
        (Form("a.wav", wav(chunk(b"data", DATA), channels=6)), InputError, "6 channels"),
        (Form("a.wav", wav(chunk(b"data", DATA), encoding=7, bits=8)), InputError, "compressed"),
        (Form("a.wav", wav(chunk(b"data", DATA), rate_hz=0)), MissingRate, "--rate"),
        (Form("a.wav", wav(chunk(b"JUNK", b"") * 5000)), InputError, "tiny WAV chunks"),
        (pair(b'{"captures": [' + b"{}," * 100_000 + b"{}]}"), InputError, "more than 100,000 captures"),
        (Form("a.sigmf", tar({"x" * (5 << 20): b""})), InputError, "headers are too large"),
        (Form("a.sdriq", b"\1" + sdriq(DATA, 16)[1:]), InputError, "checksum"),
        (Form("a.sigmf-data", DATA), InputError, "needs a.sigmf-meta"),
        (Form("a.sigmf-meta", sigmf_meta()), InputError, "a.sigmf-data, which is missing"),
        (pair(sigmf_meta()[:-9]), InputError, "not valid SigMF"),
        (pair(b"[" * 100_000), InputError, "not valid SigMF"),
        (pair(sigmf_meta().decode().encode("utf-16")), InputError, "Save it as UTF-8"),
        (pair(sigmf_meta(sample_rate="2,4M")), InputError, "core:sample_rate"),
        (pair(sigmf_meta(sample_rate=1e300)), InputError, "outside the limits"),
        (pair(sigmf_meta(num_channels=10**9)), InputError, "core:num_channels"),
        (pair(sigmf_meta(captures=[{"sample_start": 9}, {}])), InputError, "not in order"),
        (pair(sigmf_meta(captures=[{}, {"sample_start": 9, "global_index": 2**60}])), InputError, "limit"),
        (Form("a.sigmf", DATA), InputError, "not a whole SigMF archive"),
        (Form("a.sigmf", tar({"a.sigmf-meta": b"", "b.sigmf-meta": b""})), InputError, "holds 2 SigMF recordings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(form, error, message, tmp_path):
    with pytest.raises(error, match=message):
        open_recording(form.save(tmp_path), form.options)


def test_paths_that_are_not_recordings(tmp_path):
    for path, message in [
        (tmp_path / "none.cu8", "no such file"),
        (tmp_path, "is a folder"),
        (tmp_path / ("x" * 999), "too long"),
    ]:
        with pytest.raises(InputError, match=message):
            open_feed(str(path), GIVEN)


def test_oversized_metadata_is_refused_unread(tmp_path):
    path = pair(b"{").save(tmp_path)
    os.truncate(path, 100 << 30)
    with pytest.raises(InputError, match="limit of 64 MiB"):
        open_recording(path)


def test_sigmf_cannot_reach_outside_its_folder(tmp_path):
    secret, folder = tmp_path / "secret", tmp_path / "inside"
    secret.write_bytes(DATA)
    folder.mkdir()
    (folder / "link").symlink_to(secret)
    attempts = [
        *(Form("a.sigmf-meta", sigmf_meta(dataset=name)) for name in ("../secret", str(secret), "..\\secret", "link")),
        Form("a.sigmf", tar({"a.sigmf-meta": sigmf_meta(dataset="../secret")})),
        Form("a.sigmf", tar({"a.sigmf-meta": sigmf_meta(), "a.sigmf-data": str(secret)})),
    ]
    for form in attempts:
        with pytest.raises(InputError, match=r"same folder|outside its folder|no plain file"):
            open_recording(form.save(folder))
    climbing = Form("a.sigmf", tar({"../b.sigmf-meta": sigmf_meta(), "../b.sigmf-data": DATA}))
    assert open_recording(climbing.save(folder)).info.samples == 1000
    assert sorted(tmp_path.iterdir()) == [folder, secret]


def test_field_recordings_open_whole_and_raise_no_warning():
    if "BANDWATCH_FIELD_DIR" not in os.environ:
        pytest.skip("BANDWATCH_FIELD_DIR does not name a folder of field recordings")
    folder = Path(os.environ["BANDWATCH_FIELD_DIR"])
    for entry in json.loads((folder / "manifest.json").read_text()):
        options = SourceOptions(sample_rate_hz=None if entry["format"] == "wav" else entry["sample_rate_hz"])
        recording = open_recording(folder / "recordings" / entry["file"], options)
        assert recording.origins.get("center_hz") != "the file name", entry["file"]
        assert recording.warning is None, entry["file"]
        assert recording.samples / recording.info.sample_rate_hz == pytest.approx(entry["duration_s"], rel=0.01)
