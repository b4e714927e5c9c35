"""`bandwatch info`: what a recording is, and how each fact is known."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from monitor.cli.source_options import FILE_HELP, with_file_options
from monitor.core.units import format_hz
from monitor.sources import Recording, SourceOptions, open_recording

_MAX_LISTED_SEGMENTS = 12


@with_file_options
def info(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=FILE_HELP)],
    options: SourceOptions,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say what a recording is, and where each fact came from."""
    recording = open_recording(file, options)
    print(msgspec.json.encode(_facts(recording)).decode() if json else "\n".join(_lines(recording)))


def _facts(recording: Recording) -> dict[str, Any]:
    stream = recording.info
    return {
        "format": stream.format,
        "sample_rate_hz": stream.sample_rate_hz,
        "center_hz": stream.center_hz,
        "samples": recording.samples,
        "duration_s": _stored_s(recording),
        "start_time": stream.start_time,
        "container": recording.container,
        "real_valued": recording.one_sided,
        "origins": recording.origins,
        "segments": [
            {
                "start_s": segment.start_s,
                "samples": segment.samples,
                "sample_rate_hz": segment.sample_rate_hz,
                "center_hz": segment.center_hz,
                "lost_samples": segment.lost_samples,
            }
            for segment in recording.segments
        ],
        "notes": recording.notes,
        "warning": recording.warning,
    }


def _lines(recording: Recording) -> list[str]:
    stream = recording.info
    kind = "real-valued" if recording.one_sided else "IQ"
    start_time = stream.start_time.isoformat().replace("+00:00", "Z") if stream.start_time else "unknown"
    rows = [
        ("Format", f"{stream.format} ({recording.container}, {kind})", "format"),
        ("Sample rate", format_hz(stream.sample_rate_hz, unit="S/s"), "sample_rate_hz"),
        ("Centre", _center(stream.center_hz), "center_hz"),
        ("Start time", start_time, "start_time"),
        ("Samples", f"{recording.samples:,}", ""),
        ("Duration", f"{_stored_s(recording):.6g} s", ""),
    ]
    lines = [
        f"{label:<12} {value:<28} from {recording.origins[fact]}"
        if fact in recording.origins
        else f"{label:<12} {value}"
        for label, value, fact in rows
    ]
    if len(recording.segments) > 1:
        for segment in recording.segments[:_MAX_LISTED_SEGMENTS]:
            lost = f", after {segment.lost_samples:,} lost samples" if segment.lost_samples else ""
            rate = format_hz(segment.sample_rate_hz, unit="S/s")
            tuning = _center(segment.center_hz) + (f", {rate}," if len(_samples_by_rate(recording)) > 1 else "")
            lines.append(f"{'Capture':<12} {tuning} at {segment.start_s:.6g} s{lost}")
        if (unlisted := len(recording.segments) - _MAX_LISTED_SEGMENTS) > 0:
            lines.append(f"{'Capture':<12} and {unlisted:,} more; --json lists them all")
    lines += [f"{'Note':<12} {note}" for note in recording.notes]
    if recording.warning:
        lines.append(f"{'Warning':<12} {recording.warning}")
    return lines


def _samples_by_rate(recording: Recording) -> dict[float, int]:
    samples: dict[float, int] = defaultdict(int)
    for segment in recording.segments:
        samples[segment.sample_rate_hz] += segment.samples
    return samples


def _stored_s(recording: Recording) -> float:
    """How long the samples last, without the gaps between them."""
    return sum(samples / rate_hz for rate_hz, samples in _samples_by_rate(recording).items())


def _center(center_hz: float | None) -> str:
    return "unknown" if center_hz is None else format_hz(center_hz, digits=12)
