"""Taught classes as one file, to copy to another sensor. It holds their IQ, which outlasts any model.

It also holds the examples' vectors, which only save time: an import with another metric makes them again.
"""

from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from models.core.paths import PathLike
from models.recognition.embedding import fingerprint
from monitor.core.errors import InputError
from monitor.core.outputs import refuse_existing, write_new
from monitor.site.classes import MOST_CLASSES, MOST_EXAMPLES, TaughtClass, class_examples, stored_vectors, teach
from monitor.site.examples import Example

FORMAT, VERSION = "bandwatch-classes", 1
MOST_BYTES = 400 << 20


class _Header(msgspec.Struct):
    format: str
    version: int


class _Classes(_Header):
    classes: Annotated[
        dict[str, Annotated[list[Example], msgspec.Meta(min_length=1, max_length=MOST_EXAMPLES)]],
        msgspec.Meta(min_length=1, max_length=MOST_CLASSES),
    ]
    metric: str = ""
    vectors: dict[str, bytes] = {}


def export_classes(data_dir: PathLike, path: PathLike, names: Sequence[str] = ()) -> list[str]:
    """These classes, or all. Returns their names."""
    refuse_existing(path := Path(path))
    if not (classes := class_examples(data_dir, names)):
        raise InputError(f"Nothing has been taught in {data_dir}. Give the --data-dir that `teach` used.")
    # Those of other classes would tell of signals that the user chose not to give away.
    digests = {example.digest for examples in classes.values() for example in examples}
    vectors = {digest: each for digest, each in stored_vectors(data_dir).items() if digest in digests}
    content = _Classes(FORMAT, VERSION, classes, fingerprint(), vectors)
    write_new(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")
    return list(classes)


def import_classes(data_dir: PathLike, path: PathLike) -> list[TaughtClass]:
    """A class of the same name gains the examples that it lacks."""
    path = Path(path)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over the limit of {MOST_BYTES >> 20} MiB. Give a file from `teach --export`.")
        text = path.read_bytes().removeprefix(BOM_UTF8)
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise ValueError(f"its format is {header.format[:40]!r}")
        if header.version > VERSION:
            raise InputError(f"{path} has format {header.version}, and this bandwatch reads {VERSION}. Upgrade it.")
        content = msgspec.json.decode(text, type=_Classes)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a whole file from `teach --export` ({error}). Export it again.") from error
    return teach(data_dir, content.classes, made=content.vectors if content.metric == fingerprint() else None)
