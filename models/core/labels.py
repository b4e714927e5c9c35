"""The classes that the recognisers know, in the order of their outputs."""

WAVEFORMS = ("sc", "sc-fdma", "ofdm", "lfm", "am", "fm", "phase-coded", "fsk", "ook", "carrier", "noise")
JAMMERS = (
    "single-tone",
    "multitone",
    "pulse",
    "hopping",
    "linear-sweep",
    "quadratic-sweep",
    "bpsk",
    "qpsk",
    "noise-fm",
)
UNKNOWN = "unknown"


def is_link(waveform: str) -> bool:
    """Whether it carries a message. A class that a user has trained is taken to."""
    return waveform not in ("lfm", "phase-coded", "carrier", "noise", UNKNOWN)
