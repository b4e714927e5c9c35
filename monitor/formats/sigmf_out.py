"""Writing SigMF: recordings, and annotations for existing ones."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from models.core.arrays import IQ
from models.core.paths import PathLike
from monitor.core.outputs import refuse_existing, write_all_new, write_new
from monitor.core.stream import Block, FrontEnd, StreamInfo, moment_at
from monitor.schema.messages import Emission

EXTENSION = {"name": "bandwatch", "version": "1.0.0", "optional": True}
DATATYPES = {None: "cf32_le", 8: "ci8", 16: "ci16_le"}
"""By the `bits` of `encode_samples`."""

_FITS_16_BITS = re.compile(r"c[usi](8|16)(_[lb]e)?")
_MOST_DRIFT_S = 0.1


def meta_path(path: Path) -> Path:
    """`x`, `x.sigmf-data` and `x.sigmf-meta` all name the same pair."""
    return (
        path.with_suffix(".sigmf-meta")
        if path.suffix.startswith(".sigmf")
        else path.with_name(path.name + ".sigmf-meta")
    )


def annotation(
    first_sample: int, stop_sample: int, frequency_hz: float, bandwidth_hz: float, label: str, **more: Any
) -> dict[str, Any]:
    """`more` goes into the bandwatch namespace."""
    return {
        "core:sample_start": first_sample,
        "core:sample_count": max(1, stop_sample - first_sample),
        "core:freq_lower_edge": round(frequency_hz - bandwidth_hz / 2, 1),
        "core:freq_upper_edge": round(frequency_hz + bandwidth_hz / 2, 1),
        "core:label": label,
        **{f"bandwatch:{name}": value for name, value in more.items() if value is not None},
    }


def emission_annotation(emission: Emission, first_sample: int, stop_sample: int, /, **more: Any) -> dict[str, Any]:
    waveform, jamming = emission.waveform, emission.jamming
    return annotation(
        first_sample,
        stop_sample,
        emission.offset_hz if emission.center_hz is None else emission.center_hz,
        emission.bandwidth_hz,
        waveform.label if waveform else "unlabelled",
        power_dbfs=emission.power_dbfs,
        power_dbm=emission.power_dbm,
        snr_db=emission.snr_db,
        confidence=waveform and waveform.confidence,
        novelty=waveform and waveform.novelty,
        jamming=jamming and jamming.label,
        group=emission.group,
        emitter=emission.emitter,
        protocol=emission.protocol,
        **more,
    ) | {"core:generator": "bandwatch"}


def capture(first_sample: int, center_hz: float | None, moment: datetime | None = None) -> dict[str, Any]:
    fields = {
        "core:sample_start": first_sample,
        "core:frequency": center_hz,
        "core:datetime": moment and moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }
    return {name: value for name, value in fields.items() if value is not None}


def receiver(info: StreamInfo, facts: Block) -> dict[str, Any]:
    """The global fields that say where these samples came from."""
    tuning = {"sample_rate_hz": facts.sample_rate_hz, "center_hz": facts.center_hz}
    settings = {"source": info.name, "format": info.format, **tuning, **_known(facts.front_end)}
    return {"core:hw": info.name, "bandwatch:receiver": settings}


def _known(front_end: FrontEnd) -> dict[str, Any]:
    settings = asdict(front_end) | {"stage_gains_db": dict(front_end.stage_gains_db) or None}
    return {name: value for name, value in settings.items() if value is not None}


class Captures:
    """Divides a stream of one rate. Each gap, retune or 0.1 s of clock drift starts a new capture."""

    def __init__(self, epoch_s: float | None) -> None:
        """`epoch_s` dates the blocks that carry no time of their own."""
        self.samples = 0
        self.latest: Block | None = None
        self._epoch_s = epoch_s
        self._first_s = 0.0
        self._opening: Block | None = None

    def add(self, block: Block) -> dict[str, Any] | None:
        """The capture that this block starts, if any."""
        first_sample, before = self.samples, self.latest
        self.samples, self.latest = first_sample + len(block.samples), block.end()
        if self._opening and block.continues(before) and block.clock_step_s(self._opening) < _MOST_DRIFT_S:
            return None
        self._opening, self._first_s = self.latest, self._first_s if before else block.start_s
        moment = moment_at(self._epoch_s if block.epoch_s is None else block.epoch_s, block.start_s)
        index = max(round((block.start_s - self._first_s) * block.sample_rate_hz), first_sample)
        more = {"core:global_index": index, "bandwatch:front_end": _known(block.front_end)}
        return capture(first_sample, block.center_hz, moment) | more


def lossless_bits(info: StreamInfo) -> int | None:
    """For `encode_samples`: 16 for an 8-bit or 16-bit source."""
    return 16 if _FITS_16_BITS.fullmatch(info.format) else None


def encode_samples(samples: IQ, bits: int | None = None) -> bytes:
    """As floats or as integers of 8 or 16 `bits`."""
    values = np.ascontiguousarray(samples, "<c8").view("<f4")
    if bits:
        full_scale = 2 ** (bits - 1)
        values = np.clip(np.rint(values * full_scale), -full_scale, full_scale - 1).astype(f"<i{bits // 8}")
    return values.tobytes()


def encode_metadata(
    fields: dict[str, Any], captures: list[dict[str, Any]], annotations: Iterable[dict[str, Any]] = ()
) -> bytes:
    document = {
        "global": {"core:version": "1.2.0", "core:recorder": "bandwatch", "core:extensions": [EXTENSION], **fields},
        "captures": captures,
        "annotations": sorted(annotations, key=lambda each: each["core:sample_start"]),
    }
    return (json.dumps(document, indent=2) + "\n").encode()


def write_metadata(
    path: Path, fields: dict[str, Any], captures: list[dict[str, Any]], annotations: Iterable[dict[str, Any]]
) -> None:
    write_new(path, encode_metadata(fields, captures, annotations))


def write_stream(
    path: Path,
    blocks: Iterable[Block],
    epoch_s: float | None,
    bits: int | None,
    describe: Callable[[], tuple[dict[str, Any], list[dict[str, Any]]]],
) -> Path:
    """Write any number of blocks of one rate, at least one, with their times and checksum. Returns the metadata's path.

    `describe` is called after the last block, and gives more global fields, and the annotations.
    """
    meta, divider, digest = meta_path(path), Captures(epoch_s), hashlib.sha512()
    fields: dict[str, Any] = {}
    captures: list[dict[str, Any]] = []

    def samples() -> Iterator[bytes]:
        for block in blocks:
            captures.extend(filter(None, [divider.add(block)]))
            content = encode_samples(block.samples, bits)
            fields.update({"core:datatype": DATATYPES[bits], "core:sample_rate": block.sample_rate_hz})
            digest.update(content)
            yield content

    def metadata() -> Iterator[bytes]:
        more, annotations = describe()
        yield encode_metadata(fields | {"core:sha512": digest.hexdigest()} | more, captures, annotations)

    refuse_existing(meta, meta.with_suffix(".sigmf-data"))
    write_all_new({meta.with_suffix(".sigmf-data"): samples(), meta: metadata()})
    return meta


def write_recording(
    path: PathLike,
    samples: IQ,
    sample_rate_hz: float,
    center_hz: float | None,
    annotations: Iterable[dict[str, Any]] = (),
    description: str = "",
    *,
    bits: int | None = None,
) -> Path:
    """Write a SigMF pair, as floats or as integers of 8 or 16 `bits`. Returns the path of its metadata."""
    meta = meta_path(Path(path))
    data = meta.with_suffix(".sigmf-data")
    refuse_existing(meta, data)
    content = encode_samples(samples, bits)
    fields = {"core:datatype": DATATYPES[bits], "core:sample_rate": sample_rate_hz, "core:description": description}
    write_all_new({data: content, meta: encode_metadata(fields, [capture(0, center_hz)], annotations)})
    return meta
