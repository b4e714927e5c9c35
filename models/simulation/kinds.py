"""Every kind of signal that can be generated, with the labels that it should get."""

from dataclasses import dataclass

from models.core.labels import UNKNOWN
from models.simulation import (
    agile,
    analog,
    held_out,
    interferers,
    invented,
    keyed,
    multicarrier,
    shortwave,
    single_carrier,
    strange,
    textbook,
    unseen,
    uplink,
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
        skywave: How often training hears it through the ionosphere.
        is_packet: It can be as short as 50 symbols.
    """

    name: str
    generate: Generator
    waveform: str
    jamming: str | None
    weight: float = 1.0
    has_carrier: bool = False
    fills_span: float = 0.25
    skywave: float = 0.05
    is_packet: bool = False


KNOWN = (
    Kind("bpsk", single_carrier.bpsk, "sc", "bpsk"),
    Kind("qpsk", single_carrier.qpsk, "sc", "qpsk"),
    Kind("psk", single_carrier.psk, "sc", None, 3, is_packet=True),
    Kind("qam", single_carrier.qam, "sc", None, 2),
    Kind("keyboard-psk", shortwave.keyboard_psk, "sc", None, 0.7, skywave=0.7),
    Kind("residual-carrier", single_carrier.residual_carrier, "sc", None, 0.9),
    Kind("sc-fdma", multicarrier.sc_fdma, "sc-fdma", UNKNOWN, 3),
    Kind("narrow-uplink", uplink.narrow_uplink, "sc-fdma", UNKNOWN, is_packet=True),
    Kind("random-access", uplink.random_access, "sc-fdma", None, 0.5),
    Kind("ofdm", multicarrier.ofdm, "ofdm", UNKNOWN, 3, skywave=0.2),
    Kind("wifi", multicarrier.wifi, "ofdm", UNKNOWN, 2, fills_span=0.5),
    Kind("downlink", multicarrier.downlink, "ofdm", UNKNOWN, 3, fills_span=0.5),
    Kind("idle-blocks", multicarrier.idle_blocks, "ofdm", UNKNOWN, 0.9),
    Kind("sync-block", multicarrier.sync_block, "ofdm", UNKNOWN, 0.6),
    Kind("linear-sweep", agile.linear_sweep, "lfm", "linear-sweep", 3),
    Kind("fast-sweep", agile.fast_sweep, "lfm", "linear-sweep", 2.2, fills_span=0.85),
    Kind("chirp-pulses", agile.chirp_pulses, "lfm", "linear-sweep"),
    Kind("lora", agile.lora, "lfm", None, 2),
    Kind("am", analog.am, "am", None, 4, has_carrier=True, skywave=0.2),
    Kind("sideband", analog.sideband, "am", UNKNOWN, 3, skywave=0.65),
    Kind("narrow-fm", analog.narrow_fm, "fm", None, 3, has_carrier=True),
    Kind("wide-fm", analog.wide_fm, "fm", None, 2),
    Kind("video-fm", analog.video_fm, "fm", None),
    Kind("noise-fm", analog.noise_fm, "fm", "noise-fm"),
    Kind("phase-coded", single_carrier.phase_coded, "phase-coded", None),
    Kind("fsk", keyed.fsk, "fsk", UNKNOWN, 6, skywave=0.12, is_packet=True),
    Kind("wide-fsk", keyed.wide_fsk, "fsk", UNKNOWN),
    Kind("mfsk", shortwave.mfsk, "fsk", None, 1.6, skywave=0.7),
    Kind("ook", keyed.ook, "ook", None, 5, is_packet=True),
    Kind("remote", keyed.remote, "ook", None, 3.5),
    Kind("morse", shortwave.morse, "ook", None, 1.6, has_carrier=True, skywave=0.7),
    Kind("transponders", keyed.transponders, "ook", UNKNOWN, 1.2, fills_span=0.6),
    Kind("time-signal", keyed.time_signal, "ook", None, 0.8, has_carrier=True, skywave=0.2),
    Kind("pulse-train", keyed.pulse_train, "ook", "pulse"),
    Kind("single-tone", analog.carrier, "carrier", "single-tone", has_carrier=True),
    Kind("noise", analog.noise, "noise", UNKNOWN, 6, fills_span=0.6),
    Kind("floor", analog.floor, "noise", UNKNOWN, 4, fills_span=0.4),
    Kind("pulse", agile.noise_pulses, "noise", "pulse", 1.2),
    Kind("multitone", agile.multitone, UNKNOWN, "multitone"),
    Kind("hopping", agile.hopping, UNKNOWN, "hopping"),
    Kind("quadratic-sweep", agile.quadratic_sweep, UNKNOWN, "quadratic-sweep"),
    Kind("strange", strange.strange, UNKNOWN, UNKNOWN, 16),
)

INVENTED = Kind("invented", invented.invented, UNKNOWN, UNKNOWN, fills_span=0.35)


def _unknown(*generators: Generator) -> tuple[Kind, ...]:
    return tuple(Kind(generate.__name__.replace("_", "-"), generate, UNKNOWN, UNKNOWN) for generate in generators)


INTERFERERS = _unknown(*interferers.GENERATORS)
STUDIED = _unknown(*unseen.GENERATORS)
HELD_OUT = _unknown(*held_out.GENERATORS)

TEXTBOOK = (
    Kind("steady-qpsk", textbook.steady_qpsk, "sc", "qpsk"),
    Kind("steady-ofdm", textbook.steady_ofdm, "ofdm", UNKNOWN),
    Kind("steady-gmsk", textbook.steady_gmsk, "fsk", UNKNOWN),
)

KINDS = {kind.name: kind for kind in (*KNOWN, INVENTED, *INTERFERERS, *STUDIED, *HELD_OUT, *TEXTBOOK)}
