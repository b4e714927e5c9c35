"""SDRangel's .sdriq files."""

import struct
import zlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from monitor.core.errors import InputError
from monitor.formats.content import Content
from monitor.formats.layout import Facts, Layout, contiguous
from monitor.formats.samples import SampleFormat, parse_format

_HEADER = struct.Struct("<IQQIII")
_FORMATS = {16: parse_format("ci16_le"), 24: replace(parse_format("ci32_le"), full_scale=2.0**23)}
# Older releases wrote seconds. Read as milliseconds, any such value would fall before 1974.
_FIRST_MILLISECOND_STAMP = 10**11


def read_sdriq(content: Content, _override: SampleFormat | None) -> Layout:
    path, header = content.path, content.read(0, _HEADER.size)
    rate_hz, center_hz, stamp, bits, _, checksum = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
    if len(header) < _HEADER.size or checksum != zlib.crc32(header[:28]):
        raise InputError(f"{path} has a damaged .sdriq header (wrong checksum). SDRangel's rescuesdriq can mend it.")
    if bits not in _FORMATS:
        raise InputError(f"{path} says that its samples have {bits} bits. SDRangel writes 16 or 24; record it again.")
    try:
        since_1970 = timedelta(milliseconds=stamp if stamp >= _FIRST_MILLISECOND_STAMP else stamp * 1000)
        start_time = datetime(1970, 1, 1, tzinfo=UTC) + since_1970 if stamp else None
    except OverflowError:
        start_time = None
    facts = Facts("the .sdriq header", _FORMATS[bits], float(rate_hz) or None, float(center_hz) or None, start_time)
    return Layout("sdriq", content, contiguous(_HEADER.size, content.size - _HEADER.size), facts)
