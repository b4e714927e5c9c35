"""Analysing a recording as fast as it can be read, and what is made of the result."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from models.core.arrays import IQ
from models.recognition.recognisers import Recognisers, load_recognisers
from monitor.core.errors import InputError
from monitor.core.stream import Block, Notice, StreamInfo, peak_of
from monitor.detect.spectra import Spectra
from monitor.engine import Engine
from monitor.offline.windows import Recognition, recognise_windows
from monitor.schema.messages import Emission, Message
from monitor.schema.options import MAX_CENTER_HZ, MAX_RATE_HZ, MIN_RATE_HZ
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.sources.analytic import AnalyticReader
from monitor.sources.screening import MAX_AMPLITUDE, usable

__all__ = ["Recognition", "analyze_samples", "analyze_stream", "ended", "load_recognisers", "recognise_windows"]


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
    yield from drive(engine, items, upcoming)


def drive(
    engine: Engine, items: Iterable[Block | Notice], upcoming: Callable[[], Sequence[Block]] = tuple
) -> Iterator[Message]:
    yield engine.status()
    for item in items:
        yield from engine.feed(item, upcoming()) if isinstance(item, Block) else engine.notice(item)
    yield from engine.finish()


def analyze_samples(
    samples: ArrayLike,
    sample_rate_hz: float,
    recognisers: Recognisers,
    center_hz: float | None = None,
    settings: Settings | None = None,
    clip_level: float | None = None,
    site: Site | None = None,
) -> list[Message]:
    """Every message of one run over a vector of finite samples. Real floats are a real signal, as in a mono WAV.

    Clipping is found from the samples. `clip_level` adds the size of I or Q at which the converter is known to clip.

    Raises:
        InputError: The array, the rate or the centre is not one that a recording could have.
    """
    if not MIN_RATE_HZ <= sample_rate_hz <= MAX_RATE_HZ:
        raise InputError(f"sample_rate_hz is {sample_rate_hz:g}. Give it in hertz, from 100 to 10e9.")
    if center_hz is not None and not 0 <= center_hz <= MAX_CENTER_HZ:
        raise InputError(f"center_hz is {center_hz:g}. Give it in hertz, from 0 to 1e12, or give None.")
    iq, is_real = _as_iq(samples)
    if (peak := peak_of(iq)) > MAX_AMPLITUDE:
        bad = np.flatnonzero(~usable(iq))
        raise InputError(
            f"{len(bad):,} of the samples are NaN, infinite or over {MAX_AMPLITUDE:g}, the first at index {bad[0]}. "
            "Cut them out, or set them to zero."
        )
    block = Block(iq, sample_rate_hz, 0.0, center_hz, clip_level=clip_level, one_sided=is_real, peak=peak, lent=False)
    info = StreamInfo("samples", "cf32", sample_rate_hz, center_hz, len(iq))
    return list(analyze_stream([block], info, recognisers, settings, site=site))


def _as_iq(samples: ArrayLike) -> tuple[IQ, bool]:
    """The samples as complex64, and whether they were real."""
    array = np.asarray(samples)
    if array.ndim != 1:
        raise InputError(
            f"The samples have shape {array.shape}, but must be one vector. Pass one channel, x.ravel() for a single "
            "row or column, or x[:, 0] + 1j * x[:, 1] for columns of I and Q."
        )
    if array.dtype.kind not in "cf":
        raise InputError(
            f"The samples have type {array.dtype}, but must be complex or real floats with a full scale of 1. "
            "open_recording(...).read() converts a file's integers."
        )
    with np.errstate(over="ignore"):
        if array.dtype.kind == "c":
            return np.ascontiguousarray(array, np.complex64), False
        real = array.astype(np.float32)
    return AnalyticReader(lambda first, count: real[first : first + count]).read(0, len(real)), True


def ended(messages: Iterable[Message]) -> list[Emission]:
    """Each emission once, with its final values."""
    return [message for message in messages if isinstance(message, Emission) and message.state == "end"]
