"""What is known of the selected emission's transmitter, in words."""

from gui.state import text
from gui.state.listing import frequency_of, moment
from gui.state.watch import Watch
from monitor.client.entry import Entry
from monitor.core.calibration import format_power
from monitor.core.text import printable
from monitor.emitters import Emitter, parameter_words, sentence


def headline(entry: Entry, emitter: Emitter | None) -> str:
    """One line, of the emitter or else of the emission."""
    message = entry.message
    if emitter:
        return sentence(emitter)
    parts = (
        frequency_of(entry),
        entry.label,
        parameter_words(message.parameters, message.bandwidth_hz),
        message.protocol_evidence,
        text.length(message.stop_s - message.start_s),
    )
    return printable(", ".join(filter(None, parts)))


def facts(watch: Watch, entry: Entry, emitter: Emitter | None) -> dict[str, str]:
    """By heading. What is not known is left out."""
    message, of = entry.message, emitter or entry.message
    witnesses = (message, emitter.latest) if emitter else (message,)
    evidence = next((each.protocol_evidence for each in witnesses if each.protocol == of.protocol), None)
    found = {
        "Protocol": of.protocol and ": ".join(filter(None, (of.protocol, evidence))),
        "Station": of.station,
        "Measured": parameter_words(of.parameters, of.bandwidth_hz),
        "Power": format_power(of.power_dbfs, of.power_dbm),
    }
    if emitter:
        period = f", every {text.length(emitter.period_s)}" if emitter.period_s else ""
        times = "once" if emitter.count == 1 else f"{emitter.count:,} times"
        last = "on air now" if emitter.is_on else f"last at {moment(emitter.last_s, watch)}"
        found |= {
            "Power": f"{found['Power']}, at most {format_power(emitter.peak_dbfs, emitter.peak_dbm)}",
            "Heard": f"{times}{period}, on air {text.share(emitter.duty)} of the time",
            "Seen": f"first at {moment(emitter.first_s, watch)}, {last}",
        }
    return {heading: printable(words) for heading, words in found.items() if words}
