"""Scenes with known contents go through the engine, and each truth is paired with what was reported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from models.core.arrays import Rng
from models.core.labels import JAMMERS, WAVEFORMS
from models.simulation.basics import chance, log_uniform, pick
from models.simulation.kinds import KNOWN
from models.simulation.scene import Receiver, Transmission, Truth, render, scatter
from monitor.offline import analyze_samples, ended
from monitor.schema.messages import Alert, Emission
from monitor.schema.settings import Settings

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

SIGNALS_PER_SCENE = 4

_SCENE_SAMPLES = 600_000
_RATES_HZ = (500e3, 1e6, 2e6, 2.4e6, 5e6)


@dataclass(frozen=True)
class Outcome:
    """`emissions` are those in the truth's time and band, the one with the most energy first."""

    truth: Truth
    emissions: list[Emission]
    alerts: set[str]

    @property
    def main(self) -> Emission | None:
        return self.emissions[0] if self.emissions else None

    def label(self, recogniser: str) -> str:
        verdict = getattr(self.main, recogniser, None)
        return verdict.label if verdict else "missed"


def _energy(emission: Emission) -> float:
    return float(10 ** (emission.power_dbfs / 10) * (emission.stop_s - emission.start_s))


def play(
    rng: Rng,
    receiver: Receiver,
    duration_s: float,
    sent: Sequence[Transmission],
    recognisers: "Recognisers",
    settings: Settings,
) -> list[Outcome]:
    """One outcome per transmission. Every emission counts towards the nearest of them, so none goes unnoticed."""
    samples, truths = render(rng, receiver, duration_s, sent)
    messages = analyze_samples(samples, receiver.sample_rate_hz, recognisers, settings=settings)
    found: list[list[Emission]] = [[] for _ in truths]
    for emission in sorted(ended(messages), key=_energy, reverse=True):
        apart_hz = [abs(emission.offset_hz - truth.offset_hz) - truth.bandwidth_hz / 2 for truth in truths]
        found[apart_hz.index(min(apart_hz))].append(emission)
    alerts = [message for message in messages if isinstance(message, Alert)]
    return [
        Outcome(truth, emissions, {alert.kind for alert in alerts if alert.emission in {each.id for each in emissions}})
        for truth, emissions in zip(truths, found, strict=True)
    ]


def _receiver(rng: Rng, rate_hz: float) -> Receiver:
    return Receiver(rate_hz, dc_dbfs=-50 if chance(rng, 0.5) else None, edge=0.47 if chance(rng, 0.5) else None)


def crowd(
    rng: Rng,
    kinds: Sequence[str],
    snr_db: float,
    recognisers: "Recognisers",
    settings: Settings,
    rate_hz: float | None = None,
) -> list[Outcome]:
    """These kinds on the air at once, each in a channel of its own."""
    rate_hz = rate_hz or pick(rng, _RATES_HZ)
    duration_s = _SCENE_SAMPLES / rate_hz
    return play(
        rng,
        _receiver(rng, rate_hz),
        duration_s,
        scatter(rng, kinds, rate_hz, duration_s, snr_db),
        recognisers,
        settings,
    )


def alone(
    rng: Rng, kind: str, snr_db: float, recognisers: "Recognisers", settings: Settings, share: float | None = None
) -> list[Outcome]:
    """One signal over `share` of the span: by default, from a twentieth to a half."""
    rate_hz = pick(rng, _RATES_HZ)
    duration_s, share = _SCENE_SAMPLES / rate_hz, share or log_uniform(rng, 0.05, 0.5)
    offset_hz = pick(rng, (-1, 1)) * rng.uniform(0.05, 0.45) * max(0, 0.85 - share) * rate_hz
    sent = Transmission(
        kind, offset_hz, share * rate_hz, duration_s * rng.uniform(0.25, 0.35), duration_s * 0.55, snr_db
    )
    return play(rng, _receiver(rng, rate_hz), duration_s, [sent], recognisers, settings)


def waveform_kinds(rng: Rng, per_class: int) -> list[str]:
    """As many of each class, in random order; within a class, each kind as often as training sees it."""
    names: list[str] = []
    for label in WAVEFORMS:
        kinds = [kind for kind in KNOWN if kind.waveform == label]
        odds = [kind.weight / sum(each.weight for each in kinds) for kind in kinds]
        names += [kinds[index].name for index in rng.choice(len(kinds), per_class, p=odds)]
    return [names[index] for index in rng.permutation(len(names))]


def jammer_kinds(per_class: int) -> list[str]:
    """Each jammer's label is also the name of the kind that generates it."""
    return list(JAMMERS) * per_class
