"""Every kind of signal that can be generated, with the labels that it should get."""

from dataclasses import dataclass

from models.core.labels import UNKNOWN
from models.simulation import (
    agile,
    analog,
    held_out,
    invented,
    keyed,
    multicarrier,
    single_carrier,
    strange,
    textbook,
    unseen,
)
from models.simulation.basics import Generator


@dataclass(frozen=True)
class Kind:
    """
    Attributes:
        jamming: None where some of the kind have a jammer's shape and some do not, as with FM or PSK links.
        weight: Its share of its class's training examples.
        has_carrier: Most of the power is in one line, so the 99% band says little about the channel's width.
        fills_span: How often training sees it in a capture that is hardly wider than it, or narrower.
    """

    name: str
    generate: Generator
    waveform: str
    jamming: str | None
    weight: float = 1.0
    has_carrier: bool = False
    fills_span: float = 0.25


KNOWN = (
    Kind("bpsk", single_carrier.bpsk, "sc", "bpsk"),
    Kind("qpsk", single_carrier.qpsk, "sc", "qpsk"),
    Kind("psk", single_carrier.psk, "sc", None, 3),
    Kind("qam", single_carrier.qam, "sc", None, 2),
    Kind("sc-fdma", multicarrier.sc_fdma, "sc-fdma", UNKNOWN),
    Kind("ofdm", multicarrier.ofdm, "ofdm", UNKNOWN, 3),
    Kind("wifi", multicarrier.wifi, "ofdm", UNKNOWN, 2, fills_span=0.5),
    Kind("downlink", multicarrier.downlink, "ofdm", UNKNOWN, 3, fills_span=0.5),
    Kind("sync-block", multicarrier.sync_block, "ofdm", UNKNOWN, 0.6),
    Kind("linear-sweep", agile.linear_sweep, "lfm", "linear-sweep", 3),
    Kind("fast-sweep", agile.fast_sweep, "lfm", "linear-sweep", 2.2, fills_span=0.85),
    Kind("chirp-pulses", agile.chirp_pulses, "lfm", "linear-sweep"),
    Kind("lora", agile.lora, "lfm", None, 2),
    Kind("am", analog.am, "am", None, 4, has_carrier=True),
    Kind("sideband", analog.sideband, "am", UNKNOWN),
    Kind("narrow-fm", analog.narrow_fm, "fm", None, 3, has_carrier=True),
    Kind("wide-fm", analog.wide_fm, "fm", None, 2),
    Kind("video-fm", analog.video_fm, "fm", None),
    Kind("noise-fm", analog.noise_fm, "fm", "noise-fm"),
    Kind("phase-coded", single_carrier.phase_coded, "phase-coded", None),
    Kind("fsk", keyed.fsk, "fsk", UNKNOWN),
    Kind("ook", keyed.ook, "ook", None, 6),
    Kind("transponders", keyed.transponders, "ook", UNKNOWN, 1.2, fills_span=0.6),
    Kind("time-signal", keyed.time_signal, "ook", None, 0.8, has_carrier=True),
    Kind("pulse-train", keyed.pulse_train, "ook", "pulse"),
    Kind("single-tone", analog.carrier, "carrier", "single-tone", has_carrier=True),
    Kind("noise", analog.noise, "noise", UNKNOWN, 6, fills_span=0.6),
    Kind("floor", analog.floor, "noise", UNKNOWN, 4, fills_span=0.4),
    Kind("pulse", agile.noise_pulses, "noise", "pulse", 1.5),
    Kind("multitone", agile.multitone, UNKNOWN, "multitone"),
    Kind("hopping", agile.hopping, UNKNOWN, "hopping"),
    Kind("quadratic-sweep", agile.quadratic_sweep, UNKNOWN, "quadratic-sweep"),
    Kind("strange", strange.strange, UNKNOWN, UNKNOWN, 16),
)

INVENTED = Kind("invented", invented.invented, UNKNOWN, UNKNOWN, fills_span=0.35)


def _unknown(*generators: Generator) -> tuple[Kind, ...]:
    return tuple(Kind(generate.__name__.replace("_", "-"), generate, UNKNOWN, UNKNOWN) for generate in generators)


UNSEEN = _unknown(
    unseen.lorenz,
    unseen.sparks,
    unseen.wavelets,
    unseen.pulse_shapes,
    unseen.rotor,
    unseen.chirp_multiplex,
    unseen.magnetron,
)

HELD_OUT = _unknown(
    held_out.switching_supply,
    held_out.screen_leakage,
    held_out.noise_reference,
    held_out.superregenerator,
    held_out.harmonic_calls,
    held_out.pulled_oscillator,
    held_out.sliced_repeater,
    held_out.nested_sweep,
)

TEXTBOOK = (
    Kind("steady-qpsk", textbook.steady_qpsk, "sc", "qpsk"),
    Kind("steady-ofdm", textbook.steady_ofdm, "ofdm", UNKNOWN),
    Kind("steady-gmsk", textbook.steady_gmsk, "fsk", UNKNOWN),
)

KINDS = {kind.name: kind for kind in (*KNOWN, INVENTED, *UNSEEN, *HELD_OUT, *TEXTBOOK)}
