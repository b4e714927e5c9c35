"""One signal, saved as each recording program saves it."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import scipy.io
import soundfile
import zstandard

from monitor.feed import SourceOptions
from tests.monitor.sources.signals import RATE_HZ, cs16, cu8, quantise

CENTER_HZ = 433_920_000
START = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
LOCAL_START = START.replace(tzinfo=None).astimezone(UTC)
GIVEN = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=CENTER_HZ)
CENTERED = SourceOptions(center_hz=CENTER_HZ)
SYSTEMTIME = struct.pack("<8H", 2024, 1, 2, 2, 3, 4, 5, 0)


@dataclass(frozen=True)
class Form:
    name: str
    content: bytes
    options: SourceOptions | None = None
    start_time: datetime | None = None
    beside: tuple[str, bytes] | None = None

    def save(self, folder):
        if self.beside:
            (folder / self.beside[0]).write_bytes(self.beside[1])
        (folder / self.name).write_bytes(self.content)
        return folder / self.name


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body + b"\0" * (len(body) % 2)


def wav(*chunks, channels=2, bits=16, encoding=1, rate_hz=RATE_HZ, magic=b"RIFF"):
    frame = channels * bits // 8
    fmt = chunk(b"fmt ", struct.pack("<HHIIHH", encoding, channels, rate_hz, rate_hz * frame, frame, bits))
    return chunk(magic, b"WAVE" + fmt + b"".join(chunks))


def libsndfile(samples, subtype, container="WAV"):
    file = io.BytesIO()
    frames = samples.view(np.float32).reshape(-1, 2) if np.iscomplexobj(samples) else samples
    soundfile.write(file, frames, RATE_HZ, subtype, format=container)
    return file.getvalue()


def sigmf_meta(datatype="ci16_le", captures=None, **fields):
    first = {"sample_start": 0, "frequency": CENTER_HZ, "datetime": "2024-01-02T03:04:05Z"}

    def core(values):
        return {f"core:{key}": value for key, value in values.items()}

    recording = core({"datatype": datatype, "sample_rate": RATE_HZ, "version": "1.2.0", **fields})
    captures = [core(first | each) for each in captures or [{}]]
    return json.dumps({"global": recording, "captures": captures, "annotations": []}, indent=1).encode()


def tar(files):
    """A name whose content is a string becomes a link to that path."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def sdriq(data, bits):
    header = struct.pack("<IQQII", RATE_HZ, CENTER_HZ, int(START.timestamp() * 1000), bits, 0)
    return header + struct.pack("<I", zlib.crc32(header)) + data


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def mat(variables, **options):
    scipy.io.savemat(file := io.BytesIO(), variables, **options)
    return file.getvalue()


def forms(samples):
    """Every form, by a short name. The real-valued ones hold the real part, so give positive frequencies only."""
    floats, shorts, signed = samples.tobytes(), cs16(samples), quantise(samples, "i1", 128)
    data = chunk(b"data", shorts)
    half = len(samples) // 2
    real = samples.real.copy()
    kiwi = [chunk(b"kiwi", bytes(10)) + chunk(b"data", shorts[at : at + 2048]) for at in range(0, len(shorts), 2048)]
    auxi = chunk(b"auxi", (SYSTEMTIME * 2 + struct.pack("<I", CENTER_HZ)).ljust(64, b"\0"))
    xml = f'<?xml version="1.0"?><Definition RadioCenterFreq="{CENTER_HZ}" UTCSeconds="{int(START.timestamp())}"/>'
    two_channels = np.stack([np.zeros_like(samples), samples], axis=1).tobytes()
    headed = [{"header_bytes": 5}, {"sample_start": half, "header_bytes": 3, "datetime": None}]
    urh = "HackRF-20240102_030405-433_92MHz-250KSps-2MHz"
    columns = samples.view(np.float32).reshape(-1, 2)
    archive = tar({"a/._a.sigmf-meta": b"mac", "a/a.sigmf-data": shorts, "a/a.sigmf-meta": sigmf_meta()})
    portapack = ("BBD_0001.TXT", b"center_frequency=433920000\r\nsample_rate=250000\r\n")
    sdrangel = sigmf_meta("ci32_le").replace(b'"global": {', b'"global": {"sdrangel:rx_bits": 24,')
    others = {"fs": 1.0, "note": "text", "t": np.arange(9.0), "setup": {"gain": 3}}

    def pair(meta, content=shorts, options=None):
        return Form("a.b.sigmf-meta", meta, options, START, ("a.b.sigmf-data", content))

    return {
        "cu8": Form("a.cu8", cu8(samples), GIVEN),
        "cs8": Form("a.cs8", signed, GIVEN),
        "cs16": Form("a.cs16", shorts, GIVEN),
        "cf32": Form("a.cf32", floats, GIVEN),
        "upper case, spaces, accents": Form("Réception à Zürich.CS16", shorts, GIVEN),
        "cut mid-sample": Form("a.cf32", floats + b"\1\2\3\4\5", GIVEN),
        "format option": Form("a.cu8", shorts, GIVEN.merged(SourceOptions(format="cs16"))),
        "gqrx": Form("gqrx_20240102_030405_433920000_250000_fc.raw", floats, None, START),
        "sigdigger": Form("sigdigger_20240102_030405Z_250000_433920000_float32_iq.raw", floats, None, START),
        "sdr++": Form("baseband_433920000Hz_03-04-05_02-01-2024.wav", wav(data), None, LOCAL_START),
        "sdr#": Form("SDRSharp_20240102_030405Z_433920000Hz_IQ.wav", wav(data), None, START),
        "hdsdr": Form("HDSDR_20240102_030405Z_433920kHz_RF.wav", wav(data), None, START),
        "sdruno": Form("SDRuno_20240102_030405Z_433920kHz.WAV", wav(data), None, START),
        "satdump": Form("2024-01-02_03-04-05_250000SPS_433920000Hz.cs16", shorts, None, START),
        "rtl_433": Form("g001_433.92M_250k.cu8", cu8(samples)),
        "rtl_433 copy": Form("g001_433.92M_250k (1).cu8", cu8(samples)),
        "urh float": Form(f"{urh}.complex", floats, None, LOCAL_START),
        "urh 16s": Form(f"{urh}.complex16s", signed, None, LOCAL_START),
        "urh 16u": Form(f"{urh}.complex16u", cu8(samples), None, LOCAL_START),
        "urh 32s": Form(f"{urh}.complex32s", shorts, None, LOCAL_START),
        "urh 32u": Form(f"{urh}.complex32u", quantise(samples, "<u2", 32768, 32767.5), None, LOCAL_START),
        "sdriq 16": Form("a.sdriq", sdriq(shorts, 16), None, START),
        "sdriq 24": Form("a.sdriq", sdriq(quantise(samples, "<i4", 2**23), 24), None, START),
        **{
            f"wav {subtype}": Form("a.wav", libsndfile(samples, subtype), CENTERED)
            for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
        },
        "wav extensible": Form("a.wav", libsndfile(samples, "FLOAT", "WAVEX"), CENTERED),
        "wav rf64": Form("a.wav", libsndfile(samples, "PCM_16", "RF64") + chunk(b"LIST", bytes(40)), CENTERED),
        "wav mono": Form("a.wav", libsndfile(real, "PCM_16"), CENTERED),
        "wav size 0": Form("a.wav", wav(chunk(b"data", shorts, 0)), CENTERED),
        "wav size unknown": Form("a.wav", wav(chunk(b"data", shorts, 0xFFFFFFFF)), CENTERED),
        "wav size stale": Form("a.wav", wav(chunk(b"data", shorts, 4000)), CENTERED),
        "wav cut mid-sample": Form("a.wav", wav(chunk(b"data", shorts + bytes(400)))[:-397], CENTERED),
        "wav chunks around": Form("a.wav", wav(chunk(b"JUNK", b"odd"), data, chunk(b"id3 ", bytes(999))), CENTERED),
        "wav named raw": Form("a.cs16", wav(data), CENTERED),
        "wav kiwi": Form("20240102T030405Z_77500_receiver_iq.wav", wav(*kiwi), CENTERED, START),
        "wav auxi": Form("SDRSharp_20200101_000000Z_1000Hz_IQ.wav", wav(auxi, data), None, START),
        "wav auxi xml": Form("a.wav", wav(data, chunk(b"auxi", xml.encode("utf-16-le"))), None, START),
        "sigmf": pair(sigmf_meta()),
        "sigmf by its data": Form("A.SIGMF-DATA", shorts, None, START, ("A.SIGMF-META", sigmf_meta())),
        "sigmf from Notepad": pair(b"\xef\xbb\xbf" + sigmf_meta().replace(b"\n", b"\r\n")),
        "sigmf no rate": pair(sigmf_meta(sample_rate=None), options=GIVEN),
        "sigmf big-endian": pair(sigmf_meta("cf64_be"), quantise(samples, ">f8", 1)),
        "sigmf real": pair(sigmf_meta("rf32_le"), real.tobytes()),
        "sigmf channels": pair(sigmf_meta("cf32_le", num_channels=2), two_channels, SourceOptions(channel=1)),
        "sigmf headers": pair(
            sigmf_meta(captures=headed, trailing_bytes=7),
            b"first" + shorts[: 4 * half] + b"two" + shorts[4 * half :] + b"the end",
        ),
        "sigmf dataset": Form("a.sigmf-meta", sigmf_meta(dataset="é.bin"), None, START, ("é.bin", shorts)),
        "sigmf archive": Form("a.sigmf", archive, None, START),
        "sigmf sdrangel": pair(sdrangel, quantise(samples, "<i4", 2**23)),
        "sigmf archive gzip": Form("a.sigmf.gz", gzip.compress(archive), None, START),
        "sigmf data zstd": Form(
            "a.sigmf-meta", sigmf_meta(), None, START, ("a.sigmf-data.zst", zstandard.compress(shorts))
        ),
        "sigmf by its data xz": Form(
            "a.sigmf-data.xz", lzma.compress(shorts), None, START, ("a.sigmf-meta", sigmf_meta())
        ),
        "gzip": Form("x_433.92M_250k.cs16.gz", gzip.compress(shorts)),
        "gzip named raw": Form("a.cs16", gzip.compress(shorts), GIVEN),
        "xz wav": Form("a.wav.XZ", lzma.compress(wav(data)), CENTERED),
        "zstd frames": Form("a.cf32.zst", zstandard.compress(floats[:999]) + zstandard.compress(floats[999:]), GIVEN),
        "zstd in parallel": Form(
            "a.cs16.zst", struct.pack("<III", 0x184D2A50, 4, 0) + zstandard.compress(shorts), GIVEN
        ),
        "xz streams": Form("a.cs16.xz", lzma.compress(shorts[:99]) + bytes(8) + lzma.compress(shorts[99:]), GIVEN),
        "bzip2": Form("a.cu8.bz2", bz2.compress(cu8(samples)), GIVEN),
        "osmocom": Form("name-f4.339200e+08-s2.500000e+05-t20240102030405.cfile", floats, None, LOCAL_START),
        "portapack 16": Form("BBD_0001.C16", shorts, beside=portapack),
        "portapack 8": Form("BBD_0001.C8", signed, beside=portapack),
        "bladerf": Form("a.bin", quantise(samples, "<i2", 2048), GIVEN.merged(SourceOptions(format="sc16q11"))),
        "swapped": Form("a.cf32", columns[:, ::-1].tobytes(), GIVEN.merged(SourceOptions(swap_iq=True))),
        "converter": Form("g001_558.92M_250k.cs16", shorts, SourceOptions(converter_offset_hz=-125e6)),
        "npy": Form("a.npy", npy(samples), GIVEN),
        "npy big-endian row": Form("a.npy", npy(samples.astype(">c16")[None]), GIVEN),
        "npy real": Form("a.npy", npy(real), GIVEN),
        "npy columns": Form("a.npy", npy(np.frombuffer(shorts, "<i2").reshape(-1, 2)), GIVEN),
        "npy rows": Form("a.npy", npy(columns.T.copy()), GIVEN),
        "npy fortran columns": Form("a.npy", npy(np.asfortranarray(columns)), GIVEN),
        "npy fortran rows": Form("a.npy", npy(columns.T), GIVEN),
        "npy alternating": Form("a.npy", npy(columns.ravel()), GIVEN.merged(SourceOptions(format="cf32"))),
        "npy named raw": Form("a.cf32", npy(samples), GIVEN),
        "npy gzip": Form("a.npy.gz", gzip.compress(npy(columns.T.copy())), GIVEN),
        "mat": Form("a.mat", mat({**others, "iq": samples}), GIVEN),
        "mat compressed": Form("a.mat", mat({"samples": samples.astype("c16"), **others}, do_compression=True), GIVEN),
        "mat columns": Form("a.mat", mat({"x": columns}), GIVEN),
        "mat rows": Form("a.mat", mat({"x": np.frombuffer(shorts, "<i2").reshape(-1, 2).T}), GIVEN),
    }
