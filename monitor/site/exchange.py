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
from monitor.schema.options import MAX_CENTER_HZ
from monitor.site.classes import (
    MOST_CLASSES,
    MOST_EXAMPLES,
    TaughtClass,
    class_examples,
    exclude_examples,
    list_classes,
    stored_parameters,
    stored_vectors,
    teach,
    tie_to_band,
)
from monitor.site.examples import Example

FORMAT, VERSION = "bandwatch-classes", 1
MOST_BYTES = 400 << 20


class _Header(msgspec.Struct):
    format: str
    version: int


_Examples = Annotated[list[Example], msgspec.Meta(min_length=1, max_length=MOST_EXAMPLES)]
_Hertz = Annotated[float, msgspec.Meta(ge=0, le=MAX_CENTER_HZ)]


class _Classes(_Header):
    classes: Annotated[dict[str, _Examples], msgspec.Meta(min_length=1, max_length=MOST_CLASSES)]
    metric: str = ""
    vectors: dict[str, bytes] = {}
    parameters: dict[str, dict[str, float]] = {}
    counter_examples: dict[str, _Examples] = {}
    bands_hz: dict[str, tuple[_Hertz, _Hertz]] = {}

    def __post_init__(self) -> None:
        if not {*self.counter_examples, *self.bands_hz} <= set(self.classes):
            raise ValueError("it speaks of a class that it lacks")
        if any(low_hz >= high_hz for low_hz, high_hz in self.bands_hz.values()):
            raise ValueError("a band does not rise")


def export_classes(data_dir: PathLike, path: PathLike, names: Sequence[str] = ()) -> list[str]:
    """These classes, or all. Returns their names."""
    refuse_existing(path := Path(path))
    if not (classes := class_examples(data_dir, names)):
        raise InputError(
            f"Nothing has been taught from examples in {data_dir}, and an emitter's name holds only on its own sensor. "
            "Give the --data-dir that `teach` used."
        )
    # Those of other classes would tell of signals that the user chose not to give away.
    digests = {example.digest for examples in classes.values() for example in examples}
    vectors = {digest: each for digest, each in stored_vectors(data_dir).items() if digest in digests}
    parameters = {digest: each for digest, each in stored_parameters(data_dir).items() if digest in digests}
    against = class_examples(data_dir, list(classes), "counter_examples")
    bands_hz = {each.name: each.band_hz for each in list_classes(data_dir) if each.band_hz and each.name in classes}
    content = _Classes(FORMAT, VERSION, classes, fingerprint(), vectors, parameters, against, bands_hz)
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
    made = content.vectors if content.metric == fingerprint() else None
    learnt = teach(data_dir, content.classes, made=made, measured=content.parameters)
    taught = dict(zip(content.classes, learnt, strict=True))
    for name, examples in content.counter_examples.items():
        taught[name] = exclude_examples(data_dir, name, examples)
    for name, band_hz in content.bands_hz.items():
        taught[name] = tie_to_band(data_dir, name, band_hz)
    return list(taught.values())
