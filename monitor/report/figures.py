"""The report's pictures, as addresses that hold their own data."""

import base64
import io
from datetime import datetime, tzinfo

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from monitor.emitters import Emitter
from monitor.report.chart import Chart
from monitor.report.grid import Values
from monitor.schema.frames import CODE_ZERO_DB, Picture
from monitor.schema.messages import Emission

_UNOBSERVED = "#d5d8dc"
_INK = "#1f5c99"
_PORTRAIT_RANGE_DB = 45


def occupancy(chart: Chart, dated: bool, zone: tzinfo) -> str:
    """Occupancy and mean level over time and frequency, each with its mean over the observed time beside it."""
    raster = chart.raster()
    per_hz, label = _frequency_axis(max(abs(chart.low_hz), abs(chart.high_hz)), chart.tuned)
    band = (chart.low_hz / per_hz, chart.high_hz / per_hz)
    figure = Figure(figsize=(11, 6.8), layout="constrained")
    panels = figure.subplots(2, 2, sharey=True, width_ratios=(5, 1))
    level_db = 10 * np.log10(raster.values[1])
    low_db = float(np.nanquantile(level_db, 0.1)) - 2
    level_scale = Normalize(low_db, max(float(np.nanmax(level_db)), low_db + 20))
    level_title = f"Mean level, {'dBm' if chart.is_dbm else 'dBFS'}/Hz"
    layers = (
        (100 * raster.values[0], 100 * raster.overall[0], PowerNorm(0.4, 0, 100), "magma", "Occupied, %"),
        (level_db, 10 * np.log10(raster.overall[1]), level_scale, "viridis", level_title),
    )
    for (axes, side), (values, overall, scale, colours, title) in zip(panels, layers, strict=True):
        axes.set_facecolor(_UNOBSERVED)
        times = _time_axis(axes, np.array([chart.start_s, chart.stop_s]), dated, zone)
        shown = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        image = axes.imshow(values.T, colormaps[colours], scale, extent=(*times, *band), **shown)
        axes.set_ylabel(label)
        axes.ticklabel_format(axis="y", useOffset=False)
        ticks = [0, 1, 5, 20, 50, 100] if isinstance(scale, PowerNorm) else None
        figure.colorbar(image, ax=side, label=title, ticks=ticks)
        rows = np.linspace(*band, len(overall) + 1)
        side.stairs(overall, rows, orientation="horizontal", baseline=None, color=_INK)
        side.grid(alpha=0.3)
    panels[0][0].set_xlabel("")
    panels[0][1].set_xlim(left=0)
    panels[0][1].set_title("All observed time", fontsize="medium")
    return _address(figure, "png")


def portrait(picture: Picture, tuned: bool) -> str:
    """Its levels are relative to its own peak."""
    per_hz, label = _frequency_axis(max(abs(picture.low_hz), abs(picture.high_hz)), tuned)
    length_s = picture.stop_s - picture.start_s
    per_s, unit = (1.0, "s") if length_s > 5 else (1e-3, "ms") if length_s > 2e-3 else (1e-6, "µs")
    level_db = picture.codes.T - float(picture.codes.max())
    figure, axes = _small_figure()
    extent = (0, length_s / per_s, picture.low_hz / per_hz, picture.high_hz / per_hz)
    image = axes.imshow(level_db, vmin=-_PORTRAIT_RANGE_DB, vmax=0, origin="lower", aspect="auto", extent=extent)
    figure.colorbar(image, label="dB from the peak")
    axes.set(xlabel=f"Time, {unit}", ylabel=label)
    axes.ticklabel_format(axis="y", useOffset=False)
    return _address(figure, "jpeg")


def levels(emitter: Emitter, dated: bool, zone: tzinfo) -> str:
    """When it was heard, and how strongly."""
    at_s, level_db = np.array(emitter.levels).T
    if emitter.power_dbm is not None:
        level_db += emitter.power_dbm - emitter.power_dbfs
    figure, axes = _small_figure()
    at_s = np.clip(at_s, emitter.first_s, emitter.last_s)
    first, *times, last = _time_axis(axes, np.array([emitter.first_s, *at_s, emitter.last_s]), dated, zone)
    axes.plot(times, level_db, "o", color=_INK, markersize=4)
    axes.update_datalim([(first, level_db.min() - 3), (last, level_db.max() + 3)])
    axes.autoscale_view()
    axes.set_ylabel(f"Power, {'dBFS' if emitter.power_dbm is None else 'dBm'}")
    axes.grid(alpha=0.3)
    return _address(figure, "png")


def spectrogram(picture: Picture, emission: Emission | None, alert_s: float) -> str:
    """Time counts from the alert."""
    per_hz, label = _frequency_axis(max(abs(picture.low_hz), abs(picture.high_hz)), picture.center_hz is not None)
    offset_db = None if emission is None or emission.power_dbm is None else emission.power_dbm - emission.power_dbfs
    level_db = picture.codes.T + CODE_ZERO_DB + (offset_db or 0)
    low_db, high_db = np.quantile(level_db, (0.2, 0.9999))
    times, band = (picture.start_s - alert_s, picture.stop_s - alert_s), (picture.low_hz, picture.high_hz)
    figure, axes = _small_figure()
    extent = (*times, band[0] / per_hz, band[1] / per_hz)
    scale = Normalize(max(low_db, high_db - 70), max(high_db, low_db + 20))
    image = axes.imshow(level_db, norm=scale, origin="lower", aspect="auto", extent=extent)
    figure.colorbar(image, label="dBFS/Hz" if offset_db is None else "dBm/Hz")
    if emission:
        height_hz = 1.1 * emission.bandwidth_hz + (band[1] - band[0]) / 25
        middle_hz = emission.offset_hz if emission.center_hz is None else emission.center_hz
        corner = (emission.start_s - alert_s, (middle_hz - height_hz / 2) / per_hz)
        length_s = (emission.stop_s if emission.state == "end" else picture.stop_s) - emission.start_s
        axes.add_patch(Rectangle(corner, length_s, height_hz / per_hz, fill=False, color="white", linestyle="--"))
    axes.set(xlim=extent[:2], ylim=extent[2:], xlabel="Seconds from the alert", ylabel=label)
    axes.ticklabel_format(axis="y", useOffset=False)
    return _address(figure, "jpeg")


def _frequency_axis(largest_hz: float, tuned: bool) -> tuple[float, str]:
    per_hz, unit = (1e6, "MHz") if largest_hz >= 1e6 else (1e3, "kHz")
    return per_hz, unit if tuned else f"Offset, {unit}"


def _small_figure() -> tuple[Figure, Axes]:
    """Its margins are fixed, since fitting them would draw it twice."""
    figure = Figure(figsize=(5.4, 2.5))
    return figure, figure.subplots(gridspec_kw={"left": 0.19, "right": 0.95, "bottom": 0.19, "top": 0.96})


def _time_axis(axes: Axes, at_s: Values, dated: bool, zone: tzinfo) -> Values:
    """Labels the axis, and gives the places on it of these times, of which the first is the earliest."""
    # A calendar axis cannot divide a few seconds, so a short stretch counts from its start.
    if not dated or at_s[-1] - at_s[0] < 60:
        since = f"{datetime.fromtimestamp(int(at_s[0]), zone):%H:%M:%S %Z}" if dated else "the start"
        axes.set_xlabel(f"Seconds from {since}")
        return at_s - int(at_s[0]) if dated else at_s
    locator = AutoDateLocator(tz=zone, minticks=3, maxticks=8)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=zone))
    axes.set_xlabel(str(zone))
    return at_s / 86400


def _address(figure: Figure, form: str) -> str:
    content = io.BytesIO()
    figure.savefig(content, format=form, dpi=100, pil_kwargs={"quality": 88} if form == "jpeg" else None)
    return f"data:image/{form};base64,{base64.b64encode(content.getvalue()).decode()}"
