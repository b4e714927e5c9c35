"""Sweeps in the CSV form of `rtl_power`, which heat-map tools read."""

from collections.abc import Iterable
from datetime import datetime


def row(moment: datetime, low_hz: float, step_hz: float, samples: int, levels_db: Iterable[float]) -> str:
    """One hop's line, in local time and with its newline. A level is the power in one step, in dBFS or dBm."""
    levels = [f"{level:.2f}" for level in levels_db]
    high_hz = low_hz + len(levels) * step_hz
    head = f"{moment.astimezone():%Y-%m-%d, %H:%M:%S}, {round(low_hz)}, {round(high_hz)}, {step_hz:.2f}, {samples}"
    # rtl_power prints the last level twice, and its readers expect that.
    return ", ".join([head, *levels, levels[-1]]) + "\n"
