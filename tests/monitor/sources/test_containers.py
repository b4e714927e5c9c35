"""Compressed files, arrays, and containers that are refused by name."""

import gzip
import io
import json
import lzma
import os
import shutil
import struct
import tempfile
import tracemalloc
import zipfile
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.io
import zstandard

from models.core.labels import WAVEFORMS
from monitor.core.errors import InputError
from monitor.core.stream import StreamInfo, Tuning
from monitor.display import detail
from monitor.feed import SourceOptions, open_feed
from monitor.formats import compression, content, signatures
from monitor.offline.annotate import write_annotations
from monitor.offline.marks import read_marks
from monitor.offline.plot import Spectrogram
from monitor.offline.training_set import read_boxes
from monitor.sources import open_recording
from tests.monitor.sources.forms import CENTER_HZ, GIVEN, Form, forms, libsndfile, mat, npy, sigmf_meta, tar
from tests.monitor.sources.signals import RATE_HZ, cs16, cu8, noise, quantise, tone

SIGNAL = tone(5000)
DATA = cs16(SIGNAL)
FORMS = forms(SIGNAL)
PACKERS = {"gz": gzip.compress, "xz": lambda data: lzma.compress(data, preset=0), "zst": zstandard.compress}
AS_RAW = GIVEN.merged(SourceOptions(format="cs16"))


def vita_49(order=">"):
    context = struct.pack(order + "III", 0x40000003, 7, 0)
    packets = (struct.pack(order + "II", 0x10000102 | k % 16 << 16, 7) + DATA[:1024] for k in range(13, 30))
    return context + b"".join(packets)


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.cs16", DATA)
    return file.getvalue()


def gnu_radio(dict_tag):
    fields = [(b"strt", b"\x0b" + struct.pack(">Q", 149)), (b"rx_rate", b"\x04" + struct.pack(">d", RATE_HZ))]
    return b"".join(dict_tag + b"\7\2" + struct.pack(">H", len(key)) + key + value for key, value in fields) + DATA


REFUSED = [
    ("VITA 49", vita_49()),
    ("VITA 49", vita_49("<")),
    ("GNU Radio meta", gnu_radio(b"\7")),
    ("GNU Radio meta", gnu_radio(b"\x09")),
    ("MIDAS Blue", b"BLUEEEEIEEEI".ljust(512, b"\0") + DATA),
    ("Wave64", libsndfile(SIGNAL, "PCM_16", "W64")),
    ("AIFF", libsndfile(SIGNAL, "PCM_16", "AIFF")),
    ("CAF", libsndfile(SIGNAL, "PCM_16", "CAF")),
    ("FLAC", libsndfile(SIGNAL, "PCM_16", "FLAC")),
    ("zip archive", zipped()),
    ("tar archive", tar({"a.cs16": DATA})),
    ("MATLAB 7.3", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + DATA),
]


@pytest.mark.parametrize(
    ("name", "data"),
    [*REFUSED, ("iq-tar", tar({"a.xml": b"", "a.complex.1ch.int16": DATA}))],
    ids=lambda value: str(value)[:14],
)
def test_a_known_container_is_refused_by_name_whatever_its_extension(name, data, tmp_path):
    attempts = [Form(file, data, options) for file in ("a.bin", "a.wav", "a.sigmf-data") for options in (None, AS_RAW)]
    for form in [*attempts, Form("a.cs16.gz", gzip.compress(data), GIVEN)]:
        with pytest.raises(InputError, match=name) as refusal:
            open_recording(form.save(tmp_path), form.options)
        assert "--format" not in str(refusal.value)


def test_the_largest_vita_49_packets_are_recognised(tmp_path):
    packets = (struct.pack(">I", 16_000 | k << 16) + (DATA * 4)[: 4 * 15_999] for k in range(9))
    with pytest.raises(InputError, match="VITA 49"):
        open_recording(Form("a.cs16", b"".join(packets)).save(tmp_path), GIVEN)


def test_a_container_is_no_sigmf_dataset(tmp_path):
    with pytest.raises(InputError, match="VITA 49"):
        open_recording(Form("a.sigmf-meta", sigmf_meta(), beside=("a.sigmf-data", vita_49())).save(tmp_path))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *REFUSED,
        ("gzip", FORMS["gzip"].content),
        ("NumPy", npy(SIGNAL)),
        ("MATLAB", FORMS["mat"].content),
        ("sdriq", FORMS["sdriq 16"].content),
        ("text", sigmf_meta()),
    ],
    ids=lambda value: str(value)[:14],
)
def test_a_container_on_a_pipe_is_refused_before_any_sample(name, data, tmp_path):
    os.mkfifo(fifo := tmp_path / "pipe")
    with open_feed(fifo, AS_RAW) as feed, pytest.raises(InputError, match=name):
        fifo.write_bytes(data[:8000])
        feed.read(20)


def test_samples_are_not_taken_for_a_container():
    for seed in range(300):
        samples = noise(2048, 10 ** (seed % 10 / 3 - 3), seed)
        for data in (cu8(samples), cs16(samples), quantise(samples, "i1", 128), quantise(samples, ">i2", 2048)):
            assert signatures.identify(data * 8) is None


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (Form("a.npy", npy(np.zeros((4, 100), "c8"))), r"shape \(4, 100\)"),
        (Form("a.npy", npy(np.zeros((100, 2), "c8"))), r"shape \(100, 2\)"),
        (Form("a.npy", npy(np.array([{}, {}, {}]))), "type object"),
        (Form("a.npy", npy(np.arange(9))), "type int64"),
        (Form("a.npy", npy(SIGNAL), AS_RAW), "holds cf32_le, not cs16"),
        (Form("a.npy", DATA, AS_RAW), "no whole NumPy"),
        (Form("a.mat", mat({"a": SIGNAL, "b": SIGNAL})), r"several arrays \(a, b\)"),
        (Form("a.mat", mat({"s": {"iq": SIGNAL}})), "outside a struct"),
        (Form("a.mat", mat({"a": SIGNAL}, format="4"), AS_RAW), "version 5 to 7"),
        (Form("a.mat", mat({"a": SIGNAL})[:-100]), "cut or damaged"),
        (Form("a.mat", mat({"a": SIGNAL}, do_compression=True)[:-4] + bytes(4)), "cut or damaged"),
        (Form("a.mat", mat({f"v{k}": 1 for k in range(1001)})), "more than 1000 variables"),
        (Form("a.cs16.gz", gzip.compress(DATA)[:-8] + bytes(8)), "CRC"),
        (Form("a.cs16.gz", gzip.compress(gzip.compress(DATA))), "compressed with gzip"),
        (Form("a.sigmf-meta", sigmf_meta("cf64_le"), beside=("a.sigmf-data", SIGNAL.tobytes())), "Try --format cf32"),
        (Form("a.C16", DATA, beside=("a.txt", b"sample_rate=2,5M\n")), "sample_rate in .*a.txt"),
        (Form("a.npy", npy(SIGNAL.real), GIVEN.merged(SourceOptions(swap_iq=True))), "no I and Q"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(form, message, tmp_path):
    with pytest.raises(InputError, match=message):
        open_recording(form.save(tmp_path), form.options or GIVEN)


@pytest.mark.parametrize("order", "<>")
def test_matlab_doubles_stored_as_narrower_integers_agree_with_scipy(order, tmp_path):
    def element(kind, body):
        return struct.pack(order + "II", kind, len(body)) + body + bytes(-len(body) % 8)

    fields = [(6, np.array([0x806, 0], order + "u4")), (5, np.array([3, 1], order + "i4")), (1, np.array(b"x"))]
    fields += [(2, np.array([1, 2, 200], "u1")), (3, np.array([-300, 0, 5], order + "i2"))]
    packed = zlib.compress(element(14, b"".join(element(kind, values.tobytes()) for kind, values in fields)))
    header = b"MATLAB 5.0 MAT-file".ljust(124) + struct.pack(order + "HHII", 0x100, 0x4D49, 15, len(packed))
    path = Form("a.mat", header + packed).save(tmp_path)
    np.testing.assert_array_equal(open_recording(path, GIVEN).read(0, 9), scipy.io.loadmat(path)["x"].ravel())


LONG = {
    "a.cf32.gz": lambda x: gzip.compress(x.tobytes(), 0),
    "a.cf32.zst": lambda x: zstandard.compress(x.tobytes()),
    "rows.npy": lambda x: npy(np.stack([x.real, x.imag])),
    "a.mat": lambda x: mat({"x": x}, do_compression=True),
    "columns.mat": lambda x: mat({"x": np.stack([x.real, x.imag], axis=1)}),
}


@pytest.mark.parametrize("name", LONG)
def test_a_long_file_opens_in_bounded_memory_and_reads_anywhere(name, tmp_path):
    samples = np.tile(noise(1001), 4000)
    path = Form(name, LONG[name](samples)).save(tmp_path)
    tracemalloc.start()
    recording = open_recording(path, GIVEN)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < samples.nbytes / 2
    for first in (3_900_000, 0, 1_000_003):
        np.testing.assert_array_equal(recording.read(first, 300_000), samples[first : first + 300_000])


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_cut_compressed_file_is_read_as_far_as_it_goes(suffix, tmp_path):
    samples = noise(100_000)
    recording = open_recording(
        Form(f"a.cf32.{suffix}", PACKERS[suffix](samples.tobytes())[:-999]).save(tmp_path), GIVEN
    )
    assert 80_000 < recording.samples < 100_000 and "cut short" in recording.notes[0]
    np.testing.assert_array_equal(recording.read(0, 10**6), samples[: recording.samples])


@pytest.mark.parametrize("suffix", [*PACKERS, "mat"])
def test_a_bomb_is_refused(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "FREE_EXPANSION_BYTES", 1 << 20)
    zeros = np.zeros(1 << 20, np.complex64)
    data = mat({"x": zeros}, do_compression=True) if suffix == "mat" else PACKERS[suffix](zeros.tobytes())
    with pytest.raises(InputError, match="more than 200 times its size"):
        open_recording(Form(f"a.cf32.{suffix}", data).save(tmp_path), GIVEN)


def test_an_xz_dictionary_cannot_take_any_amount_of_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_XZ_MEMORY_BYTES", 1 << 20)
    with pytest.raises(InputError, match="Memory usage limit"):
        open_recording(Form("a.cs16.xz", lzma.compress(DATA)).save(tmp_path), GIVEN)


def test_a_compressed_recording_in_a_training_folder_is_used(tmp_path):
    meta = json.loads(sigmf_meta()) | {"annotations": [{"core:label": WAVEFORMS[0]}]}
    archive = tar({"a.sigmf-meta": json.dumps(meta).encode(), "a.sigmf-data": DATA * 9})
    Form("a.sigmf.gz", gzip.compress(archive)).save(tmp_path)
    (box,), _ = read_boxes(tmp_path, WAVEFORMS, {})
    assert (box.first, box.stop) == (0, 45_000)


def test_a_plot_keeps_offsets_true_when_the_rate_changes():
    plot = Spectrogram(StreamInfo("a", "cf32", 1000), 3)
    for start_s, rate_hz in enumerate((1000, 4000, 2000)):
        power = np.zeros((1, 512), np.float32)
        power[0, 256 + round(250 / rate_hz * 512)] = 1
        plot.add_spectra(SimpleNamespace(power=power, start_s=start_s, row_s=0.5, tuning=Tuning(rate_hz, None)))
    assert set(np.nonzero(plot._image)[1]) == {256 + 32}


def test_unpacking_stops_before_the_disk_is_full(tmp_path, monkeypatch):
    path = FORMS["gzip"].save(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with pytest.raises(InputError, match="set TMPDIR"):
        open_recording(path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(content, "SPARE_DISK_BYTES", shutil.disk_usage(tmp_path).total)
    with pytest.raises(InputError, match=r"would be left.*set TMPDIR"):
        open_recording(path)
    assert list(tmp_path.iterdir()) == [path]


def test_one_unpacked_copy_is_shared_and_goes_with_its_last_user(tmp_path, monkeypatch):
    made, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: made.append(make(**options)) or made[-1])
    path = FORMS["gzip"].save(tmp_path)
    first, second = open_recording(path), open_recording(path)
    del first
    assert [file.closed for file in made] == [False]
    path.write_bytes(gzip.compress(DATA[:400]))
    assert (second.samples, open_recording(path).samples) == (5000, 100)
    del second
    assert [file.closed for file in made] == [True, True]


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("sdr++", "this computer's time zone"),
        ("osmocom", "this computer's time zone"),
        ("wav auxi", "UTC"),
        ("gqrx", None),
        ("sdr#", None),
        ("sigmf", None),
        ("wav auxi xml", None),
    ],
)
def test_an_assumed_time_zone_is_noted(name, zone, tmp_path):
    notes = open_recording(FORMS[name].save(tmp_path)).notes
    assert [f"names no zone; {zone}" in note for note in notes] == ([True] if zone else [])


def test_a_sigmf_time_without_a_zone_is_noted(tmp_path):
    meta = sigmf_meta(captures=[{"datetime": "2024-01-02T03:04:05"}])
    recording = open_recording(Form("a.sigmf-meta", meta, beside=("a.sigmf-data", DATA)).save(tmp_path))
    assert recording.notes == ["The time in the SigMF metadata names no zone; UTC is assumed."]


def test_sdrangel_rate_changes_are_followed(tmp_path):
    meta = json.loads(sigmf_meta(captures=[{}, {"sample_start": 1000}, {"sample_start": 3000}]))
    for capture, rate_hz, second in zip(meta["captures"], (1000, 4000, 2500), ("05.0", "06.0", "08.5"), strict=True):
        capture |= {"sdrangel:sample_rate": rate_hz, "core:datetime": f"2024-01-02T03:04:{second}Z"}
    meta["annotations"] = [{"core:sample_start": 2000, "core:sample_count": 400}]
    path = Form("a.sigmf-meta", json.dumps(meta).encode(), beside=("a.sigmf-data", DATA)).save(tmp_path)
    with open_feed(path, loop=True, block_samples=9000) as feed:
        found = [(b.start_s, b.sample_rate_hz, b.retuned, b.gap) for b in (feed.read() for _ in range(4))]
    assert found == [
        (0, 1000, False, False),
        (1, 4000, True, False),
        (3.5, 2500, True, True),
        (4.3, 1000, True, True),
    ]
    recording = open_recording(path)
    assert [recording.sample_at(at_s) for at_s in (0.5, 1.25, 2, 3.7, 9)] == [500, 2000, 3000, 3500, 5000]
    assert [(mark.start_s, mark.stop_s) for mark in read_marks(path, recording)] == [(1.25, 1.35)]
    np.testing.assert_array_equal(detail.stretch(recording, 1.25, 1.35).samples, recording.read(2000, 400))
    write_annotations(tmp_path / "b.sigmf-meta", recording, [])
    assert [each.sample_rate_hz for each in open_recording(tmp_path / "b.sigmf-meta").segments] == [1000, 4000, 2500]
    assert {each.sample_rate_hz for each in open_recording(path, GIVEN).segments} == {RATE_HZ}


@pytest.mark.parametrize(
    ("name", "is_named"), [("cs16", True), ("gzip", False), ("bladerf", False), ("swapped", False)]
)
def test_annotations_name_a_dataset_only_if_it_reads_the_same(name, is_named, tmp_path):
    write_annotations(tmp_path / "b.json", open_recording(FORMS[name].save(tmp_path), FORMS[name].options), [])
    assert ("core:dataset" in json.loads((tmp_path / "b.json").read_text())["global"]) == is_named


def test_annotations_follow_the_samples_through_a_converter_and_a_swap(tmp_path):
    meta = json.loads(sigmf_meta())
    meta["annotations"] = [{"core:freq_lower_edge": CENTER_HZ + 1000, "core:freq_upper_edge": CENTER_HZ + 3000}]
    archive = tar({"a.sigmf-meta": json.dumps(meta).encode(), "a.sigmf-data": DATA})
    path = Form("a.sigmf.gz", gzip.compress(archive)).save(tmp_path)
    (mark,) = read_marks(path, open_recording(path, SourceOptions(swap_iq=True, converter_offset_hz=9750e6)))
    assert mark.band_hz == (-3000, -1000)
