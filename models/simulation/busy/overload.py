"""A transmitter next door that drives the converter past full scale, over weaker traffic."""

from dataclasses import replace

from models.core.arrays import Rng
from models.simulation.basics import pick
from models.simulation.busy import modes
from models.simulation.busy.band import USABLE, Band, Scene
from models.simulation.impairments import clip

_DURATION_S = 0.8
_SPACING_HZ = 50e3
_TYPICAL_HZ = 14e3


def clipping(rng: Rng) -> Scene:
    """I and Q clip at 1 while a pager is keyed, at +1 to +7 dBFS. What the clipping makes is not in the truth.

    A second strong signal, on throughout, mixes with it. Four to eight weaker ones are 15 to 30 dB above the noise.
    """
    rate_hz = pick(rng, (1e6, 2e6, 2.4e6))
    band = Band(rng, rate_hz, _DURATION_S, pick(rng, (153e6, 466e6)))
    room = int(USABLE * rate_hz / _SPACING_HZ)
    places = rng.choice(room, rng.integers(6, 11), replace=False)
    pager_hz, *others_hz = (places + 0.5 - room / 2) * _SPACING_HZ + rng.uniform(-10e3, 10e3, len(places))
    mode, generate = modes.PAGER
    page = modes.ramped(generate(rng, mode.count(_DURATION_S * rng.uniform(0.3, 0.5))))
    keyed_s = _DURATION_S * rng.uniform(0.15, 0.4)
    band.add(mode, [(keyed_s, page)], pager_hz, band.snr_db(rng.uniform(1.5, 6.5), _TYPICAL_HZ))
    for number, offset_hz in enumerate(others_hz):
        mode, generate = pick(rng, (modes.VOICE_FM, modes.DMR, modes.TETRA))
        snr_db = rng.uniform(15, 30) if number else band.snr_db(rng.uniform(-22, -12), _TYPICAL_HZ)
        band.add(mode, [(band.first_s, generate(rng, mode.count(band.whole_s)))], offset_hz, snr_db)
    scene = band.scene()
    return replace(scene, samples=clip(scene.samples, 1.0))
