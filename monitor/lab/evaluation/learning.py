"""Grouping and teaching, through the whole pipeline."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from models.core.arrays import IQ, Rng
from models.dsp.bands import occupied_band
from models.simulation.basics import amplitude, log_uniform, resample, tone, unit, white
from models.simulation.kinds import KINDS, Kind
from models.simulation.scene import Receiver, Transmission, transmit
from models.simulation.siblings import transmitter
from monitor.formats.sigmf_out import write_recording
from monitor.lab.evaluation.naming import share
from monitor.lab.evaluation.trials import waveform_kinds
from monitor.offline import analyze_samples, ended
from monitor.offline.lessons import Choice, lesson_in
from monitor.schema.messages import Alert, Emission, Message
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.site.classes import teach
from monitor.sources import SourceOptions

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

RATE_HZ = 500e3
EXAMPLES = 5

_RECEIVER = Receiver(RATE_HZ)
_PAUSE = 40_000
_DEVICE_SAMPLES = 16384


def burst(rng: Rng, kind: str, snr_db: float) -> IQ:
    """60 to 150 ms by 45 to 75 kHz, anywhere in the band. The kind draws its parameters afresh."""
    sent = Transmission(kind, rng.uniform(-150e3, 150e3), rng.uniform(45e3, 75e3), 0, rng.uniform(0.06, 0.15), snr_db)
    return transmit(rng, sent, _RECEIVER)[0]


class Device:
    """One transmitter of a known kind: its rates and shapes are fixed, and its data are new in each burst."""

    def __init__(self, rng: Rng, kind: str) -> None:
        self._kind: Kind = transmitter(KINDS[kind], int(rng.integers(1 << 60)), _DEVICE_SAMPLES)
        self._slower = log_uniform(rng, 1.5, 6)

    def burst(self, rng: Rng, snr_db: float) -> IQ:
        x = self._kind.generate(rng, int(_DEVICE_SAMPLES * rng.uniform(0.6, 1))).astype(np.complex64)
        x = unit(resample(x, int(len(x) * self._slower)))
        low, high = occupied_band(x)
        level = amplitude(_RECEIVER.noise_dbfs + snr_db) * np.sqrt(max(high - low, 0.01))
        return x * tone(rng, len(x), rng.uniform(-0.3, 0.3)) * np.float32(level)


class Parade:
    """Bursts one after another, in noise."""

    def __init__(self, rng: Rng, bursts: Sequence[IQ]) -> None:
        self._starts = np.cumsum([_PAUSE] + [len(each) + _PAUSE for each in bursts])
        self.samples = white(rng, int(self._starts[-1])) * np.float32(amplitude(_RECEIVER.noise_dbfs))
        for start, each in zip(self._starts, bursts, strict=False):
            self.samples[start : start + len(each)] += each

    def main_emissions(self, messages: list[Message]) -> list[Emission | None]:
        """For each burst, the emission with the most energy."""
        found: list[Emission | None] = [None] * (len(self._starts) - 1)
        for emission in sorted(ended(messages), key=lambda e: 10 ** (e.power_dbfs / 10) * (e.stop_s - e.start_s)):
            place = np.searchsorted(self._starts[1:-1], emission.start_s * RATE_HZ + _PAUSE / 2)
            found[place] = emission
        return found

    def labels(self, recognisers: "Recognisers", site: Site | None) -> list[str | None]:
        found = self.main_emissions(analyze_samples(self.samples, RATE_HZ, recognisers, site=site))
        return [each.waveform.label if each and each.waveform else None for each in found]


def grouping(rng: Rng, kinds: Sequence[str], bursts_each: int, recognisers: "Recognisers") -> dict[str, Any]:
    """In `rand_index` a burst that got no group, because the recognisers named it, is a group of its own."""
    truth = rng.permutation(list(kinds) * bursts_each).tolist()
    parade = Parade(rng, [burst(rng, kind, 20) for kind in truth])
    messages = analyze_samples(parade.samples, RATE_HZ, recognisers)
    groups = [each and each.group for each in parade.main_emissions(messages)]
    grouped = [(kind, group) for kind, group in zip(truth, groups, strict=True) if group]
    return {
        "kinds": list(kinds),
        "rand_index": round(adjusted_rand_score(truth, [group or str(n) for n, group in enumerate(groups)]), 4),
        "rand_index_of_grouped": round(adjusted_rand_score(*zip(*grouped, strict=True)), 4) if grouped else None,
        "grouped": share(map(bool, groups)),
        "unknown_alerts": sum(isinstance(m, Alert) and (m.kind, m.state) == ("unknown", "raised") for m in messages),
    }


def _teach(rng: Rng, folder: Path, name: str, bursts: Sequence[IQ], recognisers: "Recognisers") -> None:
    """As `bandwatch teach NAME FILE --id ...` does, with the main emission of each burst."""
    parade = Parade(rng, bursts)
    folder.mkdir(parents=True, exist_ok=True)
    path = write_recording(folder / name, parade.samples, RATE_HZ, None)
    found = parade.main_emissions(analyze_samples(parade.samples, RATE_HZ, recognisers))
    choice = Choice([each.id for each in found if each and each.waveform])
    lesson = lesson_in([(path, SourceOptions())], name, choice, recognisers, Settings())
    teach(folder, {name: lesson.examples}, measured=lesson.measured)


def teaching(
    rng: Rng, kinds: Sequence[str], trials: int, known_per_class: int, recognisers: "Recognisers", folder: Path
) -> dict[str, Any]:
    """All the kinds are taught at once, each from five bursts at 20 dB. The trials are at 10 to 30 dB."""
    for kind in kinds:
        _teach(rng, folder, kind, [burst(rng, kind, 20) for _ in range(EXAMPLES)], recognisers)
    site = Site(folder, read_only=True)
    named = {}
    for kind in kinds:
        parade = Parade(rng, [burst(rng, kind, rng.uniform(10, 30)) for _ in range(trials)])
        named[kind] = share(label == kind for label in parade.labels(recognisers, site))
    known, before, after = waveform_kinds(rng, known_per_class), [], []
    for first in range(0, len(known), 40):
        parade = Parade(rng, [burst(rng, kind, rng.uniform(10, 30)) for kind in known[first : first + 40]])
        before += parade.labels(recognisers, None)
        after += parade.labels(recognisers, site)
    truth = [KINDS[kind].waveform for kind in known]
    return {
        "named": named,
        "known_signals": len(known),
        "known_right_before": share(map(str.__eq__, truth, map(str, before))),
        "known_right_after": share(map(str.__eq__, truth, map(str, after))),
    }


def one_device(rng: Rng, kind: str, trials: int, recognisers: "Recognisers", folder: Path) -> dict[str, Any]:
    """One transmitter of a known kind is taught. The others of its kind should keep their label."""
    device = Device(rng, kind)
    _teach(rng, folder, "doorbell", [device.burst(rng, 20) for _ in range(EXAMPLES)], recognisers)
    own = [device.burst(rng, rng.uniform(10, 30)) for _ in range(trials)]
    others = [Device(rng, kind).burst(rng, rng.uniform(10, 30)) for _ in range(trials)]
    named = [
        label == "doorbell" for label in Parade(rng, own + others).labels(recognisers, Site(folder, read_only=True))
    ]
    return {"named": share(named[:trials]), "others_taken": share(named[trials:])}
