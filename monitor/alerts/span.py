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


def _may_fill_span(emission: EmissionReport) -> bool:
    """A narrow capture of a link often does. A sweep that follows a sine is FM too, but no station swings so far."""
    assert emission.waveform is not None and emission.jamming is not None
    if emission.bandwidth_hz <= _WIDEST_AUDIO_FM_HZ and emission.waveform.nearest in ("fm", "lfm"):
        return emission.waveform.nearest == "fm" or emission.waveform.confidence < 0.9
    is_wide_sweep = emission.waveform.label == "fm" and emission.jamming.nearest.endswith("-sweep")
    return is_link(emission.waveform.label) and not is_wide_sweep


def _teeth(emission: EmissionReport, others: Sequence[EmissionReport]) -> int:
    """If it is the lowest of several bands of noise that came on together across most of the span, how many."""
    if emission.from_outset or emission.unbroken_s < _SUSTAINED_S:
        return 0
    teeth = [
        other
        for other in others
        if other.waveform
        and other.waveform.label == "noise"
        and abs(other.first_heard_s - emission.first_heard_s) < _TOGETHER_S
    ]
    if len(teeth) < _LEAST_TEETH or emission is not min(teeth, key=lambda tooth: tooth.low_hz):
        return 0
    reach_hz = max(tooth.high_hz for tooth in teeth) - emission.low_hz
    return len(teeth) if emission.span_share * reach_hz >= _MOST_OF_SPAN * emission.bandwidth_hz else 0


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
    if emission.waveform.label == "noise" and (teeth := _teeth(emission, others)):
        return f"is the lowest of {teeth} bands of noise that came on together across the span"
    return None


def harm_to_protected(emission: EmissionReport, bands_hz: Sequence[Band], center_hz: float | None) -> str | None:
    """GNSS signals lie under the noise, so nothing strong belongs there. Any other band has users of its own."""
    assert emission.waveform is not None
    is_clear = emission.snr_db >= _STRONG_SNR_DB or is_agile(emission)
    if center_hz is None or not is_clear or emission.noise_share < _STRONG_NOISE_SHARE:
        return None
    for band_hz in bands_hz:
        low_hz, high_hz = band_hz
        is_inside = center_hz + emission.high_hz > low_hz and center_hz + emission.low_hz < high_hz
        is_own = band_hz not in GNSS_BANDS_HZ and _may_fill_span(emission)
        if is_inside and not is_own:
            words = f"{format_hz(low_hz)} to {format_hz(high_hz)}"
            return f"stands {max(emission.snr_db, 0):.0f} dB above the noise in the protected band {words}"
    return None
