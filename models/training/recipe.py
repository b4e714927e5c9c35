"""Everything that decides what a training run produces."""

from dataclasses import dataclass
from typing import Literal

from models.core.labels import JAMMERS, WAVEFORMS

Recogniser = Literal["waveform", "jamming"]


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        validation: Examples that calibrate the rejection and are never trained on.
        invented_share: The dense networks also get this share of `examples` again, as invented outliers.
    """

    recogniser: Recogniser
    examples: int
    validation: int
    epochs: int
    batch: int
    learning_rate: float
    seed: int = 0
    invented_share: float = 0.1

    @property
    def invented(self) -> int:
        return round(self.invented_share * self.examples)

    @property
    def classes(self) -> tuple[str, ...]:
        return WAVEFORMS if self.recogniser == "waveform" else JAMMERS


DEFAULTS: dict[str, Recipe] = {
    "waveform": Recipe("waveform", examples=117_000, validation=13_000, epochs=36, batch=512, learning_rate=3e-3),
    "jamming": Recipe("jamming", examples=72_000, validation=8_000, epochs=9, batch=128, learning_rate=3e-3),
}
