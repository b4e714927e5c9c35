"""Tell which kind of file a path is, and hand it to that kind's reader."""

import re
import stat
from pathlib import Path

from monitor.core.errors import InputError
from monitor.formats import sigmf_files, wav
from monitor.formats.layout import Facts, Layout, contiguous
from monitor.formats.samples import SampleFormat
from monitor.formats.sdriq import read_sdriq

_PACKED = {".gz", ".xz", ".zst", ".bz2", ".zip", ".7z", ".rar", ".tgz", ".ziq"}
_AUDIO = {".mp3", ".ogg", ".flac", ".m4a", ".opus"}
_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?[\t\r -~]*\n[\t\n\r -~]*")


def read_layout(path: Path, override: SampleFormat | None) -> Layout:
    """`override` is the format that the user gave. It lets a file that lacks its header be read as raw."""
    path = _existing_file(path)
    suffix = path.suffix.lower()
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path} is empty. Record or copy it again.")
    if suffix in _PACKED:
        raise InputError(f"{path} is compressed. Unpack it first.")
    if suffix in _AUDIO:
        raise InputError(f"{path} is compressed audio. Convert it to WAV first.")
    if suffix == sigmf_files.META:
        return sigmf_files.read_pair(path, override)
    if suffix == sigmf_files.ARCHIVE:
        return sigmf_files.read_archive(path, override)
    if suffix == sigmf_files.DATA:
        if meta_path := sigmf_files.partner(path, sigmf_files.META):
            return sigmf_files.read_pair(meta_path, override)
        if override is None:
            raise InputError(
                f"{path} needs {path.with_suffix(sigmf_files.META).name} beside it. "
                "Put it there, or give --format and --rate."
            )
    if suffix == ".sdriq":
        return read_sdriq(path)
    with path.open("rb") as file:
        head = file.read(4096)
    if _TEXT.fullmatch(head):
        if head.startswith(b"version https://git-lfs"):
            raise InputError(f"{path} is a Git LFS pointer, not the recording. Fetch it with `git lfs pull`.")
        raise InputError(f"{path} is text, not samples. Give a raw IQ, WAV, SigMF or .sdriq recording.")
    if (head[:4] in wav.MAGICS and head[8:12] == b"WAVE") or (suffix == ".wav" and override is None):
        return wav.read_wav(path, override)
    return Layout("raw", path, contiguous(0, size), Facts("the file"))


def _existing_file(path: Path) -> Path:
    if not path.exists():
        # SigMF tools name a recording without its extension, and a shell completes it as far as ".sigmf-".
        meta_path = Path(str(path).removesuffix(".sigmf-") + sigmf_files.META)
        if meta_path.is_file():
            return meta_path
        raise InputError(f"{path}: no such file. Check the path.")
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise InputError(f"{path} is a folder. Name a recording in it.")
    if not stat.S_ISREG(mode):
        raise InputError(f"{path} is not a regular file. Save the samples to one, or pipe them to `bandwatch run -`.")
    return path
