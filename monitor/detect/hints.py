"""The one thing that recognition tells an earlier stage: whether a shape in the spectrum is floor or signal."""

from dataclasses import dataclass
from enum import Enum, auto

from models.dsp.cutout import CutOut


class FloorHint(Enum):
    SIGNAL = auto()
    FAMILIAR = auto()
    """One familiar signal, so the fine structure of its spectrum need not be searched for others."""
    CROWDED = auto()
    """Several transmitters side by side, so what was merged for its shape alone should be parted again."""
    NOISE = auto()
    """Noise that came on: an emission, and also the floor under which other emissions must be found."""
    FLOOR = auto()


@dataclass(frozen=True)
class WideShape:
    """A steady hump, or the whole span, that is there from the first sample and may be the receiver's own noise.

    Attributes:
        is_odd: Its envelope is not that of Gaussian noise. If false, it repeats itself.
        hidden_share: The share of its band in which narrower signals were detected.
        has_narrow_signals: They are so many that they were left in the cut-outs, and not replaced by noise.
    """

    cuts: list[CutOut]
    is_odd: bool
    hidden_share: float
    has_narrow_signals: bool


@dataclass(frozen=True)
class Comb:
    """Many lines, or a wide spectrum, that is there from the first sample and may be one fast sweep or pulse train.

    Attributes:
        kurtosis: E|x|^4 / (E|x|^2)^2, which is 1 for a constant envelope, 2 for noise, and more for pulses.
        is_under_floor: Next to nothing of it stands above the floor as first estimated.
    """

    cut: CutOut
    kurtosis: float
    is_under_floor: bool
