"""The measurements of one emitter, as lines for a table."""

import math

from monitor.core.calibration import format_power
from monitor.core.stream import FrontEnd
from monitor.core.units import format_hz
from monitor.emitters import Emitter
from monitor.emitters.wording import frequency_words, signal_words, timing_words


def frequency(emitter: Emitter) -> str:
    """In MHz, as a licence states it: to a hundredth of its width or so, and at best to 100 Hz."""
    if emitter.center_hz is None or emitter.center_hz < 1e6:
        return frequency_words(emitter)
    decimals = 7 - int(math.log10(max(emitter.hop_span_hz or emitter.bandwidth_hz, 1000)))
    return f"{emitter.center_hz / 1e6:.{max(decimals, 0)}f} MHz"


def measurements(emitter: Emitter, front_end: FrontEnd | None) -> list[tuple[str, str]]:
    """Those that are known, each with its title."""
    waveform, evidence = emitter.latest.waveform, emitter.latest.protocol_evidence
    label = emitter.label
    if waveform and waveform.label == waveform.nearest == label:
        label += f", with a confidence of {waveform.confidence:.0%}"
    powers = (format_power(emitter.power_dbfs, emitter.power_dbm), format_power(emitter.peak_dbfs, emitter.peak_dbm))
    lines = {
        "Frequency": frequency(emitter) + (" from an unknown tuning" if emitter.center_hz is None else ""),
        "Bandwidth": f"{format_hz(emitter.bandwidth_hz, 3)}, for 99% of the power",
        "Label": label,
        "Protocol": emitter.protocol and emitter.protocol + (f": {evidence}" if evidence else ""),
        "Signal": signal_words(emitter),
        "Power": "{} typical, {} at most".format(*powers),
        "Best SNR": f"{emitter.peak_snr_db:.0f} dB",
        "Timing": timing_words(emitter),
        "Duty": emitter.count > 1 and f"{float(f'{100 * emitter.duty:.2g}'):g}%",
        "Receiver": front_end and _receiver_words(front_end),
    }
    return [(title, words) for title, words in lines.items() if isinstance(words, str) and words]


def _receiver_words(front: FrontEnd) -> str:
    words = [] if front.gain is None else ["automatic gain" if front.gain == "auto" else f"gain {front.gain:g} dB"]
    words += [f"{stage} {gain_db:g} dB" for stage, gain_db in front.stage_gains_db]
    words += [f"port {front.antenna}"] if front.antenna else []
    words += [f"corrected by {front.ppm:g} ppm"] if front.ppm else []
    words += [] if front.dbm_offset_db is None else [f"dBm offset {front.dbm_offset_db:+g} dB"]
    return ", ".join(words)
