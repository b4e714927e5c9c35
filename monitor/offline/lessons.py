"""Finding examples to teach in a recording. The engine cuts them out, so that they look as they will on the air."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from models.core.arrays import Array
from models.dsp.bands import mean_spectrum
from models.dsp.cutout import FFT_SAMPLES, LEAST_SAMPLES, RATE_PER_WIDTH, Capture
from models.recognition.embedding import shipped
from monitor.core.errors import InputError
from monitor.core.stream import Block
from monitor.core.text import folded
from monitor.core.units import format_hz
from monitor.engine import Engine
from monitor.feed import open_feed
from monitor.offline import ended
from monitor.offline.marks import Mark, read_marks
from monitor.schema.messages import Emission, Message
from monitor.schema.settings import Band, Settings
from monitor.site.examples import LEAST_SNR_DB, Example
from monitor.site.keying import Keying, keying_of
from monitor.site.naming import example_of
from monitor.site.sighting import packet_length
from monitor.sources import Recording, SourceOptions, open_recording

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

MOST_FINDS = 200

_MOST_CAPTURE_SAMPLES = 1 << 22
_MOST_LISTED = 12
_MOST_SEEDS = 40
# An emission that comes this near to an end of the recording may have been cut by it.
_EDGE_S = 0.01
_STEADY_SHARE, _WEAKER_DB, _LEAST_ENERGY_SHARE = 0.97, 10.0, 0.01


@dataclass(frozen=True)
class Choice:
    """What the user said of which emissions to take. With none of it, the strong ones must be of one kind."""

    ids: Sequence[int] = ()
    label: str | None = None
    band_hz: Band | None = None
    takes_all: bool = False


@dataclass(frozen=True, eq=False)
class Find:
    """`emission` is None where the engine found nothing in a mark, which was then cut out as it stands."""

    example: Example
    emission: Emission | None
    vector: Array | None = None
    keying: Keying | None = None
    measured: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Lesson:
    """
    Attributes:
        measured: The parameters of the examples' emissions, by each example's digest.
        left_out: Of each recording, the emissions that were not taken.
    """

    examples: list[Example]
    measured: dict[str, dict[str, float]]
    left_out: dict[Path, list[Emission]]


@dataclass(frozen=True)
class _Heard:
    """What one recording holds. `strong` is None where the user's choice has settled which to take."""

    path: Path
    finds: list[Find]
    strong: list[Find] | None


def _label(emission: Emission) -> str | None:
    return emission.waveform.label if emission.waveform else None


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
                keying = keying_of(evidence.samples, evidence.sample_rate_hz) if _label(emission) == "ook" else None
                is_whole = emission.start_s > _EDGE_S and emission.stream_s - emission.stop_s > _EDGE_S
                length = packet_length(keying if is_whole else None, emission.stop_s - emission.start_s)
                measured = emission.parameters | length
                vector = shipped().embed(evidence.features)
                yield Find(example_of(evidence, emission.bandwidth_hz), emission, vector, keying, measured)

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


def _strong(finds: list[Find], duration_s: float) -> list[Find]:
    """What the recording was made for: its strongest signals and, if any of them are bursts, only those.

    A receiver's spurs are weak, or are carriers that never stop.
    """
    emissions = {find: find.emission for find in finds if find.emission}
    steady = {find for find, each in emissions.items() if each.stop_s - each.start_s >= _STEADY_SHARE * duration_s}
    signals = [find for find in emissions if find not in steady or _label(emissions[find]) != "carrier"] or finds
    # A click can be the loudest thing in a recording, and still hold next to no energy.
    least_energy = _LEAST_ENERGY_SHARE * max((_energy(find) for find in signals if find not in steady), default=0)
    signals = [find for find in signals if _energy(find) >= least_energy] or signals
    least_dbfs = max(emissions[find].power_dbfs for find in signals) - _WEAKER_DB
    strong = [find for find in signals if emissions[find].power_dbfs >= least_dbfs]
    # A step in the noise has power for its width alone.
    least_snr_db = max(emissions[find].snr_db for find in strong) - 2 * _WEAKER_DB
    strong = [find for find in strong if emissions[find].snr_db >= least_snr_db]
    return [find for find in strong if find not in steady] or strong


def _are_alike(one: Find, other: Find) -> bool:
    assert one.vector is not None and other.vector is not None
    if one.keying and other.keying and (one.keying.is_clear or other.keying.is_clear):
        return one.keying.is_like(other.keying)
    return bool(1 - one.vector @ other.vector <= shipped().reach)


def _kind_of(seed: Find, finds: list[Find]) -> list[Find]:
    """Those that are like the seed, or like a good share of those that are."""
    near = [find for find in finds if find is seed or _are_alike(seed, find)]
    sample = near[:: len(near) // _MOST_SEEDS + 1]
    return [find for find in finds if find in near or 4 * sum(_are_alike(find, each) for each in sample) > len(sample)]


def _is_echo(find: Find, strong: list[Find]) -> bool:
    """It came with a strong signal, whose image or clipping product would have the same timing."""
    assert find.emission is not None
    start_s, stop_s = find.emission.start_s, find.emission.stop_s
    return any(each.emission.start_s < stop_s and start_s < each.emission.stop_s for each in strong if each.emission)


def _main_kind(heard: list[_Heard]) -> list[Find] | None:
    """The strong signal that most of the recordings share. None where no kind stands out."""
    strong = [find for each in heard for find in each.strong or ()]
    places = {
        find: place
        for place, each in enumerate(heard)
        for find in each.finds
        if find in strong or not _is_echo(find, each.strong or [])
    }

    def support(kind: list[Find]) -> tuple[int, int]:
        return len({places[find] for find in kind}), sum(find in strong for find in kind)

    seeds = strong[:: len(strong) // _MOST_SEEDS + 1]
    kinds = {seed: [find for find in places if find is seed or _are_alike(seed, find)] for seed in seeds}
    kind = _kind_of(max(seeds, key=lambda seed: support(kinds[seed])), list(places))
    files, count = support(kind)
    rival_files = max((support(kinds[seed])[0] for seed in seeds if seed not in kind), default=0)
    return kind if 2 * files > len(heard) and (files > rival_files or 2 * count > len(strong)) else None


def _chosen(heard: list[_Heard]) -> list[Find]:
    """A spur or a passer-by must not become part of the class. Recordings that share nothing each give their own."""
    chosen = [find for each in heard if each.strong is None for find in each.finds]
    unsettled = [each for each in heard if each.strong is not None]
    if len(unsettled) > 1 and (shared := _main_kind(unsettled)):
        return chosen + shared
    for each in unsettled:
        if (kind := _main_kind([each])) is None:
            listed = describe([find.emission for find in each.strong or () if find.emission])
            raise InputError(
                f"{each.path} holds strong signals of several kinds. Pick some with --id, --band or --label, or take "
                f"--all.\n{listed}"
            )
        chosen += kind
    return chosen


def lesson_in(
    recordings: Sequence[tuple[Path, SourceOptions]],
    name: str,
    choice: Choice,
    recognisers: "Recognisers",
    settings: Settings,
) -> Lesson:
    """What to teach as `name`."""
    heard = [_heard_in(path, options, name, choice, recognisers, settings) for path, options in recordings]
    chosen = _chosen(heard)
    left_out = {
        each.path: [find.emission for find in each.finds if find.emission and find not in chosen] for each in heard
    }
    return Lesson([find.example for find in chosen], {find.example.digest: find.measured for find in chosen}, left_out)


def _heard_in(
    path: Path, options: SourceOptions, name: str, choice: Choice, recognisers: "Recognisers", settings: Settings
) -> _Heard:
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
    return _Heard(path, finds, None if is_settled else _strong(finds, recording.duration_s))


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
