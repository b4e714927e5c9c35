"""One transmitter and its habits. docs/emitters.md describes each field."""

import msgspec

from monitor.schema.messages import Emission


class Emitter(msgspec.Struct, frozen=True, kw_only=True):
    """Frequencies, levels and labels are those typical of its latest emissions. Times are on its summary's axis.

    Attributes:
        id: Its emissions' `emitter`, which is unique within a sensor. Emissions that have none, as in a history of
            0.2.1, are gathered by label, frequency and width, under an id like `place-3` that holds in one summary.
        hop_span_hz: For a hopper, the band that its hops cover. Its frequency is then the middle of that band.
        period_s: From one transmission to the next, or None unless that is regular.
        duty: The share of the observed time that it is on the air.
        length_s: Of one emission.
        levels: Up to 64 pairs of a time and the highest dBFS around it, in order.
        power_dbm, peak_dbm: Of its calibrated emissions, or None.
        is_on: One of its emissions has not ended.
        latest: The last message of it.
    """

    id: str
    sensor: str
    center_hz: float | None
    offset_hz: float
    bandwidth_hz: float
    hop_span_hz: float | None
    label: str
    is_unknown: bool
    protocol: str | None
    station: str | None
    parameters: dict[str, float]
    count: int
    period_s: float | None
    duty: float
    length_s: float
    on_air_s: float
    first_s: float
    last_s: float
    power_dbfs: float
    power_dbm: float | None
    peak_dbfs: float
    peak_dbm: float | None
    peak_snr_db: float
    levels: list[tuple[float, float]]
    is_on: bool
    latest: Emission

    @property
    def frequency_hz(self) -> float:
        """Its offset where the tuning is unknown."""
        return self.offset_hz if self.center_hz is None else self.center_hz

    def as_json(self) -> dict[str, object]:
        """What `bandwatch emitters --json` prints."""
        return {name: getattr(self, name) for name in self.__struct_fields__ if name != "latest"}
