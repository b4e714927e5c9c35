"""The whole benchmark. Each time is a median, taken in turn with the peer's and after a run that warms up."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from models.core.arrays import Rng
from models.recognition.recognisers import Recognisers
from monitor.lab.bench import networks, processes, stages
from monitor.lab.bench.scene import Scene, keyed_scene, make_scene, packet_scene

_OTHER_SCENES = ((2e6, 8), (20e6, 1), (20e6, 8), (20e6, 64), (61.44e6, 8))
_LEAST_WIDTH_HZ = 50e3
_PROMPT_S = 0.1
_SHORT_RATE_HZ, _SHORT_S = 2e6, 0.3
_LIVE_S = 30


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


def _summary(scene: Scene, seconds: int, runs: list[stages.ChainRun], peer_s: list[float]) -> dict[str, Any]:
    # A packet joins a train that began long before it, so it has no delay of its own.
    wide = [burst for burst in scene.bursts if burst.bandwidth_hz > _LEAST_WIDTH_HZ and scene.name != "packets"]
    announced, labelled = np.reshape(stages.delays_s(runs[0].messages, wide, seconds), (-1, 2)).T
    return {
        "name": scene.name,
        "sample_rate_hz": scene.sample_rate_hz,
        "emitters": scene.emitters,
        "bursts_per_s": len(scene.bursts),
        "seconds": seconds,
        "msps": _msps(len(scene.second) * seconds, [run.seconds for run in runs]),
        "times_peer": round(median(peer_s) / median(run.seconds for run in runs), 3) if peer_s else None,
        "looks_per_s": round(sum(map(len, runs[0].predictions)) / seconds, 1),
        "recognising_share": round(median(run.recognising_s / run.seconds for run in runs), 2),
        "bursts_timed": len(announced),
        "announced_in_100_ms": round(float(np.mean(announced <= _PROMPT_S)), 3) if wide else None,
        "labelled_in_100_ms": round(float(np.mean(labelled <= _PROMPT_S)), 3) if wide else None,
        "labelled_in_300_ms": round(float(np.mean(labelled <= 3 * _PROMPT_S)), 3) if wide else None,
        "named": round(stages.named_share(runs[0].messages, scene.bursts), 3) if scene.bursts else None,
    }


class _Bench:
    """`folder` takes one scene at a time. `tell` hears what is being measured."""

    def __init__(self, plan: Plan, recognisers: Recognisers, folder: Path, tell: Callable[[str], None]) -> None:
        self._plan, self._recognisers, self._tell = plan, recognisers, tell
        self.path, self._python = folder / "scene.cs16", processes.find_peer()

    def main(self, scene: Scene) -> tuple[dict[str, float], dict[str, Any]]:
        """The speed of each stage, and the scene's summary."""
        path, rate_hz, recognisers = self.path, scene.sample_rate_hz, self._recognisers
        runs, peer_s = self._runs(scene, self._plan.seconds)
        seconds = {
            "reading": [stages.reading_seconds(path, rate_hz) for _ in runs],
            "spectrum": [stages.spectrum_seconds(path, rate_hz, recognisers.device) for _ in runs],
            "peer": peer_s,
            "search": [stages.search_seconds(path, rate_hz, recognisers, run) for run in runs],
            "chain": [run.seconds for run in runs],
        }
        msps = {stage: _msps(len(scene.second) * self._plan.seconds, each) for stage, each in seconds.items() if each}
        return msps, _summary(scene, self._plan.seconds, runs, peer_s)

    def other(self, scene: Scene, most_seconds: int) -> dict[str, Any]:
        seconds = int(np.clip(self._plan.sample_rate_hz * self._plan.seconds // scene.sample_rate_hz, 1, most_seconds))
        return _summary(scene, seconds, *self._runs(scene, seconds))

    def _runs(self, scene: Scene, seconds: int) -> tuple[list[stages.ChainRun], list[float]]:
        self._tell(f"{scene.name.capitalize()}: {scene.emitters} emitter(s) at {scene.sample_rate_hz / 1e6:g} MS/s")
        scene.write(self.path, 1)
        stages.run_chain(self.path, scene.sample_rate_hz, self._recognisers)
        scene.write(self.path, seconds)
        runs, peer_s = [], []
        for _ in range(self._plan.runs):
            peer_s += [processes.peer_seconds(self._python, self.path)] if self._python else []
            runs.append(stages.run_chain(self.path, scene.sample_rate_hz, self._recognisers))
        return runs, peer_s


def benchmark(
    plan: Plan, recognisers: Recognisers, models: Path | None, folder: Path, tell: Callable[[str], None]
) -> dict[str, Any]:
    def rng() -> Rng:
        return np.random.default_rng(0)

    bench, device, rate_hz = _Bench(plan, recognisers, folder, tell), recognisers.device, plan.sample_rate_hz
    msps, summary = bench.main(scene := make_scene(rng(), rate_hz, plan.emitters))
    tell("Memory")
    memory_mb = round(processes.peak_memory_mb(bench.path, rate_hz, device, models))
    scenes, live, start = [summary], None, None
    if not plan.is_quick:
        scenes.append(bench.other(scene, max(1, plan.seconds // 4)))
        scenes.append(bench.other(make_scene(rng(), rate_hz, plan.emitters, all_steady=True), plan.seconds))
        others = (each for each in _OTHER_SCENES if each != (rate_hz, plan.emitters))
        scenes += [bench.other(make_scene(rng(), *each), plan.seconds) for each in others]
        scenes.append(bench.other(keyed_scene(rng()), plan.seconds))
        scenes.append(bench.other(scene := packet_scene(rng()), max(1, plan.seconds // 2)))
        tell("A live run")
        live = processes.live_run(scene, _LIVE_S, device, models, folder)
        tell("The start")
        make_scene(rng(), _SHORT_RATE_HZ, plan.emitters).second[: round(_SHORT_S * _SHORT_RATE_HZ)].tofile(bench.path)
        start = processes.start(bench.path, _SHORT_RATE_HZ, device, models, plan.runs)

    tell("The recognisers")
    repeats, has_peer = 7 * plan.runs, "peer" in msps
    return {
        "device": device,
        "msps": msps,
        "times_peer": {stage: round(msps[stage] / msps["peer"], 3) for stage in ("spectrum", "chain")}
        if has_peer
        else None,
        "scenes": scenes,
        "live": live,
        "start": start,
        "peak_memory_mb": memory_mb,
        "burst_ms": networks.burst_ms(rng(), recognisers, repeats),
        "hafrnet": networks.hafrnet(rng(), device, 9 if plan.is_quick else 450, repeats),
        "forest": networks.forest(rng(), repeats),
        "every_window_msps": networks.every_window_msps(rng(), recognisers, repeats),
    }
