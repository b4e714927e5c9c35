"""What the reader asks of a live source, and the addresses that name one."""

from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urlsplit

from monitor.core.errors import InputError
from monitor.formats.samples import SampleFormat, parse_format
from monitor.schema.options import MissingRate, RadioState, SourceOptions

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
