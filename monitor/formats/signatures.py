"""Tell from its first bytes that a file or a stream is a known container, and so not bare samples."""

import re
import struct
import zlib
from collections import Counter
from dataclasses import dataclass

# Six of the largest VITA 49 packets that UDP can carry.
HEAD_BYTES = 6 << 16


@dataclass(frozen=True)
class Container:
    """`name` follows "is" in a sentence. `remedy` is for where the container cannot be read."""

    name: str
    remedy: str


_BY_PATH = "Save it to a file, and give that file's path."
_UNPACK = "Unpack it first."
_TO_WAV = "Convert it to WAV first."
_TO_SIGMF = "Convert it to SigMF first."

WAV = Container("a WAV file", _BY_PATH)
SDRIQ = Container("an SDRangel .sdriq file", _BY_PATH)
NPY = Container("a NumPy .npy file", _BY_PATH)
MAT = Container("a MATLAB .mat file", _BY_PATH)
TAR = Container("a tar archive", "Unpack it, and open the recording in it.")
IQ_TAR = Container("a Rohde & Schwarz iq-tar archive", _TO_SIGMF)
GZIP = Container("compressed with gzip", _UNPACK)
XZ = Container("compressed with xz", _UNPACK)
ZSTD = Container("compressed with zstd", _UNPACK)
BZIP2 = Container("compressed with bzip2", _UNPACK)
VITA_49 = Container("a stream of VITA 49 packets", "Convert their payloads to SigMF first.")
_ZIP = Container("a zip archive, such as NumPy's .npz", _UNPACK)
_7Z = Container("a 7z archive", _UNPACK)
_RAR = Container("a RAR archive", _UNPACK)
_ZIQ = Container("a SatDump ZIQ file", "Convert it to cs16 or WAV with SatDump first.")
_AUDIO = Container("compressed audio", _TO_WAV)
_TEXT = Container("text, not samples", "Give a raw IQ, WAV, SigMF, .sdriq, .npy or .mat recording.")
_LFS = Container("a Git LFS pointer, not the recording", "Fetch it with `git lfs pull`.")

# Each fixes 27 bits or more, so samples do not match by chance. The first that matches counts.
_SIGNATURES = [
    (rb"(RIFF|RF64|BW64)....WAVE", WAV),
    (rb"\x93NUMPY", NPY),
    (rb"MATLAB 7\.3 MAT", Container("a MATLAB 7.3 file, which is HDF5", "Save it again with save(..., '-v7').")),
    (rb"[ -~]{4}.{120}(\x00\x01IM|\x01\x00MI)", MAT),
    (rb".{257}ustar[\x00 ]", TAR),
    (rb"\x1f\x8b\x08[\x00-\x1f]", GZIP),
    (rb"\xfd7zXZ\x00", XZ),
    (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", ZSTD),
    (rb"BZh[1-9]1AY&SY", BZIP2),
    (rb"\x04\x22\x4d\x18", Container("compressed with LZ4", _UNPACK)),
    (rb"PK\x03\x04", _ZIP),
    (rb"7z\xbc\xaf\x27\x1c", _7Z),
    (rb"Rar!\x1a\x07", _RAR),
    (rb"ZIQ[_2]", _ZIQ),
    (rb"[\x07\x09]\x07\x02\x00.{0,200}rx_rate", Container("a GNU Radio meta file", _TO_SIGMF)),
    (rb"VRLP", VITA_49),
    (rb"BLUE(EEEI|IEEE)", Container("a MIDAS Blue file", _TO_SIGMF)),
    (rb"\x89HDF\r\n\x1a\n", Container("an HDF5 file", _TO_SIGMF)),
    (rb"TDSm", Container("an NI TDMS file", _TO_SIGMF)),
    (rb"\{TYPE: ?SMU-", Container("a Rohde & Schwarz .wv file", _TO_SIGMF)),
    (
        rb"(\xd4\xc3|\x4d\x3c)\xb2\xa1\x02\x00|\xa1\xb2(\xc3\xd4|\x3c\x4d)\x00\x02|\n\r\r\n....(M<\+\x1a|\x1a\+<M)",
        Container("a pcap capture of network packets", "Convert their payloads to SigMF first."),
    ),
    (rb"riff\x2e\x91\xcf\x11", Container("a Wave64 file", "Convert it to WAV or RF64 first.")),
    (rb"RIFX....WAVE", Container("a big-endian RIFX file", _TO_WAV)),
    (rb"FORM....AIF[FC]", Container("an AIFF file", _TO_WAV)),
    (rb"caff\x00\x01", Container("a Core Audio (CAF) file", _TO_WAV)),
    (rb"\.snd\x00\x00", Container("a Sun .au file", _TO_WAV)),
    (rb"fLaC", Container("FLAC audio", _TO_WAV)),
    (rb"OggS\x00|ID3[\x02-\x04]\x00|\x00\x00..ftyp", _AUDIO),
    (rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)", Container("a picture", "Give the recording itself.")),
]
_PATTERNS = [(re.compile(pattern, re.DOTALL), container) for pattern, container in _SIGNATURES]

# For files that are damaged, or that need not begin with a signature.
SUFFIXES = {
    **dict.fromkeys((".vrt", ".vita", ".vita49"), VITA_49),
    **dict.fromkeys((".mp3", ".ogg", ".flac", ".m4a", ".opus"), _AUDIO),
    **dict.fromkeys((".tar", ".tgz"), TAR),
    ".zip": _ZIP,
    ".7z": _7Z,
    ".rar": _RAR,
    ".ziq": _ZIQ,
    ".npy": NPY,
    ".mat": MAT,
    ".sdriq": SDRIQ,
}

_TEXT_PATTERN = re.compile(rb"(?:\xef\xbb\xbf)?[\t\r -~]*\n[\t\n\r -~]*")
TEXT_BYTES = 4096
_LEAST_PACKETS_IN_TURN = 4
_MOST_PACKETS = 64


def identify(head: bytes) -> Container | None:
    """`head` is the first HEAD_BYTES, or as many as there are."""
    if found := next((container for pattern, container in _PATTERNS if pattern.match(head)), None):
        return found
    if len(head) >= 32 and zlib.crc32(head[:28]) == int.from_bytes(head[28:32], "little"):
        return SDRIQ
    return VITA_49 if any(_is_vita_49(head, order) for order in "><") else None


def identify_text(head: bytes) -> Container | None:
    """`head` is the first TEXT_BYTES, or all of a shorter file."""
    if not _TEXT_PATTERN.fullmatch(head[:TEXT_BYTES]):
        return None
    return _LFS if head.startswith(b"version https://git-lfs") else _TEXT


def refusal(name: object, container: Container) -> str:
    return f"{name} is {container.name}. {container.remedy}"


def _is_vita_49(head: bytes, order: str) -> bool:
    """It has no signature, but each packet's size leads to the next, and a stream's data packets count up modulo 16."""
    counts: dict[tuple[int, bytes], int] = {}
    in_turn: Counter[bool] = Counter()
    position = 0
    for _ in range(_MOST_PACKETS):
        if position + 8 > len(head):
            break
        (header,) = struct.unpack_from(order + "I", head, position)
        kind, count, words = header >> 28, header >> 16 & 15, header & 0xFFFF
        if kind > 7 or words < 2:
            return False
        if kind < 4:
            stream = (header >> 20, head[position + 4 : position + 8] if kind % 2 else b"")
            if stream in counts:
                in_turn[count == (counts[stream] + 1) % 16] += 1
            counts[stream] = count
        position += 4 * words
    return in_turn[True] >= max(_LEAST_PACKETS_IN_TURN, 3 * in_turn[False], len(counts))
