"""Tell which kind of file a path is, and hand it to that kind's reader."""

import stat
from pathlib import Path

from monitor.core.errors import InputError
from monitor.formats import sigmf_files, signatures
from monitor.formats.compression import inner_path, open_content
from monitor.formats.layout import Facts, Layout, contiguous
from monitor.formats.mat import read_mat
from monitor.formats.npy import read_npy
from monitor.formats.samples import SampleFormat
from monitor.formats.sdriq import read_sdriq
from monitor.formats.wav import read_wav

_READERS = {
    signatures.WAV: read_wav,
    signatures.SDRIQ: read_sdriq,
    signatures.NPY: read_npy,
    signatures.MAT: read_mat,
    signatures.TAR: sigmf_files.read_archive,
}


def read_layout(path: Path, override: SampleFormat | None) -> Layout:
    """`override` is the format that the user gave. It lets a file that lacks its header be read as raw."""
    path = _existing_file(path)
    suffix = inner_path(path).suffix.lower()
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Record or copy it again.")
    if suffix == sigmf_files.META:
        return sigmf_files.read_pair(path, override)
    if suffix == sigmf_files.DATA and (meta_path := sigmf_files.other_half(path, sigmf_files.META)):
        return sigmf_files.read_pair(meta_path, override, path)
    content = open_content(path)
    head = content.read(0, signatures.HEAD_BYTES)
    container = signatures.identify(head) or signatures.identify_text(head) or signatures.SUFFIXES.get(suffix)
    if container in _READERS:
        return _READERS[container](content, override)
    if container:
        raise InputError(signatures.refusal(path, container))
    if suffix == sigmf_files.ARCHIVE:
        return sigmf_files.read_archive(content, override)
    if suffix == sigmf_files.DATA and override is None:
        raise InputError(
            f"{path} needs {inner_path(path).with_suffix(sigmf_files.META).name} beside it. "
            "Put it there, or give --format and --rate."
        )
    if suffix == ".wav" and override is None:
        return read_wav(content, override)
    return Layout("raw", content, contiguous(0, content.size), Facts("the file"))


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
