"""Analysing a recording as fast as it can be read, and what is made of the result."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from models.core.arrays import IQ
from models.recognition.recognisers import Recognisers, load_recognisers
from monitor.core.stream import Block, Notice, StreamInfo
from monitor.detect.spectra import Spectra
from monitor.engine import Engine
from monitor.schema.messages import Emission, Message
from monitor.schema.settings import Settings
from monitor.site import Site

__all__ = ["analyze_samples", "analyze_stream", "ended", "load_recognisers"]


def analyze_stream(
    items: Iterable[Block | Notice],
    info: StreamInfo,
    recognisers: Recognisers,
    settings: Settings | None = None,
    on_spectra: Callable[[Spectra], None] | None = None,
    site: Site | None = None,
    upcoming: Callable[[], Sequence[Block]] = tuple,
) -> Iterator[Message]:
    """Every message of one run over these blocks, such as those of a `Feed`."""
    engine = Engine(recognisers, settings or Settings(), info, on_spectra=on_spectra, site=site)
    yield engine.status()
    for item in items:
        yield from engine.feed(item, upcoming()) if isinstance(item, Block) else engine.notice(item)
    yield from engine.finish()


def analyze_samples(
    samples: IQ,
    sample_rate_hz: float,
    recognisers: Recognisers,
    center_hz: float | None = None,
    settings: Settings | None = None,
    clip_level: float | None = None,
    site: Site | None = None,
) -> list[Message]:
    """Every message of one run over an array of finite samples."""
    samples = samples.astype("complex64", copy=False)
    block = Block(samples, sample_rate_hz, center_hz=center_hz, clip_level=clip_level, lent=False)
    info = StreamInfo("samples", "cf32", sample_rate_hz, center_hz, len(samples))
    return list(analyze_stream([block], info, recognisers, settings, site=site))


def ended(messages: Iterable[Message]) -> list[Emission]:
    """Each emission once, with its final values."""
    return [message for message in messages if isinstance(message, Emission) and message.state == "end"]
