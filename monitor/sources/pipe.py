"""Samples from standard input or a named pipe."""

import contextlib
import fcntl
import os
import select
import stat
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from monitor.core.errors import InputError
from monitor.core.stream import Block, StreamInfo, Tuning
from monitor.formats import signatures
from monitor.formats.names import read_name
from monitor.schema.options import SourceOptions
from monitor.sources.assembler import Assembler, FormatCheck
from monitor.sources.clock import StreamClock
from monitor.sources.conversion import Conversion
from monitor.sources.radio import DEFAULT_STALL_S, stated_rate_and_format
from monitor.sources.screening import LOST, Condition

_READ_BYTES = 1 << 20
_POLL_S = 0.1
# The writer's pace is judged over this many blocks, and counts as a radio's within this share of the sample rate.
_PACE_BLOCKS = 64
_PACE_TOLERANCE = 0.1


class Pipe:
    """`source` is `-` or the path of a named pipe. The default format is rtl_sdr's, cu8."""

    def __init__(self, source: str, options: SourceOptions) -> None:
        name = "standard input" if source == "-" else source
        named = read_name(source)
        from_name = SourceOptions(
            sample_rate_hz=named.sample_rate_hz,
            center_hz=Conversion.of(options).at_antenna(named.center_hz) if options.center_hz is None else None,
            format=named.format.name if named.format else None,
        )
        options = from_name.merged(options)
        options.check()
        rate_hz, self._format = stated_rate_and_format(name, options, "cu8")
        self.info = StreamInfo(name, self._format.name, rate_hz, options.center_hz)
        self._stall_s = options.stall_s or DEFAULT_STALL_S
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=_PACE_BLOCKS)
        self._is_radio: bool | None = None
        try:
            # Opening a named pipe would otherwise block until it has a writer.
            self._file = os.fdopen(
                os.dup(0) if source == "-" else os.open(source, os.O_RDONLY | os.O_NONBLOCK), "rb", 0
            )
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}. Check that it is open and readable.") from error
        if self._file.isatty():
            self._file.close()
            raise InputError("Standard input is a terminal. Pipe samples in: rtl_sdr - | bandwatch run - --rate 2.048M")
        self.live = not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        # A pipe's usual 64 KiB is 14 ms of an RTL-SDR, less than this thread may wait for the interpreter.
        with contextlib.suppress(AttributeError, OSError):
            fcntl.fcntl(self._file, fcntl.F_SETPIPE_SZ, _READ_BYTES)

    def is_radio(self) -> bool:
        """Whether the writer kept to the sample rate up to the first time that this is asked.

        Such a writer loses samples unseen if it is made to wait. Any other, such as `cat`, loses nothing.
        """
        self._is_radio = self.keeps_pace()
        return self._is_radio

    def keeps_pace(self) -> bool:
        """What `is_radio` would say now, without settling it."""
        if self._is_radio is not None or not self._arrivals:
            return bool(self._is_radio)
        (first_clock_s, first_stream_s), (clock_s, stream_s) = self._arrivals[0], self._arrivals[-1]
        elapsed_s = clock_s - first_clock_s
        return self.live and abs(stream_s - first_stream_s - elapsed_s) < _PACE_TOLERANCE * elapsed_s

    def play(self, max_block_samples: int) -> Iterator[Block | Condition | None]:
        """Yields None while nothing comes. A file that is given as standard input has no date."""
        for item in self._play(max_block_samples):
            yield replace(item, epoch_s=None) if isinstance(item, Block) and not self.live else item

    def _play(self, max_block_samples: int) -> Iterator[Block | Condition | None]:
        assembler = Assembler(self._format, Tuning(self.info.sample_rate_hz, self.info.center_hz), max_block_samples)
        clock = StreamClock(assembler, is_real_time=False)
        format_check = FormatCheck(self._format)
        started = stalled = False
        head, silent_s = b"", 0.0
        with self._file as file:
            while True:
                data = file.read(_READ_BYTES) if select.select([file], [], [], _POLL_S)[0] else None
                if data is None:
                    yield from clock.idle(time.monotonic())
                    silent_s += _POLL_S
                    if silent_s >= self._stall_s and not stalled:
                        stalled = True
                        yield self._stall()
                    yield None
                    continue
                if not data:
                    break
                if len(head) < signatures.HEAD_BYTES:
                    head += data[: signatures.HEAD_BYTES - len(head)]
                    self._refuse_container(head, is_whole=False)
                if stalled:
                    # A writer that stops for so long is a radio that was away, unless it makes the time up.
                    clock.is_real_time |= started
                    yield Condition(LOST)
                started, stalled, silent_s = True, False, 0.0
                yield from format_check.add(data)
                for block in clock.add(data, time.monotonic()):
                    self._arrivals.append((time.monotonic(), block.stop_s))
                    yield block
        self._refuse_container(head, is_whole=True)
        yield from clock.flush()
        if assembler.stop_s == 0:
            raise InputError(f"{self.info.name} ended before its first sample. Check the program that writes to it.")

    def _refuse_container(self, head: bytes, *, is_whole: bool) -> None:
        container = signatures.identify(head)
        if is_whole or len(head) >= signatures.TEXT_BYTES:
            container = container or signatures.identify_text(head)
        if container:
            raise InputError(signatures.refusal(f"What comes on {self.info.name}", container))

    def _stall(self) -> Condition:
        return Condition(
            LOST, f"No samples on {self.info.name} for {self._stall_s:g} s. Check the program that writes."
        )
