"""Saves a whole emission as SigMF, and says so where less of it is left."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from monitor.core.errors import InputError
from monitor.core.stream import Block, FrontEnd, StreamInfo
from monitor.emitters.wording import format_s
from monitor.formats import sigmf_out
from monitor.schema.control import Evidence, Saved
from monitor.schema.messages import Emission
from monitor.service.evidence.coverage import WHOLE_SHARE, Coverage
from monitor.store.cutting import offset_in
from monitor.store.export import label_of

# Before and after an emission: a tenth of its length, within these limits.
_LEAST_MARGIN_S, _MOST_MARGIN_S = 0.02, 0.5

Read = Callable[[float, float], Iterator[Block]]
"""Gives the blocks between two stream times."""


class EmissionExport:
    """Of an emission that lasts from `start_s` to `stop_s` in what is read."""

    def __init__(self, path: Path, info: StreamInfo, emission: Emission, start_s: float, stop_s: float) -> None:
        self._path, self._info, self._emission = path, info, emission
        self._start_s, self._stop_s = start_s, stop_s

    def save(self, read: Read) -> Saved | None:
        """None if its samples are gone."""
        # Loaded here, since the filters' design takes most of a second to import.
        from monitor.service.evidence.channel import channel, channel_offset_hz, is_narrow

        emission, length_s = self._emission, self._stop_s - self._start_s
        margin_s = min(max(length_s / 10, _LEAST_MARGIN_S), _MOST_MARGIN_S)
        blocks = filter(self._is_in, read(self._start_s - margin_s, self._stop_s + margin_s))
        if (origin := next(blocks, None)) is None or origin.start_s >= self._stop_s:
            return None
        blocks = filter(lambda each: each.sample_rate_hz == origin.sample_rate_hz, chain([origin], blocks))
        is_filtered = is_narrow(emission, origin.sample_rate_hz)
        saved = Coverage(channel(blocks, emission) if is_filtered else blocks)
        if saved.first is None:
            return None
        from_s = max(origin.start_s, self._start_s)
        so_far = "" if emission.state == "end" else " so far"

        def told() -> str:
            words = f"all {format_s(length_s)} of emission {emission.id}{so_far}"
            if self._stop_s - from_s < WHOLE_SHARE * length_s:
                words = (
                    f"only the last {format_s(self._stop_s - from_s)} of the {format_s(length_s)} of emission "
                    f"{emission.id} (the rest is no longer in memory)"
                )
            return words + saved.lost(from_s, self._stop_s)

        if is_filtered:
            return self._write(saved, origin, channel_offset_hz(emission, origin), None, told)
        return self._write(saved, origin, 0, sigmf_out.lossless_bits(self._info), told)

    def save_cutout(self, evidence: Evidence | None, latest: Block) -> Saved:
        emission = self._emission
        if not (evidence and evidence.samples):
            raise InputError(
                f"The samples of emission {emission.id} are no longer in memory. Export sooner, or use Record IQ."
            )
        tuned_hz = None if emission.center_hz is None else emission.center_hz - emission.offset_hz
        center_hz = None if tuned_hz is None else tuned_hz + evidence.offset_hz
        started = emission.start_time and datetime.fromisoformat(emission.start_time)
        epoch_s = started.timestamp() - emission.start_s if started else None
        samples = np.frombuffer(evidence.samples, "<c8") * np.float32(10 ** (emission.power_dbfs / 20))
        cutout = Block(samples, evidence.sample_rate_hz, evidence.start_s, center_hz, epoch_s=epoch_s)
        words = (
            f"only the {format_s(cutout.stop_s - cutout.start_s)} of emission {emission.id} that were classified "
            "(the rest is no longer in memory)"
        )
        # The receiver may have been set otherwise since, so only what the emission itself tells is stated.
        origin = replace(latest, center_hz=tuned_hz, front_end=FrontEnd())
        return self._write(Coverage([cutout]), origin, evidence.offset_hz, None, lambda: words)

    def _is_in(self, block: Block) -> bool:
        """A scan, or the user, may have tuned elsewhere."""
        low_hz, high_hz = block.tuning.offsets_hz
        return low_hz <= offset_in(block, self._emission) <= high_hz

    def _write(
        self, saved: Coverage, origin: Block, offset_hz: float, bits: int | None, told: Callable[[], str]
    ) -> Saved:
        """`origin` has the receiver's settings, and `offset_hz` is that of the saved band from its tuning."""
        emission = self._emission

        def describe() -> tuple[dict[str, Any], list[dict[str, Any]]]:
            assert saved.first is not None
            edges = (saved.covered_s(-np.inf, each_s) for each_s in (self._start_s, self._stop_s))
            first, stop = (round(each_s * saved.first.sample_rate_hz) for each_s in edges)
            fields = {
                "core:description": f"From run {emission.run} on {emission.sensor}: {told()}.",
                "bandwatch:trigger": msgspec.to_builtins(emission),
            }
            shifted = msgspec.structs.replace(emission, offset_hz=emission.offset_hz - offset_hz)
            marked = sigmf_out.emission_annotation(shifted, first, stop, emission=emission.id)
            if emission.waveform is None:
                marked["core:label"] = label_of(emission)
            return sigmf_out.receiver(self._info, origin) | fields, [marked]

        meta = sigmf_out.write_stream(self._path, saved, self._info.epoch_s, bits, describe)
        return Saved(f"Saved {told()}, as {meta}.")
