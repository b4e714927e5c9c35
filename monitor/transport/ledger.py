"""How a hub learns what a sensor has stored, and asks for what it lacks. docs/fleet.md describes the exchange."""

import msgspec

from monitor.schema.messages import SCHEMA

TOPIC = "ledger"
REQUEST_TOPIC = "request"


class Mark(msgspec.Struct, frozen=True):
    """A place in a sensor's history: a record's row, and its run. The run shows when a power cut has freed the row."""

    run: str = ""
    row: int = 0


class Entry(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One run, and its part of the stretch.

    Attributes:
        seqs: Of its stored messages, which travel under their own topics.
        messages: In an answer, in place of `seqs`: those messages themselves.
        periods: Its periods of occupancy, each in MessagePack as the history holds it.
    """

    run: str
    source: str
    epoch_s: float
    dated: bool
    seqs: list[int] = []
    messages: list[msgspec.Raw] = []
    periods: list[bytes] = []


class Ledger(msgspec.Struct, frozen=True, kw_only=True, tag_field="type", tag=TOPIC):
    """All that a history holds of one sensor from just `after` one mark `through` another.

    Attributes:
        origin: Tells this history from that of another sensor of the same name. Empty on ZeroMQ, where no hub can ask.
        has_more: In an answer: ask again from `through`.
    """

    schema: int = SCHEMA
    sensor: str
    origin: str = ""
    after: Mark = Mark()
    through: Mark = Mark()
    entries: list[Entry] = []
    is_answer: bool = False
    has_more: bool = False


class Resend(msgspec.Struct, frozen=True, tag_field="type", tag="resend"):
    origin: str
    after: Mark


class Watch(msgspec.Struct, frozen=True, tag_field="type", tag="watch"):
    """Asks for traces of the spectrum during the next `traces.WATCH_S`."""


Request = Resend | Watch
