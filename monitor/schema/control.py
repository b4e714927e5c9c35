"""The private channel between the desktop and its engine process: what can be asked, and what is answered.

Both of its sockets are Unix sockets in a folder that only their owner can enter, so no other user or host reaches them.
"""

from pathlib import Path
from typing import Literal

import msgspec

from models.audio.channel import Mode
from monitor.schema.frames import Picture
from monitor.schema.messages import Emission
from monitor.schema.options import RadioState, SourceOptions
from monitor.schema.scan import Scan

LAUNCH_FILE = "launch.json"
"""In the folder of the sockets, until the engine has read it."""
QUEUE_LIMIT = 256
"""In each direction. What does not fit is dropped, and its sender counts it."""
MOST_SAMPLES = 1 << 23
"""The longest stretch that `AskDetail` may cover."""

Band = tuple[float, float]
SoundState = Literal["playing", "over", "gone"]


def control_endpoint(folder: Path) -> str:
    return f"ipc://{folder}/control"


def messages_endpoint(folder: Path) -> str:
    return f"ipc://{folder}/messages"


class _Tagged(msgspec.Struct, frozen=True, tag=True):
    pass


class Play(_Tagged, frozen=True):
    speed: float = 1.0
    paused: bool = False
    loop: bool = False


class Open(_Tagged, frozen=True):
    """Ends the run and starts another. A seek is this, with `start_s`."""

    source: str
    options: SourceOptions
    play: Play = Play()
    start_s: float = 0.0


class Tune(_Tagged, frozen=True):
    """`scan_hz` starts or replaces a scan. During a scan, `center_hz` parks it at that centre."""

    changes: SourceOptions


class Park(_Tagged, frozen=True):
    """Stops a scan at a centre that shows this band whole, and clear of DC."""

    band_hz: Band


class Resume(_Tagged, frozen=True):
    """Lets a parked scan go on."""


class Record(_Tagged, frozen=True):
    """None stops the recording."""

    path: str | None


class Magnify(_Tagged, frozen=True):
    """Asks for a stream of `Magnified` pictures of a band, or with None for an end to them."""

    band_hz: Band | None
    width: int = 1


class AskDetail(_Tagged, frozen=True):
    run: str
    start_s: float
    stop_s: float
    band_hz: Band
    width: int
    height: int


class AskEvidence(_Tagged, frozen=True):
    emission: int


class HoldSamples(_Tagged, frozen=True):
    """Keeps the latest samples while the user chooses a name for an `Export` or a `SaveRecent`."""


class Export(_Tagged, frozen=True):
    """Saves a whole emission or, once its samples are gone, the `evidence`."""

    path: str
    emission: Emission
    evidence: "Evidence | None"


class SaveRecent(_Tagged, frozen=True):
    """Saves the last ten seconds."""

    path: str


class FindRadios(_Tagged, frozen=True):
    """Without a `driver`, asks all that do not search the network."""

    driver: str | None = None


class Listen(_Tagged, frozen=True):
    """Asks for a stream of `Sound`. The same `turn` again brings newer facts about the emission, and plays on.

    Without `from_start`, it joins the emission at the present. None for `mode` leaves the choice to the engine.
    """

    turn: int
    emission: Emission
    from_start: bool
    mode: Mode | None = None
    deemphasis_s: float | None = None


class StopListening(_Tagged, frozen=True):
    pass


class Opened(_Tagged, frozen=True):
    """`duration_s` is None for anything but a recording."""

    run: str
    request: Open
    name: str
    live: bool
    duration_s: float | None


class Failed(_Tagged, frozen=True):
    """`request` is the source that would not open, if that is what failed. `needs` is the fact that it lacks."""

    message: str
    request: Open | None = None
    needs: Literal["rate", "format"] | None = None


class Saved(_Tagged, frozen=True):
    message: str


class Pulse(_Tagged, frozen=True):
    """Sent several times a second, which also shows that the engine is alive."""

    tuning: RadioState | None = None
    recorded_bytes: int | None = None
    unrecorded_samples: int = 0
    dropped_events: int = 0
    scan: Scan | None = None


class Magnified(_Tagged, frozen=True):
    run: str
    picture: Picture


class Detail(_Tagged, frozen=True):
    """`picture` is None where the samples are gone."""

    request: AskDetail
    picture: Picture | None


class Overview(_Tagged, frozen=True):
    """Waterfall codes [time, frequency] of a whole recording."""

    source: str
    bins: int
    codes: bytes


class Evidence(_Tagged, frozen=True):
    """The cut-out that the recognisers judged, as little-endian complex64, and their verdicts. Empty if it is gone."""

    run: str
    emission: int
    samples: bytes = b""
    sample_rate_hz: float = 1.0
    offset_hz: float = 0.0
    start_s: float = 0.0
    waveform_probabilities: dict[str, float] = {}
    jamming_probabilities: dict[str, float] = {}


class Sound(_Tagged, frozen=True):
    """`pcm` is mono, signed 16-bit and little-endian, at `AUDIO_RATE_HZ`. `gone`: its samples are no longer held."""

    turn: int
    state: SoundState
    mode: Mode
    pcm: bytes


class Radios(_Tagged, frozen=True):
    """Each radio's description and SOURCE. `note` says why some may be missing."""

    found: list[tuple[str, str]]
    note: str = ""


Request = (
    Open
    | Play
    | Tune
    | Park
    | Resume
    | Record
    | Magnify
    | AskDetail
    | AskEvidence
    | HoldSamples
    | Export
    | SaveRecent
    | FindRadios
    | Listen
    | StopListening
)
Event = Opened | Failed | Saved | Pulse | Magnified | Detail | Overview | Evidence | Radios | Sound

encode = msgspec.msgpack.encode
decode_request = msgspec.msgpack.Decoder(Request).decode
decode_event = msgspec.msgpack.Decoder(Event).decode
