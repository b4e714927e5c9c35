"""Whether an emission takes a taught name. docs/teaching.md gives the rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.core.arrays import Array
from models.core.labels import UNKNOWN
from models.recognition.embedding import Pattern
from monitor.schema.settings import Band
from monitor.site.keying import Keying
from monitor.site.sighting import PACKET_LENGTH, Sighting, agreement, agrees

# Pulses of something other than a plain carrier must also look roughly alike: nearer than unrelated signals do.
_KEYED_REACH = 0.75


@dataclass(frozen=True)
class Traits:
    """Of one example. `vectors` has one for each orientation."""

    vectors: Array
    bandwidth_hz: float
    keying: Keying | None
    parameters: dict[str, float]


class Taught:
    """All that a user has said of one name.

    Attributes:
        emitters: By number: True for one that has the name whatever it sends, and False for one that never has it.
        wants_keying: Whether `distance` can use a sighting's pulse timings.
    """

    def __init__(
        self,
        examples: Sequence[Traits],
        counter_examples: Sequence[Traits],
        emitters: dict[int, bool],
        band_hz: Band | None,
    ) -> None:
        self.emitters, self._band_hz = emitters, band_hz
        self._examples, self._counter_examples = examples, counter_examples
        vectors, bandwidths_hz = [each.vectors for each in examples], [each.bandwidth_hz for each in examples]
        self._pattern = Pattern(vectors, bandwidths_hz) if examples else None
        self._vectors = np.concatenate(vectors) if examples else None
        self._keyings = [each.keying for each in examples if each.keying]
        clear = [each for each in self._keyings if each.is_clear]
        self._is_keyed = 2 * len(clear) > len(examples)
        self._has_one_keying = self._is_keyed and all(clear[0].is_like(each) for each in clear)
        self.wants_keying = bool(clear)
        self._parameters = _agreed([each.parameters for each in examples])

    def distance(self, seen: Sighting, keying: Keying | None) -> float | None:
        """To its nearest example, or None if the sighting is not of this class."""
        if self._vectors is None or seen.vector is None or not self._is_in_band(seen):
            return None
        distance = 1 - float((self._vectors @ seen.vector).max())
        if not self._is_like(seen, keying, distance):
            return None
        for other in self._counter_examples:
            may_be_it = not (keying and other.keying) or keying.is_like(other.keying)
            if may_be_it and 1 - float((other.vectors @ seen.vector).max()) <= distance:
                return None
        return distance

    def _is_in_band(self, seen: Sighting) -> bool:
        return not self._band_hz or (seen.is_tuned and self._band_hz[0] <= seen.frequency_hz <= self._band_hz[1])

    def _is_like(self, seen: Sighting, keying: Keying | None, distance: float) -> bool:
        assert self._pattern is not None and seen.vector is not None
        is_ook, is_unknown = seen.label == "ook", seen.label == UNKNOWN
        if keying and any(map(keying.is_like, self._keyings)):
            if is_ook or (keying.is_clear and self._is_keyed and distance <= _KEYED_REACH):
                length = {name: seen.parameters[name] for name in seen.parameters if name == PACKET_LENGTH}
                return agreement(length, self._parameters) is not False
        # All that is on-off keyed looks much alike, so only its timing can give it a keyed class's name.
        elif (is_ook and self._is_keyed) or (keying and keying.is_clear and self._has_one_keying and not is_unknown):
            return False
        if agreement(seen.parameters, self._parameters) is False:
            return False
        return self._pattern.distance(seen.vector, seen.bandwidth_hz, is_unknown) is not None


def _agreed(measured: list[dict[str, float]]) -> dict[str, float]:
    """The parameters that at least half of the examples have, and on which all of those agree."""
    agreed = {}
    for name in {name for each in measured for name in each}:
        values = [each[name] for each in measured if name in each]
        if 2 * len(values) >= len(measured) and agrees(name, min(values), max(values)):
            agreed[name] = sum(values) / len(values)
    return agreed
