"""What was measured of one emission."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Measurement:
    """Each value is present only if it is sure.

    Attributes:
        parameters: In SI units, under the names of docs/protocols.md. Several emissions may share the dictionary.
        evidence: What confirmed the protocol, such as "4800 Bd 4FSK, DMR sync".
        station: The name that an FM station sends by RDS. It is text from the air.
    """

    parameters: dict[str, float] = field(default_factory=dict)
    protocol: str | None = None
    evidence: str | None = None
    station: str | None = None

    def __bool__(self) -> bool:
        return bool(self.parameters or self.protocol)

    def __or__(self, newer: "Measurement") -> "Measurement":
        """Both together. Where both have a value, the newer holds."""
        return Measurement(
            self.parameters | newer.parameters,
            newer.protocol or self.protocol,
            newer.evidence or self.evidence,
            newer.station or self.station,
        )
