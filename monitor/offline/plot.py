"""A labelled spectrogram of a whole recording, in fixed memory."""

import heapq
import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from models.core.labels import UNKNOWN
from monitor.core.outputs import write_new
from monitor.core.stream import StreamInfo
from monitor.detect.spectra import Spectra
from monitor.schema.merges import SPARKS, is_sparks
from monitor.schema.messages import Emission

_COLUMNS, _BINS = 1200, 512
_MOST_BOXES, _MOST_LABELS = 400, 40


def _narrowed(power: NDArray[np.float32], share: float) -> NDArray[np.float32]:
    """The rows on a frequency axis of which they fill only the middle `share`."""
    bins = (((np.arange(_BINS) + 0.5) / _BINS - 0.5) * share * _BINS + _BINS / 2).astype(int)
    narrowed = np.zeros_like(power)
    np.maximum.at(narrowed.T, bins, power.T)
    return narrowed


class Spectrogram:
    """Each cell keeps the strongest row that falls in it, so that short bursts show. The widest span sets the axis."""

    def __init__(self, info: StreamInfo, duration_s: float) -> None:
        self._info, self._duration_s = info, duration_s
        self._rate_hz = info.sample_rate_hz
        self._image = np.zeros((_COLUMNS, _BINS), np.float32)
        self._dbm_offset_db: float | None = None
        self._boxes: list[tuple[float, int, Emission]] = []

    def add_spectra(self, spectra: Spectra) -> None:
        rows, bins = spectra.power.shape
        self._dbm_offset_db = spectra.tuning.front_end.dbm_offset_db
        power = spectra.power.reshape(rows, min(bins, _BINS), -1).sum(axis=2)
        power = np.repeat(power, _BINS // power.shape[1], axis=1) * np.float32(
            power.shape[1] / spectra.tuning.sample_rate_hz
        )
        if (rate_hz := spectra.tuning.sample_rate_hz) > self._rate_hz:
            self._image, self._rate_hz = _narrowed(self._image, self._rate_hz / rate_hz), rate_hz
        elif rate_hz < self._rate_hz:
            power = _narrowed(power, rate_hz / self._rate_hz)
        edges = ((spectra.start_s + (np.arange(rows + 1) + 0.5) * spectra.row_s) / self._duration_s * _COLUMNS).astype(
            int
        )
        for row, first, stop in zip(power, edges, edges[1:], strict=False):
            cells = self._image[first : max(stop, first + 1)]
            np.maximum(cells, row, out=cells)

    def add_emission(self, emission: Emission) -> None:
        """Of a crowd, those with the most energy are drawn."""
        energy_db = emission.power_dbfs + 10 * np.log10(emission.stop_s - emission.start_s + 1e-9)
        (heapq.heappush if len(self._boxes) < _MOST_BOXES else heapq.heappushpop)(
            self._boxes, (energy_db, emission.id, emission)
        )

    def save(self, path: Path) -> None:
        info = self._info
        figure = Figure(figsize=(13, 7), layout="constrained")
        axes = figure.subplots()
        level_db = 10 * np.log10(np.where(self._image > 0, self._image, np.nan)).T + (self._dbm_offset_db or 0)
        low_db, high_db = np.nanquantile(level_db, (0.2, 0.9999)) if self._image.any() else (-120, 0)
        half_khz = self._rate_hz / 2e3
        extent = (0, self._duration_s, -half_khz, half_khz)
        low_db = max(low_db, high_db - 70)
        image = axes.imshow(
            level_db, origin="lower", aspect="auto", extent=extent, vmin=low_db, vmax=max(high_db, low_db + 20)
        )
        figure.colorbar(image, label="dBFS/Hz" if self._dbm_offset_db is None else "dBm/Hz")
        for rank, (_, _, emission) in enumerate(sorted(self._boxes, reverse=True)):
            label = emission.waveform.label if emission.waveform else SPARKS if is_sparks(emission) else "-"
            colour, style = ("#ff6060", "--") if label == UNKNOWN else ("white", "-")
            height_khz = max(emission.bandwidth_hz / 1e3, half_khz / 50)
            corner = (emission.start_s, emission.offset_hz / 1e3 - height_khz / 2)
            axes.add_patch(
                Rectangle(
                    corner, emission.stop_s - emission.start_s, height_khz, fill=False, color=colour, linestyle=style
                )
            )
            if rank < _MOST_LABELS:
                top_khz = min(corner[1] + height_khz, 0.93 * half_khz)
                plate = {"facecolor": "black", "alpha": 0.6, "pad": 1, "linewidth": 0}
                axes.text(
                    corner[0],
                    top_khz,
                    f"{emission.id} {emission.group if label == UNKNOWN and emission.group else label}",
                    color=colour,
                    va="bottom",
                    bbox=plate,
                    clip_on=True,
                    parse_math=False,
                )
        tuning = "the centre" if info.center_hz is None else f"{info.center_hz / 1e6:.9g} MHz"
        axes.set(xlabel="Time (s)", ylabel=f"Offset from {tuning} (kHz)", xlim=extent[:2], ylim=extent[2:])
        axes.set_title(info.name, parse_math=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        write_new(path, picture.getvalue())
