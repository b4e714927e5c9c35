"""Levels in dBm. An offset from dBFS is measured at one gain and one antenna port, and holds only there."""

from dataclasses import replace

from monitor.core.stream import Block, FrontEnd


def to_dbm(level_dbfs: float | None, offset_db: float | None) -> float | None:
    return None if level_dbfs is None or offset_db is None else round(level_dbfs + offset_db, 2)


def format_power(power_dbfs: float, power_dbm: float | None, decimals: int = 1) -> str:
    """With its unit: dBm where that is known, and otherwise dBFS."""
    return f"{power_dbfs:.{decimals}f} dBFS" if power_dbm is None else f"{power_dbm:.{decimals}f} dBm"


def gain_setting(front_end: FrontEnd) -> object:
    """Equal for two front ends that one offset calibrates."""
    return front_end.gain, front_end.stage_gains_db, front_end.antenna


class Calibration:
    """Puts the offset on the blocks that a radio takes at the gain with which it was opened.

    A radio's gain steps can be several decibels off their nominal size, so the offset is not carried to another gain.
    """

    def __init__(self, offset_db: float, opened_with: FrontEnd) -> None:
        self._offset_db, self._setting = offset_db, gain_setting(opened_with)

    def block(self, block: Block) -> Block:
        if gain_setting(block.front_end) != self._setting:
            return block
        return replace(block, front_end=replace(block.front_end, dbm_offset_db=self._offset_db))
