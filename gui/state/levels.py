"""The unit in which the plots give levels."""

from typing import NamedTuple


class Scale(NamedTuple):
    """dBFS, or dBm where the receiver is calibrated. The window keeps all levels in dBFS, and converts to show them."""

    dbm_offset_db: float | None = None

    @property
    def offset_db(self) -> float:
        return self.dbm_offset_db or 0.0

    @property
    def unit(self) -> str:
        return "dBFS" if self.dbm_offset_db is None else "dBm"

    def power(self, dbfs: float, places: int = 1) -> str:
        return f"{dbfs + self.offset_db:.{places}f} {self.unit}"

    def density(self, dbfs_per_hz: float, places: int = 1) -> str:
        return f"{self.power(dbfs_per_hz, places)}/Hz"
