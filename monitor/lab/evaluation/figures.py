"""An evaluation's results as pictures."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from models.core.labels import JAMMERS, WAVEFORMS


def _series(axes: Axes, rows: list[dict[str, Any]], x: str, y: str, label: str) -> None:
    axes.plot([row[x] for row in rows], [row[y] for row in rows], "o-", label=label)


def _confusion(axes: Axes, rows: dict[str, dict[str, int]], classes: tuple[str, ...], title: str) -> None:
    columns = (*classes, "unknown", "missed")
    counts = np.array([[rows.get(truth, {}).get(label, 0) for label in columns] for truth in classes])
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(columns)), columns, rotation=60, ha="right")
    axes.set_yticks(range(len(classes)), classes)
    axes.set(title=title, xlabel="Label", ylabel="Truth")


def _png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return picture.getvalue()


def figures(results: dict[str, Any]) -> dict[str, bytes]:
    """PNG files by name."""
    curves = Figure(figsize=(11, 8), layout="constrained")
    (detection, naming), (rejection, calibration) = curves.subplots(2, 2)
    _series(detection, results["detection"], "snr_db", "found", "50 ms by 50 kHz")
    _series(rejection, results["unseen"]["curve"], "known_rejected", "unseen_rejected", "waveform")
    calibration.plot((0, 1), (0, 1), ":", color="grey")
    for name in ("waveform", "jamming"):
        _series(detection, results[name]["by_snr"], "snr_db", "found", f"{name} trials")
        _series(naming, results[name]["by_snr"], "snr_db", "right", name)
        _series(calibration, results[name]["calibration"]["groups"], "confidence", "accuracy", name)
    detection.set(title="Detection", xlabel="SNR (dB)", ylabel="Share found")
    naming.set(title="Naming", xlabel="SNR (dB)", ylabel="Share found and named right")
    rejection.set(
        title="Rejection, as the threshold moves",
        xlabel="Known signals called unknown",
        ylabel="Unseen kinds called unknown",
    )
    calibration.set(title="Calibration", xlabel="Confidence", ylabel="Share right")
    for axes in curves.axes:
        axes.set_ylim(0, 1.03)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")

    matrices = Figure(figsize=(13, 6), layout="constrained")
    for axes, name, classes in zip(matrices.subplots(1, 2), ("waveform", "jamming"), (WAVEFORMS, JAMMERS), strict=True):
        _confusion(axes, results[name]["confusion_from_10_db"], classes, f"{name.capitalize()}, from 10 dB")
    return {"curves.png": _png(curves), "confusion.png": _png(matrices)}
