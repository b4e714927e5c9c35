"""Undo what lies between the antenna and the samples: a frequency converter, and exchanged I and Q."""

from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.errors import InputError
from monitor.core.stream import Block
from monitor.core.units import format_hz
from monitor.schema.options import MAX_CENTER_HZ, RadioState, SourceOptions

OPTIONS = {"swap_iq", "converter_offset_hz", "dbm_offset_db"}


def swapped(samples: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """A new array with I and Q exchanged, which mirrors the spectrum about the centre."""
    result = np.empty_like(samples)
    result.real, result.imag = samples.imag, samples.real
    return result


@dataclass(frozen=True)
class Conversion:
    """Frequency at the antenna = the radio's tuning + `offset_hz`."""

    swap_iq: bool = False
    offset_hz: float = 0.0

    @classmethod
    def of(cls, options: SourceOptions) -> Self:
        offset_hz = options.converter_offset_hz or 0.0
        if not abs(offset_hz) <= MAX_CENTER_HZ:
            raise InputError(f"--converter-offset is {offset_hz:g} Hz. Give a value within 1000 GHz of zero.")
        return cls(bool(options.swap_iq), offset_hz)

    def at_antenna(self, tuned_hz: float | None) -> float | None:
        if tuned_hz is None or not self.offset_hz:
            return tuned_hz
        if not 0 <= tuned_hz + self.offset_hz <= MAX_CENTER_HZ:
            raise InputError(
                f"A tuning of {format_hz(tuned_hz)} plus --converter-offset {format_hz(self.offset_hz)} is outside "
                "0 Hz to 1000 GHz. Correct the offset, or give the frequency at the antenna with --center."
            )
        return tuned_hz + self.offset_hz

    def for_radio(self, options: SourceOptions) -> SourceOptions:
        """`options` as the radio must get them. Both settings stay as they were when the source was opened."""
        if options.swap_iq not in (None, self.swap_iq) or options.converter_offset_hz not in (None, self.offset_hz):
            raise InputError("--swap-iq and --converter-offset cannot change while a source is open. Open it again.")
        tuned_hz = None if options.center_hz is None else options.center_hz - self.offset_hz
        if tuned_hz is not None and tuned_hz < 0:
            raise InputError(
                f"--center is below --converter-offset {format_hz(self.offset_hz)}, so the radio would be tuned to "
                f"{format_hz(tuned_hz)}. Give the frequency at the antenna. An upconverter's offset is negative."
            )
        scan_hz = options.scan_hz and tuple(
            (low - self.offset_hz, high - self.offset_hz) for low, high in options.scan_hz
        )
        if scan_hz and min(scan_hz)[0] < 0:
            raise InputError(
                f"--scan begins below --converter-offset {format_hz(self.offset_hz)}. Give the frequencies at the "
                "antenna. An upconverter's offset is negative."
            )
        return msgspec.structs.replace(options, center_hz=tuned_hz, scan_hz=scan_hz, **dict.fromkeys(OPTIONS))

    def explained(self, refusal: str) -> str:
        """A radio words a refusal in its own frequencies."""
        if not self.offset_hz:
            return refusal
        return f"{refusal} (Add {format_hz(self.offset_hz)} to the radio's tuning for the frequency at the antenna.)"

    def state(self, state: RadioState) -> RadioState:
        if not self.offset_hz:
            return state
        ranges_hz = [(low + self.offset_hz, high + self.offset_hz) for low, high in state.center_ranges_hz]
        return msgspec.structs.replace(
            state,
            center_hz=self._shifted(state.center_hz),
            center_ranges_hz=tuple((max(low, 0.0), high) for low, high in ranges_hz if high >= 0),
            refused=state.refused and self.explained(state.refused),
        )

    def block(self, block: Block) -> Block:
        if self.swap_iq:
            block = replace(block, samples=swapped(block.samples))
        return replace(block, center_hz=self._shifted(block.center_hz)) if self.offset_hz else block

    def _shifted(self, tuned_hz: float | None) -> float | None:
        return None if tuned_hz is None else tuned_hz + self.offset_hz
