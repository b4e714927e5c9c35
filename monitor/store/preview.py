"""A spectrogram around an emission, from its clip or from any samples."""

from dataclasses import replace

from monitor.core.stream import Block
from monitor.display import detail
from monitor.schema.frames import Picture
from monitor.schema.messages import Emission
from monitor.sources import open_recording
from monitor.store.clips import Clip
from monitor.store.cutting import MOST_SAMPLES, offset_in

_FREQUENCIES, _TIMES = 200, 400
_LEAST_SHARE = 0.04


def picture_around(block: Block, emission: Emission | None) -> Picture | None:
    """Four times the emission's band, so that its neighbours show. Without an emission, the whole span."""
    center_hz, rate_hz = block.center_hz or 0.0, block.sample_rate_hz
    low_hz, high_hz = 0.0 if block.one_sided else -rate_hz / 2, rate_hz / 2
    if emission:
        half_hz = max(2 * emission.bandwidth_hz, _LEAST_SHARE * rate_hz / 2)
        offset_hz = offset_in(block, emission)
        low_hz, high_hz = max(offset_hz - half_hz, low_hz), min(offset_hz + half_hz, high_hz)
    if low_hz >= high_hz:
        return None
    return detail.fitted_picture(block, (center_hz + low_hz, center_hz + high_hz), _FREQUENCIES, _TIMES)


def picture_of_clip(clip: Clip, emission: Emission | None) -> Picture | None:
    """Its times are those of the run's stream, as the emission's are."""
    start_s = clip.metadata["global"]["bandwatch:start_s"]
    recording = open_recording(clip.path)
    block = detail.stretch(recording, 0.0, MOST_SAMPLES / recording.info.sample_rate_hz)
    return picture_around(replace(block, start_s=start_s), emission) if block else None
