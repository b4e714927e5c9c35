"""The default sound device, through Qt."""

from typing import TYPE_CHECKING

from PyQt5.QtCore import QIODevice

from models.audio.channel import AUDIO_RATE_HZ

if TYPE_CHECKING:
    from PyQt5.QtMultimedia import QAudioOutput

_SAMPLE_BYTES = 2
_CUSHION_BYTES, _DEVICE_BYTES, _MOST_BYTES = (round(s * AUDIO_RATE_HZ) * _SAMPLE_BYTES for s in (0.15, 0.3, 0.7))
_ELSE = "`bandwatch audio` writes an emission's sound to a file."


class NoSound(Exception):
    """The text gives the cause and the remedy."""


class Speaker:
    """It never waits. Sound that is 0.7 s late is dropped, and `dropped_bytes` counts it."""

    def __init__(self) -> None:
        self._output, self._device = _open()
        self._waiting = bytearray()
        self.dropped_bytes = 0

    @property
    def waiting_s(self) -> float:
        """What the device has not taken yet."""
        return len(self._waiting) / _SAMPLE_BYTES / AUDIO_RATE_HZ

    def play(self, pcm: bytes, gain: float) -> None:
        """Call it for each screen frame, also with no new sound.

        Raises:
            NoSound: The device has failed.
        """
        from PyQt5.QtMultimedia import QAudio

        output, waiting = self._output, self._waiting
        if output.state() == QAudio.State.StoppedState:
            raise NoSound("The sound device has stopped. Plug it in again, and press Listen.")
        if gain != output.volume():
            output.setVolume(gain)
        # Sound comes in uneven pieces. A device that has run dry would otherwise do so again after each.
        if pcm and not waiting and output.state() == QAudio.State.IdleState:
            waiting += bytes(_CUSHION_BYTES)
        waiting += pcm
        if (excess := len(waiting) - _MOST_BYTES) > 0:
            self.dropped_bytes += excess
            del waiting[:excess]
        if count := min(len(waiting), output.bytesFree()) // _SAMPLE_BYTES * _SAMPLE_BYTES:
            del waiting[: max(self._device.write(bytes(waiting[:count])), 0)]

    def discard(self) -> None:
        self._waiting.clear()

    def close(self) -> None:
        self._output.reset()
        self._output.stop()


def _open() -> tuple["QAudioOutput", QIODevice]:
    try:
        from PyQt5.QtMultimedia import QAudio, QAudioDeviceInfo, QAudioFormat, QAudioOutput
    except ImportError:
        raise NoSound(
            f"No sound device: Qt's sound needs `sudo apt install libpulse-mainloop-glib0`. {_ELSE}"
        ) from None
    wanted = QAudioFormat()
    wanted.setCodec("audio/pcm")
    wanted.setSampleRate(AUDIO_RATE_HZ)
    wanted.setChannelCount(1)
    wanted.setSampleSize(8 * _SAMPLE_BYTES)
    wanted.setSampleType(QAudioFormat.SampleType.SignedInt)
    wanted.setByteOrder(QAudioFormat.Endian.LittleEndian)
    # With no PulseAudio server, Qt's default is still that server's, with no name. ALSA's own default then serves.
    of_alsa = [
        each for each in QAudioDeviceInfo.availableDevices(QAudio.Mode.AudioOutput) if each.deviceName() == "default"
    ]
    for info in filter(QAudioDeviceInfo.deviceName, (QAudioDeviceInfo.defaultOutputDevice(), *of_alsa)):
        output = QAudioOutput(info, wanted)
        output.setBufferSize(_DEVICE_BYTES)
        if device := output.start():
            return output, device
    raise NoSound(f"No sound device was found. Plug one in, and press Listen. {_ELSE}")
