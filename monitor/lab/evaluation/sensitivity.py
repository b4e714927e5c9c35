"""What is reported when nothing is there, how weak a burst can be, and how well bursts are measured."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import signal

from models.core.arrays import Rng
from models.simulation.basics import amplitude, white
from models.simulation.kinds import KINDS
from models.simulation.scene import Receiver, Transmission
from monitor.core.stream import Block, StreamInfo
from monitor.lab.evaluation.naming import share
from monitor.lab.evaluation.trials import Outcome, play
from monitor.offline import analyze_stream, ended
from monitor.schema.messages import Alert
from monitor.schema.settings import Settings

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

BURSTS_PER_SCENE = 10
# Kinds that never pause and whose band lies above the noise at 10 dB, so that each has one true box.
UNBROKEN_KINDS = ("steady-qpsk", "steady-ofdm", "steady-gmsk", "lora", "wide-fm", "noise-fm", "fast-sweep")

_RATE_HZ = 1e6


def _receiver_noise(rng: Rng, seconds: int) -> Iterator[Block]:
    """Rolled off and tilted by a filter, with a DC offset 5 dB above the noise of the whole span."""
    taps = (signal.firwin(15, 0.85) * np.exp(0.12j * np.arange(15))).astype(np.complex64)
    tail = white(rng, len(taps) - 1)
    for second in range(seconds):
        fresh = np.concatenate((tail, white(rng, int(_RATE_HZ))))
        tail = fresh[1 - len(taps) :]
        shaped = signal.oaconvolve(fresh, taps, "valid") * np.float32(amplitude(-45))
        yield Block(shaped + np.complex64(amplitude(-40)), _RATE_HZ, float(second))


def silence(rng: Rng, seconds: int, recognisers: "Recognisers", settings: Settings) -> dict[str, int]:
    emissions = alerts = 0
    for message in analyze_stream(
        _receiver_noise(rng, seconds), StreamInfo("noise", "cf32", _RATE_HZ), recognisers, settings
    ):
        emissions += len(ended([message]))
        alerts += isinstance(message, Alert)
    return {"seconds": seconds, "emissions": emissions, "alerts": alerts}


def weak_bursts(rng: Rng, snr_db: float, recognisers: "Recognisers", settings: Settings) -> list[Outcome]:
    """Bursts of 50 ms by 50 kHz, one after another, each in a channel of its own."""
    sent = [
        Transmission(
            "steady-qpsk", (channel + 0.5 - BURSTS_PER_SCENE / 2) * 80e3, 50e3, 0.1 + 0.07 * turn, 0.05, snr_db
        )
        for turn, channel in enumerate(rng.permutation(BURSTS_PER_SCENE))
    ]
    return play(rng, Receiver(_RATE_HZ, dc_dbfs=-40, edge=0.47), 0.9, sent, recognisers, settings)


def is_found(outcome: Outcome) -> bool:
    truth = outcome.truth
    return any(
        e.start_s < truth.stop_s
        and e.stop_s > truth.start_s
        and abs(e.offset_hz - truth.offset_hz) < truth.bandwidth_hz / 2
        for e in outcome.emissions
    )


def measurement(outcomes: list[Outcome]) -> dict[str, Any]:
    """The share of bursts within each tolerance. A carrier's 99% band is narrower than any transform shows."""
    pairs = [(o.main, o.truth) for o in outcomes if o.main and not KINDS[o.truth.kind].has_carrier]
    return {
        "bursts": len(outcomes),
        "one_emission": share(len(outcome.emissions) == 1 for outcome in outcomes),
        "centre_within_5_percent": share(abs(e.offset_hz - t.offset_hz) <= 0.05 * t.bandwidth_hz for e, t in pairs),
        "bandwidth_within_15_percent": share(abs(e.bandwidth_hz / t.bandwidth_hz - 1) <= 0.15 for e, t in pairs),
        "power_within_1_db": share(abs(e.power_dbfs - t.power_dbfs) <= 1 for e, t in pairs),
        "edges_within_5_ms": share(
            max(abs(e.start_s - t.start_s), abs(e.stop_s - t.stop_s)) <= 0.005 for e, t in pairs
        ),
    }
