"""Writing SigMF: small recordings, and annotations for existing ones."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from models.core.arrays import IQ
from models.core.paths import PathLike
from monitor.core.outputs import refuse_existing, write_all_new, write_new
from monitor.schema.messages import Emission

EXTENSION = {"name": "bandwatch", "version": "1.0.0", "optional": True}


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
        **more,
    ) | {"core:generator": "bandwatch"}


def capture(first_sample: int, center_hz: float | None, moment: datetime | None = None) -> dict[str, Any]:
    fields = {
        "core:sample_start": first_sample,
        "core:frequency": center_hz,
        "core:datetime": moment and moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }
    return {name: value for name, value in fields.items() if value is not None}


def encode_samples(samples: IQ, bits: int | None = None) -> tuple[str, bytes]:
    """The SigMF datatype and the bytes, as floats or as integers of 8 or 16 `bits`."""
    values = np.ascontiguousarray(samples, "<c8").view("<f4")
    if bits:
        full_scale = 2 ** (bits - 1)
        values = np.clip(np.rint(values * full_scale), -full_scale, full_scale - 1).astype(f"<i{bits // 8}")
    return {None: "cf32_le", 8: "ci8", 16: "ci16_le"}[bits], values.tobytes()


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
    datatype, content = encode_samples(samples, bits)
    fields = {"core:datatype": datatype, "core:sample_rate": sample_rate_hz, "core:description": description}
    write_all_new({data: content, meta: encode_metadata(fields, [capture(0, center_hz)], annotations)})
    return meta
