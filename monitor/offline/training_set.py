"""A user's folder of annotated SigMF recordings, as boxes to score and as examples for `bandwatch train`."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from models.core.arrays import IQ, Rng
from models.core.labels import JAMMERS, UNKNOWN, WAVEFORMS
from models.dsp.boxed import Boxed
from models.dsp.cutout import FFT_SAMPLES, LEAST_SAMPLES, RATE_PER_WIDTH, CutOut
from models.training.dataset import row, stacked
from models.training.recipe import Recipe
from models.training.recorded import Recorded, varied_cut_outs
from monitor.core.errors import InputError
from monitor.formats.compression import inner_path
from monitor.formats.sigmf_files import ARCHIVE, DATA, META, other_half
from monitor.offline.marks import read_marks
from monitor.sources import MissingFormat, MissingRate, Recording, open_recording

MOST_BOXES = 50_000
SKIP = "skip"

_HELD_OUT_EVERY = 5
_SHARE_OF_GENERATED = 0.25
_MOST_VARIATIONS = 200
_MOST_STRETCHES = 4
_MOST_CAPTURE_SAMPLES = 1 << 22
# As in the monitor, which looks at a carrier through a voice channel.
_LEAST_WIDTH_HZ = 8000.0
_MOST_LISTED = 8


class _Shape(msgspec.Struct):
    jamming: str | None = msgspec.field(default=None, name="bandwatch:jamming")


class _Shapes(msgspec.Struct):
    annotations: list[_Shape] = []


@dataclass(frozen=True)
class Box:
    """An annotation, in samples and in cycles per sample, and again in stream time and in hertz from the tuning."""

    path: Path
    recording: Recording
    first: int
    stop: int
    low: float
    high: float
    label: str
    start_s: float
    stop_s: float
    offset_hz: float
    bandwidth_hz: float

    @property
    def least_width(self) -> float:
        return min(_LEAST_WIDTH_HZ / self.recording.info.sample_rate_hz, 1 / 6)

    @property
    def rate(self) -> float:
        """Samples of its cut-out for each of the recording's."""
        return RATE_PER_WIDTH * max(self.high - self.low, self.least_width)

    def stretches(self, make: Callable[[IQ, float, float, float], Boxed]) -> list[Boxed]:
        """A few, spread over the box, but none from its pauses."""
        length = min(self.stop - self.first, int(FFT_SAMPLES / self.rate), _MOST_CAPTURE_SAMPLES)
        starts = np.linspace(self.first, self.stop - length, min((self.stop - self.first) // length, _MOST_STRETCHES))
        found = [make(self.recording.read(int(at), length), self.low, self.high, self.least_width) for at in starts]
        return [each for each in found if each.power > 0.25 * max(other.power for other in found)]

    def cut_outs(self, rng: Rng, count: int) -> Iterator[CutOut]:
        """Up to `count`, from its stretches."""
        loud = self.stretches(Boxed)
        for index, stretch in enumerate(loud[:count]):
            yield from varied_cut_outs(rng, stretch, len(range(index, count, len(loud))))


def _kind(path: Path) -> str:
    return inner_path(path).suffix.lower()


def recordings_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds your {META} files.")
    visible = (p for p in folder.rglob("*") if not any(part.startswith(".") for part in p.relative_to(folder).parts))
    # Samples that lack their metadata are opened too, for the error that says so.
    paths = sorted(
        path
        for path in visible
        if path.is_file() and (_kind(path) in (META, ARCHIVE) or (_kind(path) == DATA and not other_half(path, META)))
    )
    if not paths:
        raise InputError(f"{folder} holds no SigMF recording. Put {META} and {DATA} pairs or {ARCHIVE} archives in it.")
    return paths


def _boxes_in(path: Path, is_jamming: bool) -> Iterator[Box]:
    """With the label as it is written."""
    if _kind(path) == DATA:
        raise InputError(f"{path} has no {META} file beside it. Put it there, or move the samples out of the folder.")
    try:
        recording = open_recording(path)
        marks = read_marks(path, recording)
        shapes = msgspec.json.decode(recording.read_metadata().decode("utf-8-sig"), type=_Shapes).annotations
    except (MissingRate, MissingFormat) as error:
        raise InputError(f"{path} has no core:sample_rate. Add it to the metadata.") from error
    except msgspec.DecodeError as error:
        raise InputError(f"The annotations in {path} are not valid SigMF: {error}. Correct them there.") from error
    if len(marks) < len(shapes):
        raise InputError(f"{path} has annotations past the end of its samples. Copy it again, or remove them.")
    for mark, shape in zip(marks, shapes, strict=True):
        rate_hz = recording.segment_at(mark.start_s).sample_rate_hz
        low, high = (edge_hz / rate_hz for edge_hz in mark.band_hz or (-rate_hz, rate_hz))
        if not (low < 0.5 and high > -0.5):
            raise InputError(
                f"The annotation at {mark.start_s:.6g} s of {path} lies outside the recorded band. "
                "Correct its core:freq_lower_edge and core:freq_upper_edge, or the capture's core:frequency."
            )
        first, stop = recording.sample_at(mark.start_s), recording.sample_at(mark.stop_s)
        label = (is_jamming and shape.jamming) or mark.label
        low, high = max(low, -0.5), min(high, 0.5)
        # A box of no width would overlap nothing.
        place = (mark.start_s, mark.stop_s, (low + high) / 2 * rate_hz, max((high - low) * rate_hz, 1.0))
        yield Box(path, recording, first, stop, low, high, label.strip().casefold(), *place)


def parse_renames(texts: list[str], classes: tuple[str, ...]) -> dict[str, str]:
    renames = {}
    for text in texts:
        own, equals, known = (part.strip().casefold() for part in text.rpartition("="))
        if not equals or known not in (*classes, UNKNOWN, SKIP):
            raise InputError(
                f"--label {text!r} is not YOURS=OURS, where OURS is one of {', '.join((*classes, UNKNOWN, SKIP))}."
            )
        renames[own] = known
    return renames


def read_boxes(
    folder: Path, classes: tuple[str, ...], renames: dict[str, str], purpose: str = "train on"
) -> tuple[list[Box], Counter[str]]:
    """The annotations that have a label of `classes` or `unknown`, and how many were left out for each reason."""
    boxes: list[Box] = []
    left_out: Counter[str] = Counter()
    strange: dict[str, Path] = {}
    for path in recordings_in(folder):
        for box in _boxes_in(path, classes[: len(JAMMERS)] == JAMMERS):
            label = renames.get(box.label, box.label)
            if label in (SKIP, "", "unlabelled"):
                left_out["skipped by --label" if label == SKIP else "unlabelled"] += 1
            elif label not in (*WAVEFORMS, *JAMMERS, *classes, UNKNOWN):
                strange.setdefault(label, path)
            elif label not in (*classes, UNKNOWN):
                left_out["labelled for the other recogniser"] += 1
            elif (box.stop - box.first) * box.rate < LEAST_SAMPLES / 2:
                left_out["silent or too short to judge"] += 1
            else:
                boxes.append(replace(box, label=label))
        if len(boxes) > MOST_BOXES:
            raise InputError(f"{folder} has more than {MOST_BOXES:,} annotations, which is the limit. Give a part.")
    if strange:
        listed = ", ".join(f"{label[:40]!r} (in {path.name})" for label, path in list(strange.items())[:_MOST_LISTED])
        more = f" and {len(strange) - _MOST_LISTED} more" if len(strange) > _MOST_LISTED else ""
        raise InputError(
            f"The recogniser has no class for {listed}{more}. It knows {', '.join(classes)} and {UNKNOWN}. Rename a "
            f"label with --label YOURS=OURS, leave it out with --label YOURS={SKIP}, or add it with "
            "`bandwatch train --new-class` or `bandwatch teach`."
        )
    if not boxes:
        reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items()) or "its recordings have none"
        raise InputError(
            f"{folder} has no annotation to {purpose} ({reasons}). Give each a core:label of {', '.join(classes)}."
        )
    return boxes, left_out


def _held_out(boxes: list[Box]) -> list[bool]:
    """Every fifth annotation of each known class. Whole annotations, so that no stretch is on both sides."""
    seen: Counter[str] = Counter()
    chosen = []
    for box in boxes:
        seen[box.label] += 1
        chosen.append(box.label != UNKNOWN and seen[box.label] % _HELD_OUT_EVERY == 0)
    return chosen


def examples_of(boxes: list[Box], recipe: Recipe, advance: Callable[[int], None]) -> tuple[Recorded, int]:
    """Variations of each box, and the number of boxes that gave none."""
    each = int(np.clip(_SHARE_OF_GENERATED * recipe.examples / len(boxes), 1, _MOST_VARIATIONS))
    training: list[dict[str, Any]] = []
    validation: list[dict[str, Any]] = []
    barren = 0
    for index, (box, is_held_out) in enumerate(zip(boxes, _held_out(boxes), strict=True)):
        rng, label = np.random.default_rng([recipe.seed, index]), (*recipe.classes, UNKNOWN).index(box.label)
        # Fewer of those held out, so that they have the same share of the validation as the others of the training.
        cuts = box.cut_outs(rng, -(-each // 2) if is_held_out else each)
        rows = [row(rng, cut, label, recipe, "validation" if is_held_out else "training") for cut in cuts]
        (validation if is_held_out else training).extend(rows)
        barren += not rows
        advance(1)
    if not training:
        raise InputError(
            "Every annotation is silent or too short to judge. Check the samples, or mark longer stretches."
        )
    return Recorded(stacked(training), stacked(validation)), barren
