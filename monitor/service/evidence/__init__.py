"""Saving samples that have already passed: a whole emission, or the last ten seconds."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from monitor.core.errors import InputError
from monitor.core.stream import Block, FrontEnd, StreamInfo, moment_at
from monitor.emitters.wording import format_s
from monitor.formats import sigmf_out
from monitor.schema.control import Export, Saved
from monitor.service.evidence.coverage import WHOLE_SHARE, Coverage
from monitor.service.evidence.export import EmissionExport, Read
from monitor.service.evidence.lookback import RECENT_S, Lookback, Packed
from monitor.sources import Recording, playback
from monitor.sources.screening import usable

HOLD_S = 300.0
"""How long `hold` waits for the user to choose a name."""

_READ_SAMPLES = 1 << 20

Job = Callable[[], Saved]


class Saver:
    """For one run, and for its thread. It gives jobs that any thread may carry out.

    A recording is read again, and its times are those of its first pass. A live stream is kept in a `Lookback`.
    """

    def __init__(self, run: str, info: StreamInfo, recording: Recording | None) -> None:
        self._run, self._info, self._recording = run, info, recording
        self._lookback = Lookback()
        self._latest: Block | None = None
        self._held: tuple[float, Block, list[Packed]] | None = None

    def add(self, block: Block) -> None:
        self._latest = block.end()
        if not self._recording:
            self._lookback.add(block)
        if self._held and time.monotonic() - self._held[0] > HOLD_S:
            self._held = None

    def hold(self) -> None:
        """The next save is as of now."""
        if self._latest:
            self._held = (time.monotonic(), self._latest, list(self._lookback.held))

    def recent(self, path: Path) -> Job:
        """The whole span, back to the latest change of rate."""
        latest, read = self._take()
        stop_s = latest.stop_s - self._pass_start_s(latest.stop_s - 0.5 / latest.sample_rate_hz)
        info, start_s = self._info, max(stop_s - RECENT_S, 0.0)

        def save() -> Saved:
            blocks = Coverage(each for each in read(start_s, stop_s) if each.sample_rate_hz == latest.sample_rate_hz)
            if (first := blocks.first) is None:
                raise InputError("No samples have come yet. Try again in a moment.")
            words = f"the last {format_s(stop_s - first.start_s)}"
            if moment := moment_at(info.epoch_s if first.epoch_s is None else first.epoch_s, first.start_s):
                words += f", from {moment:%H:%M:%S} UTC"

            def told() -> str:
                if stop_s - first.start_s < WHOLE_SHARE * RECENT_S:
                    cause = "is in memory at this sample rate" if first.start_s > start_s + 0.1 else "there is"
                    return f"only {words} (all that {cause}){blocks.lost(first.start_s, stop_s)}"
                return words + blocks.lost(first.start_s, stop_s)

            def describe() -> tuple[dict[str, Any], list[dict[str, Any]]]:
                return sigmf_out.receiver(info, first) | {"core:description": f"Saved {told()}."}, []

            meta = sigmf_out.write_stream(path, blocks, info.epoch_s, sigmf_out.lossless_bits(info), describe)
            return Saved(f"Saved {told()}, as {meta}.")

        return save

    def emission(self, request: Export) -> Job:
        latest, read = self._take()
        if (emission := request.emission).run != self._run:
            raise InputError(f"Emission {emission.id} is of an earlier run. Select one of this run.")
        shift_s = self._pass_start_s((emission.start_s + emission.stop_s) / 2)
        stop_s = emission.stop_s if emission.state == "end" else max(emission.stop_s, latest.stop_s)
        export = EmissionExport(Path(request.path), self._info, emission, emission.start_s - shift_s, stop_s - shift_s)
        return lambda: export.save(read) or export.save_cutout(request.evidence, latest)

    def _pass_start_s(self, stream_s: float) -> float:
        return stream_s - stream_s % self._recording.duration_s if self._recording else 0.0

    def _take(self) -> tuple[Block, Read]:
        """The end of the stream as of `hold`, and a way to read all that was held then or is held now."""
        if self._latest is None:
            raise InputError("No samples have come yet. Try again in a moment.")
        (_, latest, held), self._held = self._held or (0.0, self._latest, []), None
        held += [each for each in self._lookback.held if not held or each.stop_s > latest.stop_s]
        recording = self._recording

        def read(start_s: float, stop_s: float) -> Iterator[Block]:
            if recording:
                return _within(_replayed(recording, max(start_s, 0.0), latest.front_end), start_s, stop_s)
            return _within((each.block() for each in held if each.stop_s > start_s), start_s, stop_s)

        return latest, read


def _replayed(recording: Recording, start_s: float, front_end: FrontEnd) -> Iterator[Block]:
    for block in playback.play(recording, _READ_SAMPLES, start_s=start_s, loop=False):
        yield replace(block, samples=np.where(usable(block.samples), block.samples, 0), front_end=front_end)


def _within(blocks: Iterable[Block], start_s: float, stop_s: float) -> Iterator[Block]:
    for block in takewhile(lambda each: each.start_s < stop_s, blocks):
        first, stop = (max(round((each_s - block.start_s) * block.sample_rate_hz), 0) for each_s in (start_s, stop_s))
        if len((part := block.part(first, stop)).samples):
            yield part
