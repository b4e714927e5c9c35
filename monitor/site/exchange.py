"""Taught classes as one file, to copy to another sensor. It holds their IQ, and nothing that depends on a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from models.core.paths import PathLike
from monitor.core.errors import InputError
from monitor.core.outputs import refuse_existing, write_new
from monitor.site.classes import MOST_CLASSES, MOST_EXAMPLES, TaughtClass, class_examples, teach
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


def export_classes(data_dir: PathLike, path: PathLike, names: Sequence[str] = ()) -> list[str]:
    """These classes, or all. Returns their names."""
    refuse_existing(path := Path(path))
    if not (classes := class_examples(data_dir, names)):
        raise InputError(f"Nothing has been taught in {data_dir}. Give the --data-dir that `teach` used.")
    write_new(path, msgspec.json.format(msgspec.json.encode(_Classes(FORMAT, VERSION, classes))) + b"\n")
    return list(classes)


def import_classes(data_dir: PathLike, path: PathLike) -> list[TaughtClass]:
    """A class of the same name gains the examples that it lacks."""
    path = Path(path)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over the limit of {MOST_BYTES >> 20} MiB. Give a file from `teach --export`.")
        text = path.read_text("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise ValueError(f"its format is {header.format[:40]!r}")
        if header.version > VERSION:
            raise InputError(f"{path} has format {header.version}, and this bandwatch reads {VERSION}. Upgrade it.")
        classes = msgspec.json.decode(text, type=_Classes).classes
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a whole file from `teach --export` ({error}). Export it again.") from error
    return teach(data_dir, classes)
