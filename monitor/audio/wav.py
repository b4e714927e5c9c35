"""Writes the sound of one emission of a recording."""

import wave
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from models.audio.channel import AUDIO_RATE_HZ, Channel
from monitor.audio.receiver import Choices, Receiver, blocks_between, pcm, tune
from monitor.core.errors import InputError
from monitor.display.detail import stretch
from monitor.schema.messages import Emission
from monitor.sources import Recording

LONGEST_S = 12 * 3600.0
"""A WAV file ends at 4 GiB."""


def write_sound(
    out: Path,
    recording: Recording,
    emission: Emission,
    choices: Choices,
    stopped: Callable[[], bool] = lambda: False,
) -> tuple[Channel, float]:
    """Returns the channel and the seconds written. A failure leaves no file, and a stop leaves a shorter one."""
    if (length_s := emission.stop_s - emission.start_s) > LONGEST_S:
        raise InputError(f"Emission {emission.id} lasts {length_s / 3600:.1f} h, and a WAV file holds 12 h. Split it.")
    span_s = (max(emission.start_s, 0.0), min(emission.stop_s, recording.duration_s))
    blocks = partial(blocks_between, partial(stretch, recording), *span_s)
    channel = tune(emission, blocks(), choices)
    receiver = Receiver(emission, channel)
    try:
        with ExitStack() as undo:
            with out.open("xb") as file:
                undo.callback(out.unlink, missing_ok=True)
                with wave.open(file, "wb") as writer:
                    writer.setparams((1, 2, AUDIO_RATE_HZ, 0, "NONE", ""))
                    for block in blocks():
                        writer.writeframesraw(pcm(receiver.feed(block)))
                        if stopped():
                            break
                    writer.writeframesraw(pcm(receiver.finish()))
            undo.pop_all()
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Check the disk, or choose another place.") from error
    return channel, writer.getnframes() / AUDIO_RATE_HZ
