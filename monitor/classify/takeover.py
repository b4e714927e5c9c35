"""Noticing that something else has taken over a track's band: its power rose, and its structure went.

A jammer that is as wide as its victim, or that fades in, never gets a track of its own.
"""

from dataclasses import dataclass

from models.core.labels import is_link
from models.dsp.cutout import FFT_SAMPLES, WINDOW_SAMPLES
from models.recognition.features import Structure, structure
from models.recognition.prediction import Predictions

VOICES = ("fm", "am")

RISE = 1.6
"""The ratio of powers that calls for a check, 2 dB. A jammer of the victim's own power gives 3 dB."""
CHECK_EVERY_S = 0.1
TURN_S = 1.3
"""A talker who has not begun sends a bare carrier for about a second. A remote repeats its frames for as long."""
# The structure must stay away so long, or for `TURN_S` where that may be a talker's silence.
_GONE_S = 0.2
_LEAST_CONFIDENCE, _GONE_PROBABILITY = 0.8, 0.15
# Noise of twice a signal's power takes its kurtosis above this, and two talkers together stay under it.
_NOISY_KURTOSIS, _KURTOSIS_RISE, _KURTOSIS_SLACK = 1.75, 0.25, 0.1
_CARRIED_KURTOSIS = 1.4
# A cyclic prefix is seldom under a sixteenth of its symbol, or over a fifth.
_LEAST_PREFIX, _LONGEST_PREFIX = 0.045, 0.17
_PREFIX_RISE = 2.5
# A jammer never lowers the power. A signal that stops or fades also loses its structure.
_LEAST_KEPT_SHARE = 0.5
_MOST_RECHECKS = 12
# What a signal can pass for while it is still there. Two talkers at once can pass for noise, but for their kurtosis.
_RELATIVES = {
    "fm": ("fm", "fsk", "noise"),
    "am": (*VOICES, "ook", "noise", "ofdm"),
    "ofdm": ("ofdm", "sc-fdma"),
    "sc-fdma": ("ofdm", "sc-fdma"),
}


@dataclass(frozen=True)
class Victim:
    """A signal as it was while it was clean. Its `level` is at the receiver's first gain."""

    label: str
    level: float
    structure: Structure

    @property
    def samples_to_check(self) -> int:
        """For OFDM, so many that the autocorrelation of noise, about 4.5 / sqrt(n), is under half of the prefix's."""
        needed = (10 / max(self.structure.repetition, _LEAST_PREFIX)) ** 2 if self.label == "ofdm" else 0
        return int(min(max(needed, WINDOW_SAMPLES), FFT_SAMPLES / 2))

    def is_drowned_in(self, predictions: Predictions, level: float) -> bool:
        """Whether a snapshot at this level is stronger than it was, and has lost its structure."""
        if level < RISE * self.level:
            return False
        now, clean = structure(predictions.features), self.structure
        if predictions.waveform.probability_of(*_RELATIVES.get(self.label, (self.label,))) < _GONE_PROBABILITY:
            return True
        if self.label == "ofdm":
            # Only a jammer stronger than the signal halves the prefix's share. Fading can too, with a smaller rise.
            # Where the clean snapshot was too short to show its prefix, the recogniser must decide.
            is_halved = now.repetition < clean.repetition / 2
            is_gone = is_halved or (not clean.repeats and predictions.waveform.probability_of("noise") > 0.5)
            is_faint = now.repetition < _LEAST_PREFIX or not now.repeats
            return is_gone and is_faint and level > _PREFIX_RISE * self.level
        # The envelope of a keyed carrier or of SSB varies by itself.
        is_telling = self.label != "ook" and (self.label != "am" or clean.kurtosis < _CARRIED_KURTOSIS)
        return is_telling and now.kurtosis > max(_NOISY_KURTOSIS, clean.kurtosis + _KURTOSIS_RISE)

    def is_as_clean(self, now: Structure) -> bool:
        if self.label == "ofdm":
            return now.repeats and now.repetition > 0.8 * min(self.structure.repetition, _LONGEST_PREFIX)
        return now.kurtosis < self.structure.kurtosis + _KURTOSIS_SLACK


class TakeoverWatch:
    """Times are in the observed seconds of the track's tuning.

    Attributes:
        risen_s: When the rise that is being checked began.
        checked_s: Where the samples for its next check begin.
    """

    def __init__(self) -> None:
        self.victim: Victim | None = None
        self.risen_s: float | None = None
        self.checked_s = self._checked_level = self._intact_level = 0.0
        self._rechecks = 0

    def follow(self, level: float, now_s: float) -> None:
        """Only a new high is checked, so that fading costs few snapshots."""
        if self.victim and self.risen_s is None and level > RISE * self._checked_level:
            self.risen_s = self.checked_s = now_s
            self._rechecks = _MOST_RECHECKS

    def learn(self, label: str, confidence: float, predictions: Predictions, level: float, now_s: float) -> None:
        """From a routine snapshot. The level is taken only while the signal is clean, so no rise is too slow."""
        victim, now = self.victim, structure(predictions.features)
        self._checked_level = max(level, victim.level if victim else 0)
        if self._is_drowned(predictions, level):
            self.risen_s = self.checked_s = now_s
        elif predictions.crowding > 0.5:
            self.victim = None
        elif (
            not is_link(label)
            or min(confidence, predictions.waveform.probability_of(label)) < _LEAST_CONFIDENCE
            or (victim and level > RISE * victim.level and label != victim.label)
        ):
            return
        elif victim is None or victim.label != label:
            self.victim = Victim(label, level, now)
        elif victim.is_as_clean(now):
            cleanest = now._replace(kurtosis=min(now.kurtosis, victim.structure.kurtosis))
            # A snapshot can be from before a fall, so the level follows one slowly.
            self.victim = Victim(label, max(level, victim.level / 4), cleanest)

    def check(self, predictions: Predictions, level: float, now_s: float) -> bool:
        """From a snapshot of what came since `checked_s`: whether the band has been taken over."""
        assert self.victim is not None and self.risen_s is not None
        self.checked_s, is_risen = now_s, level >= RISE * self.victim.level
        if self._is_drowned(predictions, level):
            is_silence = predictions.waveform.probability_of("carrier", "am") > 0.5 and self.victim.label in VOICES
            return now_s - self.risen_s >= (TURN_S if is_silence else _GONE_S)
        # What is stronger and yet less clean may be a jammer that is still fading in.
        self._rechecks -= 1
        is_suspect = is_risen and self._rechecks > 0 and not self.victim.is_as_clean(structure(predictions.features))
        self.risen_s, self._checked_level = now_s if is_suspect else None, max(level, self.victim.level)
        return False

    def _is_drowned(self, predictions: Predictions, level: float) -> bool:
        if self.victim and self.victim.is_drowned_in(predictions, level):
            return level > _LEAST_KEPT_SHARE * self._intact_level
        self._intact_level = level
        return False
