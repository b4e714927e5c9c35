"""The results of `evaluate waveform` as a table and as pictures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

Results = dict[str, Any]

_METHODS = {"paper": "The paper's network", "ours": "Ours"}


def _systems(results: Results) -> Results:
    return results["paper"]["open_set"] | results["ours"]["open_set"]


def table(results: Results) -> str:
    def line(name: str, cells: list[str], width: int) -> str:
        return f"{name:<22}" + "".join(cell.rjust(width) for cell in cells)

    lines = [line("Closed-set accuracy", [f"{snr_db} dB" for snr_db in results["snr_db"]], 8)]
    lines += [line(method, [f"{share:.1%}" for share in results[method]["accuracy"]], 8) for method in _METHODS]
    lines += ["", line("Open set, from 0 dB", ["accuracy", "known kept", "BLE rejected", "noise rejected"], 16)]
    for rule, system in _systems(results).items():
        clear = system["from_0_db"]
        shares = (clear["accuracy"], clear["known_kept"], *clear["rejected"].values())
        lines.append(line(rule, [f"{share:.1%}" for share in shares], 16))
    others = f"Of eight kinds beyond the paper's, ours rejects {results['ours']['other_kinds_rejected']:.1%}."
    return "\n".join([*lines, "", others])


def _panels(results: Results, panels: dict[str, dict[str, list[float]]]) -> Figure:
    figure = Figure(figsize=(10, 7), layout="constrained")
    for axes, (title, curves) in zip(figure.subplots(2, 2).ravel(), panels.items(), strict=True):
        for label, shares in curves.items():
            axes.plot(results["snr_db"], shares, ".-", label=label)
        axes.set(title=title, xlabel="SNR (dB)", ylabel="Share", ylim=(-0.03, 1.03))
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    return figure


def _confusion(results: Results) -> Figure:
    figure, classes = Figure(figsize=(10, 4.8), layout="constrained"), results["classes"]
    for axes, (method, title) in zip(figure.subplots(1, 2), _METHODS.items(), strict=True):
        shares = np.array(results[method]["confusion"])
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(shares >= 0.005):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{shares[row, column]:.0%}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
        axes.set_yticks(range(len(classes)), classes)
        axes.set(title=f"{title}, from -10 dB", xlabel="Label", ylabel="Truth")
    return figure


def figures(results: Results) -> dict[str, Figure]:
    """By file name: the paper's Figures 3 to 6, 7 and 8, each beside ours."""
    closed = {
        f"{title}: accuracy by {aspect}": results[method][f"accuracy_by_{aspect}"]
        for aspect in ("class", "impairment")
        for method, title in _METHODS.items()
    }
    systems, models = _systems(results), results["paper"]["binary_models"]
    opened = {
        "Mean accuracy of the seven binary models": {
            f"{name}, {signals} signals": shares for name in models for signals, shares in models[name].items()
        },
        "Accuracy of the whole system": {rule: system["accuracy"] for rule, system in systems.items()},
        "Known signals kept": {rule: system["known_kept"] for rule, system in systems.items()},
        "BLE and noise rejected": {
            rule: np.mean(list(system["rejected"].values()), axis=0) for rule, system in systems.items()
        },
    }
    return {
        "waveform-closed-set.png": _panels(results, closed),
        "waveform-confusion.png": _confusion(results),
        "waveform-open-set.png": _panels(results, opened),
    }
