"""A stand-in sensor that starts quickly: made-up messages, through the real writer and the real forwarder.

python -m benchmarks.hub_sensor mqtt://127.0.0.1:1883 FOLDER
"""

import itertools
import sys
import time
import uuid
from pathlib import Path
from typing import Any

from monitor.core.signals import stop_requests
from monitor.core.stream import timestamp
from monitor.schema.messages import Alert, Emission, Jamming, Message, Status, Waveform
from monitor.service.forwarder import Forwarder
from monitor.store import records
from monitor.store.writer import Writer
from monitor.transport.mqtt import parse_broker

CENTER_HZ = 433.92e6
LABELS = ("fsk", "ook", "ofdm", "fm", "unknown")


class Script:
    """The messages of one run, as full as a real sensor's, and dated by the clock unless `at` is given."""

    def __init__(self, sensor: str, epoch_s: float | None = None) -> None:
        self.run = records.Run(uuid.uuid4().hex[:12], sensor, "made up", epoch_s or time.time(), True)
        self._seq, self._ids = itertools.count(), itertools.count(1)

    def emission(self, at: float | None = None, **fields: Any) -> Emission:
        envelope, number = self._envelope(at), next(self._ids)
        label, offset_hz, start_s = (
            LABELS[number % 5],
            number % 40 * 25e3 - 500e3,
            round(envelope["stream_s"] - 0.05, 6),
        )
        usual = {
            "id": number,
            "state": "end",
            "start_s": start_s,
            "stop_s": envelope["stream_s"],
            "start_time": timestamp(self.run.epoch_s, start_s),
            "offset_hz": offset_hz,
            "center_hz": CENTER_HZ + offset_hz,
            "bandwidth_hz": 12e3,
            "power_dbfs": -30.0 - number % 17,
            "snr_db": 20.0,
            "waveform": Waveform(label, 0.9, 0.3, 0.1, "fsk"),
            "jamming": Jamming("unknown", 0.4, 0.99, 0.37, "pulse"),
            "group": f"unknown-{number // 5 % 8 + 1}" if label == "unknown" else None,
            "emitter": f"emitter-{number % 40 + 1}",
            "protocol": "dmr" if label == "fsk" else None,
            "parameters": {"symbol_rate_hz": 4800.0, "levels": 4.0} if label == "fsk" else {},
        }
        return Emission(**envelope | usual | fields)

    def alert(self, at: float | None = None, **fields: Any) -> Alert:
        usual = {"id": next(self._ids), "kind": "jamming", "state": "raised", "emission": None, "message": "Look."}
        band = {"center_hz": CENTER_HZ, "offset_hz": 0.0, "bandwidth_hz": 100e3, "power_dbfs": -20.0, "label": "pulse"}
        return Alert(**self._envelope(at) | usual | band | fields)

    def status(self, at: float | None = None, **fields: Any) -> Status:
        usual = {"state": "running", "sample_rate_hz": 2.4e6, "center_hz": CENTER_HZ, "device": "cpu"}
        counts = {"samples": 0, "dropped_samples": 0, "gaps": 0, "clipped_fraction": 0.0, "novelty_threshold": 0.99}
        return Status(**self._envelope(at) | usual | counts | {"open_alerts": ()} | fields)

    def period(self, start_s: float) -> records.Record:
        times = {"start_s": start_s, "stop_s": start_s + 1, "observed_s": 1.0}
        channels = {"busy": bytes(2 * records.CHANNELS), "level": bytes([80] * records.CHANNELS)}
        span = {"low_hz": CENTER_HZ - 1.2e6, "high_hz": CENTER_HZ + 1.2e6}
        return records.of_occupancy(self.run, records.Occupancy(**times, **channels, **span, tuned=True))

    def record(self, message: Emission | Alert) -> records.Record:
        if isinstance(message, Alert):
            return records.of_alert(self.run, message, None)
        return records.of_emission(self.run, message)

    def _envelope(self, at: float | None) -> dict[str, Any]:
        stream_s = round((at or time.time()) - self.run.epoch_s, 6)
        names = {"sensor": self.run.sensor, "run": self.run.id}
        return names | {"seq": next(self._seq), "stream_s": stream_s, "time": timestamp(self.run.epoch_s, stream_s)}


def main(url: str, folder: str) -> None:
    """It stores 100 records a second. After SIGTERM it stores no more, and answers hubs until it is killed."""
    script, writer = Script("roof"), Writer(Path(folder), 10**9, set)
    with stop_requests() as stopped, Forwarder(parse_broker(url), "roof", Path(folder)) as forwarder:
        for step in itertools.count():
            messages: list[Message] = [script.status()] if step % 10 == 0 else []
            if not stopped():
                kept = [*(script.emission() for _ in range(8)), script.alert(kind="rule")]
                writer.put([*map(script.record, kept), script.period(step)])
                writer.give_up_unless_stored(writer.accepted, 120)
                messages += kept
            for message in messages:
                forwarder.send(message)
            time.sleep(0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
