"""What is remembered of one emitter, and how unlike it a sighting is. docs/emitters.md explains the costs."""

import math
from typing import Annotated

import msgspec

from models.core.arrays import Array
from models.core.labels import UNKNOWN
from monitor.site.keying import Keying
from monitor.site.sighting import Sighting, agreement, identifying

MOST_COST = 6.0
"""A sighting whose costs add up to more is of another emitter."""
BAND_SHARE, CARRIER_DRIFT = 0.6, 2e-6
"""A sighting's frequency must be within this share of the wider of the two bands, plus that share of the frequency."""

# Old sightings fade, so that a profile follows a transmitter that drifts.
_MOST_WEIGHT = 10
# A spread starts at its usual value, as if from so many sightings.
_PRIOR_WEIGHT = 3
_LEVEL_SPREAD_DB, _MOST_LEVEL_SPREAD_DB, _LEVEL_SPREADS = 2.5, 5.0, 3.2
# The width of speech follows the talker, and that of pulses or a carrier follows the SNR.
_WIDTH_SPREAD, _LOOSE_WIDTH_SPREAD, _LOOSE_WIDTHS = 0.15, 0.45, ("am", "fm", "ook", "carrier", "noise", None)
_MOST_WIDTH_RATIO, _MOST_VOICE_WIDTH_RATIO = 4.0, 25.0
# A talker who says nothing is a carrier.
_VOICES = ("am", "fm", "carrier")
# Two transmissions of one data link lie 0.03 apart in the embedding, of two links 0.3, and of one talker 0.5.
_USUAL_DISTANCE, _LEAST_DISTANCES = 0.06, {"am": 0.4, "fm": 0.4, "carrier": 0.3, "noise": 0.3, UNKNOWN: 0.15}
_DISTANCE_RATIO, _DISTANCE_MARGIN, _DISTANCE_PER_COST = 1.5, 0.07, 0.05
_LENGTH_SHARE, _LENGTH_SLACK_S = 0.04, 0.005

_Hertz = Annotated[float, msgspec.Meta(ge=-1e13, le=1e13)]
_Width = Annotated[float, msgspec.Meta(gt=0, le=1e13)]
_Level = Annotated[float, msgspec.Meta(ge=-1e3, le=1e3)]
_Size = Annotated[float, msgspec.Meta(ge=0, le=1e27)]


class Profile(msgspec.Struct, kw_only=True):
    """Running means over its latest sightings.

    Attributes:
        hops_hz: For a hopper, the edges of the band that its hops have covered.
        hops: How many of them have kept its rhythm.
        is_hopping: The tracker has linked its hops into single emissions.
        clearance_db: Its power over the noise density, which holds when the gain is changed between runs.
        level_variance, width_variance: In square decibels, and of the logarithm of its width.
        distance: Of its sightings' embeddings from their mean.
        same_length, same_parameters: The share of its sightings that agreed with the one before.
        is_news: It has yet to raise `new-emitter`.
    """

    frequency_hz: _Hertz
    bandwidth_hz: _Width
    is_tuned: bool
    power_dbfs: _Level
    clearance_db: _Level
    count: Annotated[int, msgspec.Meta(ge=0)] = 0
    hops_hz: tuple[_Hertz, _Hertz] | None = None
    hops: Annotated[int, msgspec.Meta(ge=0)] = 0
    level_variance: _Size = _LEVEL_SPREAD_DB**2
    width_variance: _Size = _WIDTH_SPREAD**2
    frequency_variance: _Size = 0.0
    distance: _Size = _USUAL_DISTANCE
    trust: _Size = 0.0
    length_s: _Size | None = None
    same_length: _Size = 0.5
    same_parameters: _Size = 1.0
    is_steady: bool = False
    is_hopping: bool = False
    is_news: bool = False
    label: str | None = None
    keying: Keying | None = None
    protocol: str | None = None
    parameters: dict[str, float] = {}

    def __post_init__(self) -> None:
        self.parameters = identifying(self.parameters)

    @classmethod
    def of(cls, first: Sighting) -> "Profile":
        return cls(
            frequency_hz=first.frequency_hz,
            bandwidth_hz=first.bandwidth_hz,
            is_tuned=first.is_tuned,
            power_dbfs=first.power_dbfs,
            clearance_db=_clearance_db(first),
        )

    def level_off_db(self, seen: Sighting) -> float:
        return min(abs(seen.power_dbfs - self.power_dbfs), abs(_clearance_db(seen) - self.clearance_db))

    def level_spreads(self, seen: Sighting) -> float:
        """How far its level is off, where 1 is the most that is usual."""
        spread_db = min(max(math.sqrt(self.level_variance), _LEVEL_SPREAD_DB), _MOST_LEVEL_SPREAD_DB)
        return self.level_off_db(seen) / (_LEVEL_SPREADS * spread_db)

    def is_as_long(self, seen: Sighting) -> bool | None:
        if self.length_s is None or not seen.is_whole:
            return None
        return abs(seen.length_s - self.length_s) <= _LENGTH_SHARE * self.length_s + _LENGTH_SLACK_S

    def place_cost(self, seen: Sighting) -> float:
        """Of its frequency, for an emitter that stays on one."""
        spread_hz = 0.15 * max(seen.bandwidth_hz, self.bandwidth_hz) + CARRIER_DRIFT * abs(seen.frequency_hz)
        return min((seen.frequency_hz - self.frequency_hz) ** 2 / (spread_hz**2 + self.frequency_variance) / 2, 3.0)

    def width_cost(self, seen: Sighting) -> float:
        ratio = abs(math.log(seen.bandwidth_hz / self.bandwidth_hz))
        is_loose = self.label in _LOOSE_WIDTHS and seen.label in _LOOSE_WIDTHS
        variance = max(self.width_variance, (_LOOSE_WIDTH_SPREAD if is_loose else _WIDTH_SPREAD) ** 2)
        if self._may_be_voice(seen):
            return min(ratio**2 / variance / 2, 3.0 if ratio <= math.log(_MOST_VOICE_WIDTH_RATIO) else 8.0)
        return (
            8.0
            if ratio > math.log(_MOST_WIDTH_RATIO)
            else min(ratio**2 / variance / 2, 3.0 + 3.0 * min(seen.trust, self.trust))
        )

    def length_cost(self, seen: Sighting) -> float:
        if seen.is_steady and self.is_steady:
            return -3.0
        if (is_as_long := self.is_as_long(seen)) is None:
            return 0.0
        return -2.0 if is_as_long else 4.0 * self.same_length

    def signal_cost(self, seen: Sighting, vector: Array | None) -> float:
        """Of what it sends. `vector` is the mean of its embeddings."""
        trust, cost = min(seen.trust, self.trust), 0.0
        if seen.vector is not None and vector is not None:
            usual = max(self.distance, _LEAST_DISTANCES.get(self.label or UNKNOWN, 0.0))
            excess = 1 - float(vector @ seen.vector) - _DISTANCE_RATIO * usual - _DISTANCE_MARGIN
            cost += trust * min(max(excess / _DISTANCE_PER_COST, -0.5), 12.0)
        if seen.label and self.label and seen.label != self.label:
            cost += 3.0 * trust
        if self._may_be_voice(seen):
            cost = min(cost, 3.0)
        if seen.keying and self.keying:
            is_clear = seen.keying.is_clear and self.keying.is_clear
            cost = min(cost, 0.0) - 2.0 if seen.keying.is_like(self.keying) else cost + (10.0 if is_clear else 3.0)
        elif (do_agree := agreement(seen.parameters, self.parameters)) is not None:
            cost += -1.0 if do_agree else 9.0 * self.same_parameters**2
        if seen.protocol and self.protocol:
            cost = min(cost, 2.0) - 2.0 if seen.protocol == self.protocol else cost + 12.0
        return cost

    def _may_be_voice(self, seen: Sighting) -> bool:
        is_either = self.label == seen.label or "carrier" in (self.label, seen.label)
        return self.label in _VOICES and seen.label in _VOICES and is_either and not seen.is_harmful

    def learn(self, seen: Sighting, vector: Array | None, is_new_emission: bool) -> Array | None:
        """Returns the new mean of its embeddings."""
        self.count += is_new_emission
        share, of_spread = 1 / min(self.count, _MOST_WEIGHT), 1 / (min(self.count, _MOST_WEIGHT) + _PRIOR_WEIGHT)
        if self.count > 1:
            self.level_variance += of_spread * (min(self.level_off_db(seen), 12.0) ** 2 - self.level_variance)
            ratio = min(abs(math.log(seen.bandwidth_hz / self.bandwidth_hz)), 1.0)
            self.width_variance += of_spread * (ratio**2 - self.width_variance)
        if not self.hops_hz:
            off_hz = seen.frequency_hz - self.frequency_hz
            self.frequency_hz += share * off_hz
            self.frequency_variance += of_spread * (off_hz**2 - self.frequency_variance)
        self.bandwidth_hz *= (seen.bandwidth_hz / self.bandwidth_hz) ** share
        self.power_dbfs += share * (seen.power_dbfs - self.power_dbfs)
        self.clearance_db += share * (_clearance_db(seen) - self.clearance_db)
        self.is_steady, self.is_hopping = seen.is_steady, self.is_hopping or seen.is_hopping
        self._learn_length(seen, of_spread)
        return self._learn_signal(seen, vector, share, of_spread)

    def _learn_length(self, seen: Sighting, share: float) -> None:
        if (is_as_long := self.is_as_long(seen)) is not None:
            self.same_length += share * (is_as_long - self.same_length)
        # One odd length, as of two bursts that collided, does not replace a settled one.
        if seen.is_whole and (is_as_long is not False or self.same_length < 0.5):
            self.length_s = max(seen.length_s, 0.0)

    def _learn_signal(self, seen: Sighting, vector: Array | None, share: float, of_spread: float) -> Array | None:
        is_like = not (seen.keying and self.keying) or seen.keying.is_like(self.keying)
        if seen.keying and (not self.keying or seen.keying.grade >= self.keying.grade + (not is_like)):
            self.keying = seen.keying
        if (do_agree := agreement(seen.parameters, self.parameters)) is not None:
            self.same_parameters += of_spread * (do_agree - self.same_parameters)
        if do_agree is not False or self.same_parameters < 0.7:
            self.parameters = self.parameters | seen.parameters
        self.protocol = seen.protocol or self.protocol
        if seen.label and (self.label is None or self.count <= 2 or seen.trust >= self.trust):
            self.label = seen.label
        if seen.vector is None:
            return vector
        if vector is None:
            self.trust = seen.trust
            return seen.vector
        self.trust += share * (seen.trust - self.trust)
        self.distance += of_spread * (max(1 - float(vector @ seen.vector), 0.0) - self.distance)
        mean = vector + share * (seen.vector - vector)
        return mean / math.sqrt(float(mean @ mean) + 1e-12)


def _clearance_db(seen: Sighting) -> float:
    return seen.snr_db + 10 * math.log10(seen.bandwidth_hz)
