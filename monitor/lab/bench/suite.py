"""The whole benchmark. Each time is a median, taken in turn with the peer's and after a run that warms up."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from models.recognition.recognisers import Recognisers
from monitor.lab.bench import networks, processes, stages
from monitor.lab.bench.scene import Scene, make_scene

_OTHER_SCENES = ((2e6, 8), (20e6, 1), (20e6, 8), (20e6, 64), (61.44e6, 8))
_LEAST_WIDTH_HZ = 50e3
_ANNOUNCED_S, _LABELLED_S = 0.1, 0.3


@dataclass(frozen=True)
class Plan:
    """The main scene. Others have the same number of samples, or the same length where that is fewer."""

    sample_rate_hz: float
    emitters: int
    seconds: int
    runs: int
    is_quick: bool


def _msps(samples: int, seconds: list[float]) -> float:
    return round(samples / median(seconds) / 1e6, 1)


def _summary(scene: Scene, seconds: int, runs: list[stages.ChainRun]) -> dict[str, Any]:
    wide = [burst for burst in scene.bursts if burst.bandwidth_hz > _LEAST_WIDTH_HZ]
    announced, labelled = np.reshape(stages.delays_s(runs[0].messages, wide, seconds), (-1, 2)).T
    return {
        "sample_rate_hz": scene.sample_rate_hz,
        "emitters": scene.emitters,
        "bursts_per_s": len(scene.bursts),
        "seconds": seconds,
        "msps": _msps(len(scene.second) * seconds, [run.seconds for run in runs]),
        "looks_per_s": round(sum(map(len, runs[0].predictions)) / seconds, 1),
        "recognising_share": round(median(run.recognising_s / run.seconds for run in runs), 2),
        "bursts_timed": len(announced),
        "announced_in_100_ms": round(float(np.mean(announced <= _ANNOUNCED_S)), 3) if wide else None,
        "labelled_in_300_ms": round(float(np.mean(labelled <= _LABELLED_S)), 3) if wide else None,
    }


def benchmark(
    plan: Plan, recognisers: Recognisers, models: Path | None, folder: Path, tell: Callable[[str], None]
) -> dict[str, Any]:
    """`folder` takes one scene at a time. `tell` hears what is being measured."""
    path, device, rate_hz = folder / "scene.cs16", recognisers.device, plan.sample_rate_hz

    def write(rate_hz: float, emitters: int, seconds: int, all_steady: bool = False) -> Scene:
        tell(f"{emitters} emitter(s) at {rate_hz / 1e6:g} MS/s")
        scene = make_scene(np.random.default_rng(0), rate_hz, emitters, all_steady)
        scene.write(path, 1)
        stages.run_chain(path, rate_hz, recognisers)
        scene.write(path, seconds)
        return scene

    def chains(rate_hz: float) -> list[stages.ChainRun]:
        return [stages.run_chain(path, rate_hz, recognisers) for _ in range(plan.runs)]

    scene, python = write(rate_hz, plan.emitters, plan.seconds), processes.find_peer()
    samples, runs = len(scene.second) * plan.seconds, []
    seconds: dict[str, list[float]] = {"reading": [], "spectrum": [], "peer": []}
    for _ in range(plan.runs):
        seconds["reading"].append(stages.reading_seconds(path, rate_hz))
        seconds["spectrum"].append(stages.spectrum_seconds(path, rate_hz, device))
        seconds["peer"] += [processes.peer_seconds(python, path)] if python else []
        runs.append(stages.run_chain(path, rate_hz, recognisers))
    seconds["search"] = [stages.search_seconds(path, rate_hz, recognisers, run) for run in runs]
    seconds["chain"] = [run.seconds for run in runs]
    msps = {stage: _msps(samples, each) for stage, each in seconds.items() if each}
    scenes = [_summary(scene, plan.seconds, runs)]

    tell("Memory")
    memory_mb = round(processes.peak_memory_mb(path, rate_hz, device, models))
    if not plan.is_quick:
        tell("A quarter of the length")
        scene.write(path, length := max(1, plan.seconds // 4))
        scenes.append(_summary(scene, length, chains(rate_hz)))
        scene = write(rate_hz, plan.emitters, plan.seconds, all_steady=True)
        scenes.append(_summary(scene, plan.seconds, chains(rate_hz)))
        for other_hz, emitters in _OTHER_SCENES:
            if (other_hz, emitters) != (rate_hz, plan.emitters):
                length = int(np.clip(samples // other_hz, 1, plan.seconds))
                scene = write(other_hz, emitters, length)
                scenes.append(_summary(scene, length, chains(other_hz)))

    tell("The recognisers")
    rng, repeats = np.random.default_rng(0), 7 * plan.runs
    return {
        "device": device,
        "msps": msps,
        "times_peer": {stage: round(msps[stage] / msps["peer"], 3) for stage in ("spectrum", "chain")}
        if python
        else None,
        "scenes": scenes,
        "peak_memory_mb": memory_mb,
        "hafrnet": networks.hafrnet(rng, device, 9 if plan.is_quick else 450, repeats),
        "forest": networks.forest(rng, repeats),
        "every_window_msps": networks.every_window_msps(rng, recognisers, repeats),
    }
