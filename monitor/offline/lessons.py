"""Finding examples to teach in a recording. The engine cuts them out, so that they look as they will on the air."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from models.core.arrays import Array
from models.dsp.bands import mean_spectrum
from models.dsp.cutout import FFT_SAMPLES, LEAST_SAMPLES, RATE_PER_WIDTH, Capture
from models.recognition.embedding import shipped
from monitor.core.errors import InputError
from monitor.core.stream import Block
from monitor.core.units import format_hz
from monitor.engine import Engine
from monitor.feed import open_feed
from monitor.offline import ended
from monitor.offline.marks import Mark, read_marks
from monitor.schema.messages import Emission, Message
from monitor.schema.settings import Band, Settings
from monitor.site.examples import LEAST_SNR_DB, Example
from monitor.site.names import folded
from monitor.site.naming import example_of
from monitor.sources import Recording, SourceOptions, open_recording

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

MOST_FINDS = 200

_MOST_CAPTURE_SAMPLES = 1 << 22
_MOST_LISTED = 12


@dataclass(frozen=True)
class Choice:
    """What the user said of which emissions to take. With none of it, they must be of one kind."""

    ids: Sequence[int] = ()
    label: str | None = None
    band_hz: Band | None = None
    takes_all: bool = False


@dataclass(frozen=True)
class Find:
    """`emission` is None where the engine found nothing in a mark, which was then cut out as it stands."""

    example: Example
    emission: Emission | None
    vector: Array | None = None


def _finds(
    path: Path,
    options: SourceOptions,
    recognisers: "Recognisers",
    settings: Settings,
    is_wanted: Callable[[Emission], bool],
) -> Iterator[Find]:
    def taken(messages: list[Message]) -> Iterator[Find]:
        for emission in filter(is_wanted, ended(messages)):
            evidence = engine.evidence(emission.id)
            if evidence and evidence.features is not None and evidence.snr_db >= LEAST_SNR_DB:
                yield Find(example_of(evidence, emission.bandwidth_hz), emission, shipped().embed(evidence.features))

    with open_feed(str(path.absolute()), options) as feed:
        engine = Engine(recognisers, settings, feed.info)
        for item in feed:
            yield from taken(engine.feed(item) if isinstance(item, Block) else engine.notice(item))
        yield from taken(engine.finish())


def _is_in(emission: Emission, mark: Mark) -> bool:
    shared_s = min(emission.stop_s, mark.stop_s) - max(emission.start_s, mark.start_s)
    if shared_s < 0.5 * min(emission.stop_s - emission.start_s, mark.stop_s - mark.start_s):
        return False
    if mark.band_hz is None:
        return True
    low_hz, high_hz = mark.band_hz
    return low_hz <= emission.offset_hz <= high_hz and emission.bandwidth_hz <= 3 * max(high_hz - low_hz, 2000)


def _energy(find: Find) -> float:
    assert find.emission is not None
    return float(10 ** (find.emission.power_dbfs / 10) * (find.emission.stop_s - find.emission.start_s))


def _cut_out(recording: Recording, mark: Mark) -> list[Find]:
    """For a signal that leaves the detector no floor, as in a file that was cropped to it."""
    rate = recording.segment_at(mark.start_s).sample_rate_hz
    low, high = np.clip(np.array(mark.band_hz or (0, 0)) / rate, -0.5, 0.5).tolist()
    first, stop = recording.sample_at(mark.start_s), recording.sample_at(mark.stop_s)
    if high - low < 1e-4 or stop - first < LEAST_SAMPLES:
        return []
    count = min(stop - first, int(FFT_SAMPLES / RATE_PER_WIDTH / (high - low)), _MOST_CAPTURE_SAMPLES)
    samples = recording.read(first, count)
    spectrum = mean_spectrum(samples, 256)
    inside = spectrum[int((low + 0.5) * 255) : int((high + 0.5) * 255) + 1]
    snr_db = float(10 * np.log10(max(inside.mean() / (np.quantile(spectrum, 0.1) + 1e-30) - 1, 1e-3)))
    cut = Capture(samples).cut_out((low + high) / 2, high - low, min(snr_db, 60))
    if len(cut.samples) < LEAST_SAMPLES or cut.snr_db < 2 * LEAST_SNR_DB:
        return []
    return [Find(Example.of(cut.upright, cut.rate * rate, (high - low) * rate, cut.snr_db), None)]


def _in_marks(finds: list[Find], marks: list[Mark], recording: Recording) -> list[Find]:
    """Of what lies in a mark, the main emission and those that come near it: the bursts of a signal that pauses."""
    kept: dict[Example, Find] = {}
    for mark in marks:
        inside = [find for find in finds if find.emission and _is_in(find.emission, mark)]
        least = 0.25 * max(map(_energy, inside), default=0)
        for find in [find for find in inside if _energy(find) >= least] or _cut_out(recording, mark):
            kept[find.example] = find
    return list(kept.values())


def _chosen_marks(marks: list[Mark], path: Path, name: str, choice: Choice) -> tuple[list[Mark], bool]:
    """The marks to teach from, and whether a label picked them."""
    if choice.ids or not marks:
        return [], False
    label = folded(choice.label or name)
    if named := [mark for mark in marks if label in (folded(mark.label), folded(mark.kind))]:
        return named[:MOST_FINDS], True
    labels = sorted({mark.kind or mark.label for mark in marks})
    if choice.label or (len(labels) > 1 and not choice.takes_all and not choice.band_hz):
        listed = ", ".join(map(repr, labels[:_MOST_LISTED]))
        raise InputError(f"The annotations of {path} are labelled {listed}. Pick one with --label, or use --id.")
    return marks[:MOST_FINDS], False


def _is_chosen(emission: Emission, choice: Choice, by_label: bool) -> bool:
    labels = (emission.waveform and emission.waveform.label, emission.group)
    frequency_hz = emission.offset_hz if emission.center_hz is None else emission.center_hz
    margin_hz = emission.bandwidth_hz / 2 if choice.band_hz and choice.band_hz[0] == choice.band_hz[1] else 0
    return (
        (not choice.ids or emission.id in choice.ids)
        and (not choice.band_hz or choice.band_hz[0] - margin_hz <= frequency_hz <= choice.band_hz[1] + margin_hz)
        and (not by_label or not choice.label or folded(choice.label) in labels)
    )


def describe(emissions: Sequence[Emission]) -> str:
    lines = [
        f"  id {each.id}: {each.group or (each.waveform and each.waveform.label)} at {each.start_s:.3f} s, "
        f"{format_hz(each.offset_hz if each.center_hz is None else each.center_hz, 7)}, "
        f"{format_hz(each.bandwidth_hz, 3)} wide, {each.snr_db:.0f} dB SNR"
        for each in emissions[:_MOST_LISTED]
    ]
    return "\n".join(lines + [f"  and {len(emissions) - _MOST_LISTED} more"] * (len(emissions) > _MOST_LISTED))


def _main_kind(finds: list[Find], path: Path) -> list[Find]:
    """Those that are like most of the others. A spur or a passer-by must not become part of the class."""
    vectors = np.stack([find.vector for find in finds if find.vector is not None])
    are_alike = 1 - vectors @ vectors.T <= shipped().reach
    members = are_alike[int(np.argmax(are_alike.sum(axis=1)))]
    members = are_alike[members].mean(axis=0) > 0.25
    if members.sum() <= len(finds) / 2:
        listed = describe([find.emission for find in finds if find.emission])
        raise InputError(
            f"{path} holds signals of several kinds. Pick some with --id, --band or --label, or take --all.\n{listed}"
        )
    return [find for find, is_member in zip(finds, members, strict=True) if is_member]


def lessons_in(
    path: Path, options: SourceOptions, name: str, choice: Choice, recognisers: "Recognisers", settings: Settings
) -> tuple[list[Example], list[Emission]]:
    """The examples to teach as `name`, and the emissions that were left out for being unlike them."""
    recording = open_recording(path, options)
    marks, is_labelled = _chosen_marks(read_marks(path, recording), path, name, choice)

    def is_wanted(emission: Emission) -> bool:
        return _is_chosen(emission, choice, not marks) and (not marks or any(_is_in(emission, m) for m in marks))

    found = _finds(path, options, recognisers, settings, is_wanted)
    finds = [find for _, find in zip(range(len(set(choice.ids)) or MOST_FINDS), found, strict=False)]
    if marks and not choice.band_hz:
        finds = _in_marks(finds, marks, recording)
    if missing := set(choice.ids) - {find.emission.id for find in finds if find.emission}:
        raise InputError(
            f"{path} has no emission {min(missing)}, or it is too weak or short to teach from. "
            "`bandwatch analyze` lists the ids."
        )
    if not finds:
        raise InputError(
            f"{path} holds no such emission with {LEAST_SNR_DB:g} dB of SNR and enough length to teach from. "
            "`bandwatch analyze` lists what it holds."
        )
    is_settled = choice.ids or choice.takes_all or is_labelled or not all(find.emission for find in finds)
    kept = finds if is_settled else _main_kind(finds, path)
    examples = [find.example for find in kept]
    return examples, [find.emission for find in finds if find.emission and find.example not in examples]


def lesson_in_clip(path: Path, emission_id: int, recognisers: "Recognisers") -> list[Example]:
    """The emission that had this id when the evidence clip was saved."""
    options = SourceOptions()
    recording = open_recording(path, options)
    marks = [mark for mark in read_marks(path, recording) if mark.emission == emission_id]
    finds = list(_finds(path, options, recognisers, Settings(), lambda each: any(_is_in(each, m) for m in marks)))
    # What the emission landed on lies in its box too, and is not it.
    alike = [
        find
        for find in finds
        if any(m.band_hz and find.example.bandwidth_hz > 0.4 * (m.band_hz[1] - m.band_hz[0]) - 2000 for m in marks)
    ]
    return [find.example for find in _in_marks(alike, marks, recording)]
