"""What one visit of a scan measured."""

from dataclasses import dataclass

from models.core.arrays import Array
from monitor.capture.plan import Plan
from monitor.core.stream import Tuning
from monitor.detect.spectra import Spectra


@dataclass(frozen=True)
class Sweep:
    """The spectrum of one visit, cropped to its hop. The bins around DC hold what another visit measured there.

    Attributes:
        low_hz: The lower edge of the first bin, as a radio frequency.
        mean, peak, floor: float32 [bin]. The bins of a band sum to its power; 1 is 0 dBFS.
        frames: How many FFT frames the mean is of.
    """

    plan: Plan
    pass_number: int
    tuning: Tuning
    start_s: float
    duration_s: float
    epoch_s: float | None
    low_hz: float
    bin_hz: float
    mean: Array
    peak: Array
    floor: Array
    frames: int


@dataclass(frozen=True)
class HopSpectra(Spectra):
    """Rows of a visit that came in its turn, and so are a fair sample of occupancy. The scan has so many `hops`."""

    hops: int = 1
