"""What was measured of one emission."""

from dataclasses import dataclass, field

OF_TRAFFIC = ("duty", "bursts")
"""The parameters that tell of one transmission, and not of its transmitter."""


@dataclass(frozen=True)
class Measurement:
    """Each value is present only if it is sure.

    Attributes:
        parameters: In SI units, under the names of docs/protocols.md. Several emissions may share the dictionary.
        evidence: What confirmed the protocol, such as "4800 Bd 4FSK, DMR sync".
        station: The name that an FM station sends by RDS. It is text from the air.
        is_conclusive: It says what the signal is, and no protocol is left that more samples could confirm.
    """

    parameters: dict[str, float] = field(default_factory=dict)
    protocol: str | None = None
    evidence: str | None = None
    station: str | None = None
    is_conclusive: bool = False

    def __bool__(self) -> bool:
        return bool(self.parameters or self.protocol)
