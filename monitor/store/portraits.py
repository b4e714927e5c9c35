"""A small spectrogram of each emitter, so that a report can show one that raised no alert and has no clip."""

from collections.abc import Callable

from monitor.classify.report import Evidence
from monitor.core.stream import Block, FrontEnd
from monitor.display.cutout import cutout_picture, legible_stretch
from monitor.schema.frames import Picture
from monitor.schema.messages import Emission
from monitor.store.export import label_of
from monitor.store.records import Portrait

RENEW_S = 3600.0
"""An emitter gets a new one after so long, or sooner if its SNR is 6 dB better."""
LEAST_QUOTA_BYTES = 100_000_000
"""A smaller history has no room for them."""

_BETTER_DB = 6.0
# In a busy band: so many at once, and then one for each interval.
_BURST, _INTERVAL_S = 200, 30.0
# By then an emission that goes on has its emitter, and a long snapshot.
_SETTLED_S = 0.9
_BINS, _ROWS = 64, 200
_MOST_REMEMBERED = 5000
_LEAST_WIDTH_HZ = 2000.0

EvidenceOf = Callable[[int], Evidence | None]


class Portraitist:
    """Draws the cut-outs that were classified, which costs a few milliseconds each. It counts in stream time."""

    def __init__(self, evidence: EvidenceOf) -> None:
        self._evidence = evidence
        self._drawn: dict[object, tuple[float, float]] = {}
        self._allowance, self._allowed_s = float(_BURST), 0.0

    def draw(self, emission: Emission, front_end: FrontEnd) -> Portrait | None:
        """Give it each message of each emission. Nearly all give None."""
        now_s = emission.stream_s
        self._allowance = min(self._allowance + max(now_s - self._allowed_s, 0) / _INTERVAL_S, _BURST)
        self._allowed_s = now_s
        if self._allowance < 1 or (emission.state != "end" and emission.stop_s - emission.start_s < _SETTLED_S):
            return None
        key = emission.emitter or _place_of(emission)
        if (
            (before := self._drawn.get(key))
            and now_s - before[0] < RENEW_S
            and emission.snr_db < before[1] + _BETTER_DB
        ):
            return None
        if (evidence := self._evidence(emission.id)) is None:
            return None
        self._drawn.pop(key, None)
        self._drawn[key] = (now_s, emission.snr_db)
        if len(self._drawn) > _MOST_REMEMBERED:
            del self._drawn[next(iter(self._drawn))]
        self._allowance -= 1
        picture = _picture(emission, evidence)
        return Portrait(emission, picture, front_end) if picture else None


def _picture(emission: Emission, evidence: Evidence) -> Picture | None:
    """A cut-out has a mean power of 1, so its levels mean something only relative to each other."""
    center_hz = (emission.center_hz or emission.offset_hz) - emission.offset_hz + evidence.offset_hz
    cutout = Block(evidence.samples, float(evidence.sample_rate_hz), float(evidence.start_s), float(center_hz))
    return cutout_picture(cutout, legible_stretch(cutout.samples), _BINS, _ROWS)


def _place_of(emission: Emission) -> tuple[str, int]:
    width_hz = 2 ** int(max(emission.bandwidth_hz, _LEAST_WIDTH_HZ)).bit_length() / 2
    return label_of(emission), round((emission.center_hz or emission.offset_hz) / width_hz)
