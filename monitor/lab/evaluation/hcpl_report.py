"""The results of `evaluate hcpl` as a table and as pictures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from models.core.labels import JAMMERS
from models.papers.hcpl.cells import METHODS

Row = dict[str, Any]

_ROW = "{:<10} {:<26} {:>6} {:>6} {:>10} {:>10} {:>9} {:>7}  {}"
_CURVES = {
    "accuracy": "Accuracy on known classes",
    "auroc": "AUROC",
    "auroc_variance": "Variance of AUROC over the splits",
}


def _label(row: Row, rows: list[Row]) -> str:
    """The method, and those of its weights that the experiment varies."""
    weights = (("center_weight", "λc"), ("radius_weight", "λr"))
    alike = [each for each in rows if each["method"] == row["method"]]
    varied = [f"{symbol} {row[key]:g}" for key, symbol in weights if len({each[key] for each in alike}) > 1]
    return ", ".join((row["method"], *varied))


def _colour(row: Row, rows: list[Row]) -> str:
    """A method keeps its colour from one picture to the next. A sweep takes one for each value."""
    labels = list(dict.fromkeys(_label(each, rows) for each in rows))
    return f"C{(METHODS if set(labels) <= set(METHODS) else labels).index(_label(row, rows))}"


def table(rows: list[Row]) -> str:
    heading = ("data", "method", "splits", "epochs", "parameters", "at -10 dB", "accuracy", "AUROC", "over the splits")
    lines = [
        _ROW.format(
            f"Jamming-{row['known_classes']}",
            _label(row, rows),
            row["splits"],
            row["epochs"],
            f"{row['parameters']:,}",
            f"{row['accuracy'][0]:.1%}",
            f"{row['accuracy_plateau']:.2%}",
            f"{row['auroc_plateau']:.4f}",
            "{:.4f} to {:.4f}".format(*row["auroc_plateau_range"]),
        )
        for row in rows
    ]
    return "\n".join((_ROW.format(*heading), *lines, "Accuracy and AUROC are means over JNRs of 10 to 18 dB."))


def _curves(rows: list[Row]) -> Figure:
    """Figures 7 to 10."""
    counts = sorted({row["known_classes"] for row in rows})
    keys = [key for key in _CURVES if rows[0][key] is not None]
    figure = Figure(figsize=(4 * len(keys), 3.4 * len(counts)), layout="constrained")
    for count, panels in zip(counts, figure.subplots(len(counts), len(keys), squeeze=False), strict=True):
        for key, axes in zip(keys, panels, strict=True):
            for row in (row for row in rows if row["known_classes"] == count):
                # `ours` names classes as `hafrnet` does, and would hide its line.
                style = ".--" if row["method"] == "ours" else ".-"
                axes.plot(row["jnr_db"], row[key], style, color=_colour(row, rows), label=_label(row, rows))
            axes.set(title=f"Jamming-{count}", xlabel="JNR (dB)", ylabel=_CURVES[key], xticks=range(-10, 19, 4))
            axes.grid(alpha=0.3)
        panels[0].legend(loc="lower right")
    return figure


def _openness(rows: list[Row]) -> Figure:
    """Table 2. The bars reach from the worst split to the best."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for label in dict.fromkeys(_label(row, rows) for row in rows):
        own = sorted((row for row in rows if _label(row, rows) == label), key=lambda row: row["openness"])
        means = np.array([row["auroc_plateau"] for row in own])
        reach = np.abs(np.array([row["auroc_plateau_range"] for row in own]).T - means)
        places = [row["openness"] for row in own]
        axes.errorbar(places, means, reach, fmt="o-", capsize=3, color=_colour(own[0], rows), label=label)
    axes.set(xlabel="Openness", ylabel="AUROC from 10 to 18 dB")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _feature_space(cells: list[Row]) -> Figure:
    """Figure 11."""
    figure = Figure(figsize=(4.6 * len(cells) + 1.8, 4.6), layout="constrained")
    for axes, cell in zip(figure.subplots(1, len(cells), squeeze=False)[0], cells, strict=True):
        for name, points in cell["features_at_0_db"].items():
            if name in cell["known"]:
                axes.scatter(*np.transpose(points), s=6, color=f"C{JAMMERS.index(name)}", label=name)
            else:
                marker = "x+1234|"[cell["unknown"].index(name)]
                axes.scatter(*np.transpose(points), 12, "black", marker=marker, lw=0.5, label=f"{name} (unknown)")
        axes.set_title(f"{'HCPL on the CNN' if cell['method'] == 'cnn' else cell['method']}, at 0 dB")
        axes.set_aspect("equal", "datalim")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", markerscale=2)
    return figure


def figures(rows: list[Row], cells: list[Row]) -> dict[str, Figure]:
    """By file name."""
    drawn = {"hcpl-curves.png": _curves(rows)}
    if len({row["known_classes"] for row in rows}) > 1:
        drawn["hcpl-openness.png"] = _openness(rows)
    if flat := [cell for cell in cells if "features_at_0_db" in cell and cell["unknown"] == cells[0]["unknown"]]:
        drawn["hcpl-features.png"] = _feature_space(flat)
    return drawn
