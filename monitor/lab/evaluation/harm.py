"""The trials of attack detection. A trial's name, its index and the seed fix its samples."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from models.core.arrays import Rng
from models.simulation.attacks import JAMMERS, VICTIMS, Attack, attack
from models.simulation.ordinary import BANDS, ordinary
from models.simulation.timetable import Timetable
from monitor.core.errors import InputError
from monitor.core.stream import Block, StreamInfo, peak_of
from monitor.lab.evaluation import harm_scores
from monitor.lab.evaluation.harm_scores import SUMMARY_JSR_DB, Heard, Scored
from monitor.offline import analyze_stream
from monitor.schema.messages import Message
from monitor.schema.settings import Settings

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

JSRS_DB = (-3.0, 0.0, 3.0, 6.0, 10.0, 20.0)
# By index. Each of the ten bands gets a tenth of an hour, and its first scene is a tenth of that.
DURATIONS_S = (36.0, 44.0, 70.0, 90.0, 120.0)

# `stage(name, total)` gives the function that counts finished work.
Stage = Callable[[str, int], Callable[[int], None]]


@dataclass(frozen=True)
class Size:
    """The trials of a cell at the summary's JSR and at each other one, and the scenes of an ordinary band."""

    summary_trials: int
    other_trials: int
    scenes: int


FULL, QUICK = Size(20, 1, len(DURATIONS_S)), Size(2, 0, 1)


def _stream(seed: int, name: str, index: int) -> Rng:
    return np.random.default_rng([seed, zlib.crc32(name.encode()), index])


def attack_scene(name: str, index: int, seed: int = 0) -> Attack:
    """`name` is VICTIM/JAMMER/JSR, as in packet-fsk/sweep/6."""
    try:
        victim, jammer, level = name.split("/")
        jsr_db = float(level)
    except ValueError:
        raise InputError(f"{name!r} is not an attack. Give VICTIM/JAMMER/JSR, as in packet-fsk/sweep/6.") from None
    return attack(_stream(seed, f"{victim}/{jammer}/{jsr_db:g}", index), victim, jammer, jsr_db)


def ordinary_scene(name: str, index: int, seed: int = 0) -> Timetable:
    return ordinary(_stream(seed, name, index), name, DURATIONS_S[index % len(DURATIONS_S)])


def play(scene: Timetable, recognisers: "Recognisers", settings: Settings | None = None) -> Iterator[Message]:
    """Every message of one run over the scene. The tuning is unknown, so no band is protected."""
    rate_hz = scene.receiver.sample_rate_hz

    def blocks() -> Iterator[Block]:
        first = 0
        for samples in scene.blocks():
            yield Block(samples, rate_hz, first / rate_hz, peak=peak_of(samples), lent=False)
            first += len(samples)

    info = StreamInfo("samples", "cf32", rate_hz, None, round(scene.duration_s * rate_hz))
    return analyze_stream(blocks(), info, recognisers, settings)


def attacks(recognisers: "Recognisers", settings: Settings, size: Size, seed: int, stage: Stage) -> dict[str, Any]:
    jobs = [
        (victim, jammer, jsr_db, index)
        for victim, jammer, jsr_db in product(VICTIMS, JAMMERS, JSRS_DB)
        for index in range(size.summary_trials if jsr_db == SUMMARY_JSR_DB else size.other_trials)
    ]
    advance, trials = stage("Attacks", len(jobs)), []
    for victim, jammer, jsr_db, index in jobs:
        truth = attack_scene(f"{victim}/{jammer}/{jsr_db:g}", index, seed)
        score = harm_scores.score(play(truth.scene, recognisers, settings), truth.onset_s, truth.level_s)
        trials.append(Scored(victim, jammer, jsr_db, index, score))
        advance(1)
    return harm_scores.summarise_attacks(trials)


def ordinary_bands(
    recognisers: "Recognisers", settings: Settings, size: Size, seed: int, stage: Stage
) -> dict[str, Any]:
    advance, scenes = stage("Ordinary bands", len(BANDS) * size.scenes), []
    for name, index in product(BANDS, range(size.scenes)):
        scene = ordinary_scene(name, index, seed)
        alerts = harm_scores.false_alerts(play(scene, recognisers, settings))
        scenes.append(Heard(name, index, scene.duration_s, alerts))
        advance(1)
    return harm_scores.summarise_ordinary(scenes)


PARTS = {"attacks": attacks, "ordinary": ordinary_bands}
