"""What an emission's `merges` say to a person."""

from monitor.core.text import printable
from monitor.schema.messages import Emission

UNDONE = "undone"
SPARKS = "sparks"


def is_sparks(emission: Emission) -> bool:
    """Whether it is a train of sparks, which no recogniser judges."""
    return emission.waveform is None and SPARKS in emission.merges


def merge_reasons(emission: Emission) -> str:
    """One line, the commonest reason first, as in "hop 12, skirt 1". Empty where nothing was merged."""
    counts = sorted(emission.merges.items(), key=lambda item: (-item[1], item[0]))
    return printable(", ".join(f"{reason} {count}" for reason, count in counts))
