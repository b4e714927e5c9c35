"""Harm that needs no known victim: covering the span, and being strong in a protected band."""

from collections.abc import Sequence

from models.core.labels import UNKNOWN, is_link
from monitor.alerts.conduct import is_agile
from monitor.classify.report import EmissionReport
from monitor.core.units import format_hz
from monitor.schema.settings import GNSS_BANDS_HZ, Band

_MOST_OF_SPAN, _SUSTAINED_S = 0.7, 0.02
_CLASSLESS = ("multitone", "hopping", "quadratic-sweep")
_WIDEST_AUDIO_FM_HZ = 400e3
_STRONG_SNR_DB, _STRONG_NOISE_SHARE = 10.0, 0.25
_LEAST_TEETH, _TOGETHER_S = 4, 0.003
_TEETH_OF = {"noise": "bands of noise", "lfm": "lines of a sweep"}


def _may_fill_span(emission: EmissionReport) -> bool:
    """A narrow capture of a link often does. A sweep that follows a sine is FM too, but no station swings so far."""
    assert emission.waveform is not None and emission.jamming is not None
    if emission.bandwidth_hz <= _WIDEST_AUDIO_FM_HZ and emission.waveform.nearest in ("fm", "lfm"):
        return emission.waveform.nearest == "fm" or emission.waveform.confidence < 0.9
    is_wide_sweep = emission.waveform.label == "fm" and emission.jamming.nearest.endswith("-sweep")
    return is_link(emission.waveform.label) and not is_wide_sweep


def _teeth(emission: EmissionReport, others: Sequence[EmissionReport]) -> list[EmissionReport]:
    """If it is the lowest of several like bands that came on together, as the lines of a fast sweep do, all of them."""
    assert emission.waveform is not None
    if emission.waveform.label not in _TEETH_OF or emission.from_outset or emission.unbroken_s < _SUSTAINED_S:
        return []
    teeth = [
        other
        for other in others
        if other.waveform
        and other.waveform.label == emission.waveform.label
        and abs(other.first_heard_s - emission.first_heard_s) < _TOGETHER_S
    ]
    return teeth if len(teeth) >= _LEAST_TEETH and emission is min(teeth, key=lambda tooth: tooth.low_hz) else []


def _comb_words(teeth: list[EmissionReport]) -> str:
    assert teeth[0].waveform is not None
    return f"is the lowest of {len(teeth)} {_TEETH_OF[teeth[0].waveform.label]} that came on together"


def is_barrage(emission: EmissionReport) -> bool:
    """Plain noise over the span. It may be a step of the receiver's gain, so alone it is only a rise of the floor."""
    assert emission.waveform is not None and emission.jamming is not None
    # A receiver that crackles has weak pulses of noise from the start.
    is_plain = emission.jamming.label == UNKNOWN or (emission.from_outset and emission.snr_db < _STRONG_SNR_DB)
    return emission.waveform.label == "noise" and is_plain and emission.span_share >= _MOST_OF_SPAN


def covers_span(emission: EmissionReport) -> bool:
    is_sustained = emission.span_share >= _MOST_OF_SPAN and emission.unbroken_s >= _SUSTAINED_S
    return is_sustained and not (_may_fill_span(emission) or is_barrage(emission))


def harm_to_span(emission: EmissionReport, others: Sequence[EmissionReport]) -> str | None:
    assert emission.waveform is not None and emission.jamming is not None
    if covers_span(emission):
        # Of the shapes, only these have no waveform class. For any other, the two recognisers disagree.
        is_doubted = emission.waveform.label == UNKNOWN and emission.jamming.label not in _CLASSLESS
        has_shape = (emission.jamming.label != UNKNOWN and not is_doubted) or emission.waveform.label == "lfm"
        return "covers most of the span" if has_shape else None
    if teeth := _teeth(emission, others):
        reach_hz = max(tooth.high_hz for tooth in teeth) - emission.low_hz
        if emission.span_share * reach_hz >= _MOST_OF_SPAN * emission.bandwidth_hz:
            return f"{_comb_words(teeth)} across the span"
    return None


def harm_to_protected(
    emission: EmissionReport, others: Sequence[EmissionReport], bands_hz: Sequence[Band], center_hz: float | None
) -> str | None:
    """GNSS signals lie under the noise, so nothing strong belongs there. Any other band has users of its own."""
    assert emission.waveform is not None
    teeth = _teeth(emission, others) if emission.waveform.label == "lfm" else []
    is_clear = emission.snr_db >= _STRONG_SNR_DB or is_agile(emission) or teeth
    noise_share = sum(each.noise_share for each in teeth or [emission])
    if center_hz is None or not is_clear or noise_share < _STRONG_NOISE_SHARE:
        return None
    for band_hz in bands_hz:
        low_hz, high_hz = band_hz
        is_inside = center_hz + emission.high_hz > low_hz and center_hz + emission.low_hz < high_hz
        is_own = band_hz not in GNSS_BANDS_HZ and _may_fill_span(emission)
        if is_inside and not is_own:
            words = f"{format_hz(low_hz)} to {format_hz(high_hz)}"
            what = _comb_words(teeth) if teeth else f"stands {max(emission.snr_db, 0):.0f} dB above the noise"
            return f"{what} in the protected band {words}"
    return None
