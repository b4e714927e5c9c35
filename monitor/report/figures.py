"""The report's pictures, as addresses that hold their own data."""

import base64
import io
from datetime import UTC

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from monitor.report.grid import Grid
from monitor.schema.frames import CODE_ZERO_DB, Picture
from monitor.schema.messages import Emission

_UNOBSERVED = "#d5d8dc"
_INK = "#1f5c99"


def occupancy(grid: Grid, dated: bool) -> str:
    """Occupancy and mean level over time and frequency, each with its mean over the observed time beside it."""
    cells = grid.cells()
    per_hz, label = _frequency_axis(max(abs(grid.low_hz), abs(grid.high_hz)), grid.tuned)
    band = (grid.low_hz / per_hz, grid.high_hz / per_hz)
    channels = np.linspace(*band, cells.busy.shape[1] + 1)
    # A calendar axis cannot divide a few seconds, so a short stretch counts from its start.
    is_calendar = dated and grid.stop_s - grid.start_s >= 60
    origin_s, per_s = (0.0, 86400.0) if is_calendar else (grid.start_s if dated else 0.0, 1.0)
    times = ((cells.edges_s[0] - origin_s) / per_s, (cells.edges_s[-1] - origin_s) / per_s)

    figure = Figure(figsize=(11, 6.2), layout="constrained")
    panels = figure.subplots(2, 2, sharey=True, width_ratios=(5, 1))
    level_db = 10 * np.log10(cells.density)
    low_db = float(np.nanquantile(level_db, 0.1)) - 2
    level_scale = Normalize(low_db, max(float(np.nanmax(level_db)), low_db + 20))
    layers = (
        (100 * cells.busy, 100 * cells.overall(cells.busy), PowerNorm(0.4, 0, 100), "magma", "Occupied, %"),
        (level_db, 10 * np.log10(cells.overall(cells.density)), level_scale, "viridis", "Mean level, dBFS/Hz"),
    )
    for (axes, side), (values, overall, scale, colours, title) in zip(panels, layers, strict=True):
        axes.set_facecolor(_UNOBSERVED)
        shown = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        image = axes.imshow(values.T, colormaps[colours], scale, extent=(*times, *band), **shown)
        axes.set(xlim=((grid.start_s - origin_s) / per_s, (grid.stop_s - origin_s) / per_s), ylabel=label)
        axes.ticklabel_format(axis="y", useOffset=False)
        if is_calendar:
            _use_calendar(axes)
        ticks = [0, 1, 5, 20, 50, 100] if isinstance(scale, PowerNorm) else None
        figure.colorbar(image, ax=side, label=title, ticks=ticks)
        side.stairs(overall, channels, orientation="horizontal", baseline=None, color=_INK)
        side.grid(alpha=0.3)
    panels[0][1].set_xlim(left=0)
    panels[0][1].set_title("All observed time", fontsize="medium")
    panels[1][0].set_xlabel("UTC" if is_calendar else "Seconds from the start")
    return _address(figure, "png")


def spectrogram(picture: Picture, emission: Emission | None, alert_s: float) -> str:
    """Time counts from the alert."""
    per_hz, label = _frequency_axis(max(abs(picture.low_hz), abs(picture.high_hz)), picture.center_hz is not None)
    level_db = picture.codes.T + CODE_ZERO_DB
    low_db, high_db = np.quantile(level_db, (0.2, 0.9999))
    times, band = (picture.start_s - alert_s, picture.stop_s - alert_s), (picture.low_hz, picture.high_hz)
    figure = Figure(figsize=(5.6, 2.4), layout="constrained")
    axes = figure.subplots()
    extent = (*times, band[0] / per_hz, band[1] / per_hz)
    scale = Normalize(max(low_db, high_db - 70), max(high_db, low_db + 20))
    figure.colorbar(axes.imshow(level_db, norm=scale, origin="lower", aspect="auto", extent=extent), label="dBFS/Hz")
    if emission:
        height_hz = 1.1 * emission.bandwidth_hz + (band[1] - band[0]) / 25
        corner = (emission.start_s - alert_s, ((picture.center_hz or 0) + emission.offset_hz - height_hz / 2) / per_hz)
        length_s = (emission.stop_s if emission.state == "end" else picture.stop_s) - emission.start_s
        axes.add_patch(Rectangle(corner, length_s, height_hz / per_hz, fill=False, color="white", linestyle="--"))
    axes.set(xlim=extent[:2], ylim=extent[2:], xlabel="Seconds from the alert", ylabel=label)
    axes.ticklabel_format(axis="y", useOffset=False)
    return _address(figure, "jpeg")


def _frequency_axis(largest_hz: float, tuned: bool) -> tuple[float, str]:
    per_hz, unit = (1e6, "MHz") if largest_hz >= 1e6 else (1e3, "kHz")
    return per_hz, unit if tuned else f"Offset, {unit}"


def _use_calendar(axes: Axes) -> None:
    locator = AutoDateLocator(tz=UTC)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=UTC))


def _address(figure: Figure, form: str) -> str:
    content = io.BytesIO()
    figure.savefig(content, format=form, dpi=100, pil_kwargs={"quality": 88} if form == "jpeg" else None)
    return f"data:image/{form};base64,{base64.b64encode(content.getvalue()).decode()}"
