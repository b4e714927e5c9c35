"""Everything that decides what a training run produces."""

from dataclasses import dataclass
from typing import Literal

from models.core.labels import JAMMERS, WAVEFORMS

Recogniser = Literal["waveform", "jamming"]
Part = Literal["training", "validation", "invented", "studied"]


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        validation: Examples that calibrate the rejection and are never trained on.
        invented_share: The dense networks also get this share of `examples` again, as invented outliers.
        new_classes: The user's own, whose examples all come from recordings.
    """

    recogniser: Recogniser
    examples: int
    validation: int
    epochs: int
    batch: int
    learning_rate: float
    seed: int = 0
    invented_share: float = 0.16
    new_classes: tuple[str, ...] = ()

    def size_of(self, part: Part) -> int:
        """The `studied` are outliers that no network trains on. They set the weights of the OOD scores."""
        invented, studied = round(self.invented_share * self.examples), max(1, self.validation // 8)
        return {"training": self.examples, "validation": self.validation, "invented": invented, "studied": studied}[
            part
        ]

    @property
    def classes(self) -> tuple[str, ...]:
        return (WAVEFORMS if self.recogniser == "waveform" else JAMMERS) + self.new_classes


DEFAULTS: dict[str, Recipe] = {
    "waveform": Recipe("waveform", examples=130_000, validation=16_000, epochs=36, batch=512, learning_rate=3e-3),
    "jamming": Recipe("jamming", examples=60_000, validation=8_000, epochs=9, batch=128, learning_rate=3e-3),
}
