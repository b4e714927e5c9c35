"""How well emissions are told apart by transmitter, and how far a name taught from one recording reaches."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from sklearn.metrics import adjusted_rand_score

from models.core.arrays import Rng
from models.simulation import neighbourhood
from models.simulation.neighbourhood import Neighbour
from models.simulation.timetable import Timetable
from monitor.core.stream import Block, StreamInfo
from monitor.emitters import Summary
from monitor.offline import analyze_stream, ended
from monitor.schema.messages import Emission, Message

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

CENTER_HZ = 433.92e6


def listen(scene: Timetable, recognisers: "Recognisers") -> Iterable[Message]:
    rate_hz = scene.receiver.sample_rate_hz
    blocks = (Block(samples, rate_hz, second, CENTER_HZ, lent=False) for second, samples in enumerate(scene.blocks()))
    return analyze_stream(blocks, StreamInfo("neighbourhood", "cf32", rate_hz, CENTER_HZ), recognisers)


def _sender(emission: Emission, scene: Timetable, senders: Sequence[int]) -> int | None:
    """Whose burst fills most of its box."""

    def shared(number: int) -> float:
        burst = scene.bursts[number]
        shared_s = min(burst.stop_s, emission.stop_s) - max(burst.start_s, emission.start_s)
        reach_hz = (burst.link.bandwidth_hz + emission.bandwidth_hz) / 2
        is_near = abs(burst.offset_hz - emission.offset_hz) < reach_hz
        return shared_s / max(burst.duration_s, emission.stop_s - emission.start_s) * is_near

    best = max(range(len(senders)), key=shared)
    return senders[best] if shared(best) > 0 else None


def score(
    everyone: Sequence[Neighbour], scene: Timetable, senders: Sequence[int], messages: Iterable[Message]
) -> dict[str, Any]:
    """Every emission counts in the Rand index. One that no burst explains is a transmitter of its own."""
    emissions, summary = ended(messages), Summary()
    found = [summary.add(emission) for emission in emissions]
    truths = [_sender(emission, scene, senders) for emission in emissions]
    emitters = {each.id: each for each in summary.emitters()}
    errors, false_periods = [], 0
    for number, neighbour in enumerate(everyone):
        own = Counter(name for name, truth in zip(found, truths, strict=True) if name and truth == number)
        period_s = emitters[own.most_common(1)[0][0]].period_s if own else None
        if neighbour.period_s:
            errors.append(abs((period_s or 0) / neighbour.period_s - 1))
        false_periods += bool(period_s and not neighbour.period_s)
    return {
        "transmitters": len(set(senders)),
        "emissions": len(emissions),
        "emitters": len(emitters),
        "rand_index": round(adjusted_rand_score([-n - 1 if t is None else t for n, t in enumerate(truths)], found), 4),
        "periodic": len(errors),
        "periods_within_1_percent": sum(error <= 0.01 for error in errors),
        "worst_period_error": round(max(errors, default=0.0), 6),
        "false_periods": false_periods,
    }


def twelve(rng: Rng, duration_s: float, recognisers: "Recognisers") -> dict[str, Any]:
    everyone = neighbourhood.neighbours(rng)
    scene, senders = neighbourhood.timetable(rng, everyone, duration_s)
    return score(everyone, scene, senders, listen(scene, recognisers))
