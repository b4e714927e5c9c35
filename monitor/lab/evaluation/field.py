"""The whole evaluation: every trial, from one seed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from models.simulation.busy import FAMILIES
from models.simulation.kinds import HELD_OUT, STUDIED
from monitor.lab.evaluation import busy, naming, rejection, sensitivity, trials
from monitor.lab.evaluation.trials import Outcome
from monitor.schema.settings import Settings

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

SNRS_DB = (-10.0, -5.0, 0.0, 5.0, 10.0, 20.0, 30.0)
BURST_SNRS_DB = (-6.0, -3.0, 0.0, 3.0)
UNSEEN_SNR_DB = 20.0


@dataclass(frozen=True)
class Size:
    """`per_class` signals of each class at each SNR from 10 dB, and half as many below; `busy_scenes` a family."""

    per_class: int
    noise_s: int
    busy_scenes: int


FULL, QUICK = Size(20, 600, 8), Size(2, 5, 1)


def evaluate(
    recognisers: "Recognisers", settings: Settings, size: Size, seed: int, progress: Callable[[int, int], None]
) -> dict[str, Any]:
    """`progress(done, total)` follows each scene. Each scene draws from its own stream."""
    plan = np.random.default_rng([seed, 0])
    jobs: list[tuple[str, Callable[..., list[Outcome]], tuple[Any, ...], dict[str, Any]]] = []
    for snr_db in SNRS_DB:
        count = size.per_class if snr_db >= 10 else max(1, size.per_class // 2)
        kinds, step = trials.waveform_kinds(plan, count), trials.SIGNALS_PER_SCENE
        jobs += [("waveform", trials.crowd, (kinds[at : at + step], snr_db), {}) for at in range(0, len(kinds), step)]
        jobs += [("jamming", trials.alone, (kind, snr_db), {}) for kind in trials.jammer_kinds(count)]
    tried_each = max(2, size.per_class // 2)
    for name, new_kinds, count in (("unseen", HELD_OUT, size.per_class), ("tried", STUDIED, tried_each)):
        for kind in new_kinds:
            arguments = (kind.name, UNSEEN_SNR_DB)
            jobs += [(name, trials.alone, arguments, {})] * count
            jobs += [(f"{name} covering", trials.alone, arguments, {"share": 0.85})] * max(1, count // 2)
    for snr_db in BURST_SNRS_DB:
        jobs += [("bursts", sensitivity.weak_bursts, (snr_db,), {})] * max(1, size.per_class // 2)
    for snr_db in (10.0, 20.0, 30.0):
        jobs += [("measured", trials.crowd, (sensitivity.UNBROKEN_KINDS, snr_db), {"rate_hz": 2e6})] * max(
            1, size.per_class // 2
        )

    steps = len(jobs) + 1 + size.busy_scenes * len(FAMILIES)
    results: dict[str, list[Outcome]] = {}
    for number, (name, trial, arguments, options) in enumerate(jobs, 1):
        results.setdefault(name, []).extend(
            trial(np.random.default_rng([seed, number]), *arguments, recognisers, settings, **options)
        )
        progress(number, steps)
    silence = sensitivity.silence(plan, size.noise_s, recognisers, settings)
    progress(len(jobs) + 1, steps)
    busy_bands = []
    for number, family in enumerate(FAMILIES, 1):
        # A key's trailing zeros are ignored, so counting from 1 keeps these streams apart from those above.
        for repeat in range(1, size.busy_scenes + 1):
            rng = np.random.default_rng([seed, number, repeat])
            busy_bands.append((family, busy.trial(rng, family, recognisers, settings)))
            progress(len(jobs) + 1 + len(busy_bands), steps)

    bursts = [[o for o in results["bursts"] if o.truth.snr_db == snr_db] for snr_db in BURST_SNRS_DB]
    clear = [outcome for outcome in results["waveform"] if outcome.truth.snr_db >= 10]
    return {
        "seed": seed,
        "novelty_threshold": settings.novelty_threshold,
        "waveform": naming.summarise(results["waveform"], "waveform"),
        "jamming": naming.summarise(results["jamming"], "jamming"),
        "unseen": rejection.summarise(results["unseen"], results["unseen covering"], clear),
        "unseen_in_development": rejection.summarise(results["tried"], results["tried covering"], clear),
        "false_alarms": silence | {"known_signals_alerted": naming.share(bool(outcome.alerts) for outcome in clear)},
        "detection": [
            {
                "snr_db": group[0].truth.snr_db,
                "bursts": len(group),
                "found": naming.share(map(sensitivity.is_found, group)),
            }
            for group in bursts
        ],
        "measurement": sensitivity.measurement(results["measured"]),
        "busy": busy.summarise(busy_bands),
    }
