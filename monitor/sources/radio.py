"""What the reader asks of a live source, and the addresses that name one."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable
from urllib.parse import urlsplit

from monitor.core.errors import InputError
from monitor.core.units import format_hz
from monitor.formats.samples import SampleFormat, parse_format
from monitor.schema.options import MissingRate, RadioState, SourceOptions
from monitor.schema.scan import Band, describe_ranges

DEFAULT_RATE_HZ = 2.048e6
DEFAULT_STALL_S = 3.0


class SourceLost(Exception):
    """The source is gone and must be opened again. The text says what happened."""


@dataclass(frozen=True)
class Chunk:
    """The result of one read. `data` may be empty or end inside a sample, and is valid until the next read.

    Attributes:
        gap: Samples were lost before this data.
        lost_samples: How many, where that is known.
        fault: Data came but cannot be read as samples, for this reason.
    """

    data: bytes | memoryview = b""
    gap: bool = False
    lost_samples: int = 0
    fault: str | None = None


class Radio(Protocol):
    """An open live source. One thread owns it.

    Attributes:
        format_is_certain: The source states its format; it is not the user's word or a default.
        settle_s: The default time to discard after a change of settings.
        in_flight_samples: How many stale samples may still come after reads have caught up.
    """

    sample_format: SampleFormat
    format_is_certain: bool
    settle_s: float
    in_flight_samples: int
    tuning: RadioState

    def read(self, timeout_s: float) -> Chunk: ...

    def apply(self, changes: SourceOptions) -> None:
        """Change the settings that `changes` sets. Raises InputError, with nothing changed, if one is refused."""

    def close(self) -> None: ...


@runtime_checkable
class HoppingRadio(Radio, Protocol):
    """A radio that can scan. Its chunks hold whole samples.

    Attributes:
        hop_s: How long after `hop` the hardware has settled, beyond which only `in_flight_samples` can be stale. None
            where that is not known, or where samples can queue out of sight.
    """

    hop_s: float | None

    def prepare_to_hop(self) -> None:
        """Take up the smallest buffers that the radio has."""

    def hop(self, center_hz: float) -> None:
        """Set the centre and nothing else, and read nothing back. Raises InputError if it is refused."""


def usable_width_hz(rate_hz: float, filter_hz: float | None, share: float, asked_hz: float | None) -> float | None:
    """The width that counts as observed, or None for the whole span.

    Args:
        filter_hz: The width of the analogue filter, if known.
        share: The share of the rate that the decimation filters leave clean.
        asked_hz: The user's `--bandwidth`, which takes the place of that share.
    """
    width_hz = min(filter_hz or rate_hz, share * rate_hz) if asked_hz is None else filter_hz or asked_hz
    return width_hz if width_hz < rate_hz else None


def describe(state: RadioState, scan_hz: tuple[Band, ...] | None = None) -> str:
    """`tuned to 433.92 MHz, 8 MS/s, fixed gain 32 dB (LNA 16, VGA 16), filter 6 MHz, 6 MHz usable`."""
    words = ["centre unknown" if state.center_hz is None else f"tuned to {format_hz(state.center_hz)}"]
    words = [f"scanning {describe_ranges(scan_hz)}"] if scan_hz else words
    words.append(format_hz(state.sample_rate_hz, unit="S/s"))
    if state.gain == "auto":
        words.append("automatic gain")
    elif state.gain is not None:
        stages = ", ".join(f"{name} {value:g}" for name, value in state.stage_gains_db.items())
        words.append(f"fixed gain {state.gain:g} dB" + (f" ({stages})" if len(state.stage_gains_db) > 1 else ""))
    if state.bandwidth_hz:
        words.append(f"filter {format_hz(state.bandwidth_hz, 4)}")
    if state.usable_hz:
        words.append(f"{format_hz(state.usable_hz, 4)} usable")
    return ", ".join(words)


def host_and_port(source: str, default_port: int | None = None) -> tuple[str, int]:
    scheme, _, address = source.partition("://")
    try:
        parts = urlsplit("//" + address.removeprefix("tcp://"))
        host, port = parts.hostname, default_port if parts.port is None else parts.port
        if host and port and not parts.path.strip("/") and host != "*" and host.encode("idna"):
            return host, port
    except ValueError:
        pass
    raise InputError(f"{source} is not a whole address. Write it like {scheme}://127.0.0.1:{default_port or 5555}.")


def stated_rate_and_format(name: str, options: SourceOptions, default_format: str) -> tuple[float, SampleFormat]:
    """For a stream that carries bare samples, and so says neither."""
    sample_format = parse_format(options.format or default_format)
    if not sample_format.is_complex:
        raise InputError(f"{name} must carry IQ, and {sample_format.name} is real-valued. Save it to a file first.")
    if options.sample_rate_hz is None:
        raise MissingRate(f"{name} does not say its sample rate. Give it with --rate, such as --rate 2.4M.")
    return options.sample_rate_hz, sample_format
