"""The benchmark's results for a terminal."""

from typing import Any

from rich.console import Console
from rich.table import Table

_STAGES = {
    "reading": "Reading the file",
    "spectrum": "Reading and spectrum",
    "search": "All but the recognisers",
    "chain": "The whole chain",
    "peer": "GNU Radio, spectrum only",
}


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def show(results: dict[str, Any]) -> None:
    ratios, network, forest = results["times_peer"] or {}, results["hafrnet"], results["forest"]
    stages = Table("Stage", "MS/s", "Times GNU Radio", box=None)
    for stage, title in _STAGES.items():
        stages.add_row(title, str(results["msps"].get(stage, "not installed")), str(ratios.get(stage, "")))
    headings = ("Scene", "Rate", "Emitters", "Bursts/s", "Length", "MS/s", "Times", "In 0.1 s", "Named")
    scenes = Table(*headings, box=None, padding=(0, 1, 0, 0))
    for scene in results["scenes"]:
        scenes.add_row(
            scene["name"],
            f"{scene['sample_rate_hz'] / 1e6:g}M",
            str(scene["emitters"]),
            str(scene["bursts_per_s"]),
            f"{scene['seconds']} s",
            str(scene["msps"]),
            str(scene["times_peer"] or "-"),
            *(_percent(scene[name]) for name in ("labelled_in_100_ms", "named")),
        )
    notes = []
    if live := results["live"]:
        notes.append(
            f"Packets live for {live['seconds']} s, with storing: shed {live['shedding']}, "
            f"and dropped {live['dropped_samples']:,} samples."
        )
    if start := results["start"]:
        notes.append(
            f"A short file takes {start['seconds']} s, {start['times_importing_torch']} times importing torch."
        )
    Console(highlight=False).print(
        stages,
        "",
        scenes,
        f"\nOn {results['device']}. A headless run peaks at {results['peak_memory_mb']} MB.",
        *notes,
        f"A burst of 4,096 samples takes {results['burst_ms']} ms from its cut-out to both labels.",
        f"HAFRNet in {network['precision']}: {network['windows_per_s']:,} windows/s, "
        f"{network['times_plain']} times plain Conv1d, with {network['same_labels']:.2%} the same labels.",
        f"HAFRNet on every window: {results['every_window_msps']} MS/s.",
        f"A forest: {forest['times_scikit_learn']} times scikit-learn, within {forest['largest_difference']} of it.",
        sep="\n",
    )
