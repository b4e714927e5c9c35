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
    headings = (
        "Rate",
        "Emitters",
        "Bursts/s",
        "Length",
        "MS/s",
        "Looks/s",
        "In models",
        "In 0.1 s",
        "Named in 0.3 s",
    )
    scenes = Table(*headings, box=None, padding=(0, 1, 0, 0))
    for scene in results["scenes"]:
        scenes.add_row(
            f"{scene['sample_rate_hz'] / 1e6:g}M",
            str(scene["emitters"]),
            str(scene["bursts_per_s"]),
            f"{scene['seconds']} s",
            str(scene["msps"]),
            str(scene["looks_per_s"]),
            *(_percent(scene[name]) for name in ("recognising_share", "announced_in_100_ms", "labelled_in_300_ms")),
        )
    Console(highlight=False).print(
        stages,
        "",
        scenes,
        f"\nOn {results['device']}. A headless run peaks at {results['peak_memory_mb']} MB.",
        f"HAFRNet in {network['precision']}: {network['windows_per_s']:,} windows/s, "
        f"{network['times_plain']} times plain Conv1d, with {network['same_labels']:.2%} the same labels.",
        f"HAFRNet on every window: {results['every_window_msps']} MS/s.",
        f"A forest: {forest['times_scikit_learn']} times scikit-learn, within {forest['largest_difference']} of it.",
        sep="\n",
    )
