"""Synthetic messages and frames for the window's benchmarks, as an engine would publish them."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from monitor.schema.frames import Frame, Picture, pack_rows, pack_trace
from monitor.schema.messages import Alert, AlertKind, Emission, Jamming, Message, OpenAlert, Status, Waveform

BINS, ROWS, ROW_S = 2048, 8, 0.004
FRAME_S = ROWS * ROW_S
RATE_HZ, CENTER_HZ = 10e6, 868e6
LABELS = ("fsk", "ofdm", "ook", "fm", "lfm", "sc", "am", "carrier", "phase-coded", "unknown")

_FRAMES_PER_REPEAT = 32
_NOISE = 1e-11


class Band:
    """Steady signals in noise. Each is repeated about once a second, and so is the status."""

    def __init__(self, steady: list[tuple[float, float, str]]) -> None:
        """`steady` holds each signal's offset in Hz, width in Hz and label."""
        self.index = self.seq = 0
        self.steady = steady
        self._rng = np.random.default_rng(0)
        self._alerts: list[OpenAlert] = []
        shape = np.full(BINS, _NOISE)
        for offset_hz, width_hz, _ in steady:
            shape[_bins(offset_hz, width_hz)] = _NOISE * 10 ** self._rng.uniform(1, 4)
        self._looks = [shape * self._rng.exponential(size=(8, ROWS, BINS)) for _ in range(16)]

    @property
    def now_s(self) -> float:
        return self.index * FRAME_S

    def frame(self) -> Frame:
        power = self._power()
        picture = Picture(
            start_s=self.now_s,
            row_s=ROW_S,
            center_hz=CENTER_HZ,
            low_offset_hz=-RATE_HZ / 2,
            bin_hz=RATE_HZ / BINS,
            bins=BINS,
            rows=pack_rows(power.max(axis=0)),
            mean=pack_trace(power.mean(axis=(0, 1))),
            peak=pack_trace(power.max(axis=(0, 1))),
        )
        self.index += 1
        floor = pack_trace(np.full(BINS, _NOISE))
        return Frame(
            sensor="bench", run="1", index=self.index, source="band", load=0.5, gap=False, floor=floor, picture=picture
        )

    def messages(self) -> list[Message]:
        """Those that go before the next frame."""
        turn = self.index % _FRAMES_PER_REPEAT
        numbers = range(turn, len(self.steady), _FRAMES_PER_REPEAT)
        out: list[Message] = [self._emission(number, *self.steady[number]) for number in numbers]
        if turn == 0:
            counts = {"samples": round(self.now_s * RATE_HZ), "dropped_samples": 0, "gaps": 0, "clipped_fraction": 0.0}
            tuning = {"sample_rate_hz": RATE_HZ, "center_hz": CENTER_HZ, "device": "cpu", "novelty_threshold": 0.99}
            out.append(Status(**self._envelope(), **counts, **tuning, state="running", open_alerts=tuple(self._alerts)))
        return out

    def _power(self) -> NDArray[np.float64]:
        return self._looks[self.index % len(self._looks)]

    def _emission(self, number: int, offset_hz: float, width_hz: float, label: str) -> Emission:
        return Emission(
            **self._envelope(),
            id=number,
            state="update",
            start_s=0.0,
            stop_s=self.now_s,
            offset_hz=offset_hz,
            center_hz=CENTER_HZ + offset_hz,
            bandwidth_hz=width_hz,
            power_dbfs=-40.0 - number % 17,
            snr_db=30.0 - number % 17,
            waveform=Waveform(label, 0.9, 0.5, 0.1, "fsk"),
            jamming=Jamming("unknown", 0.4, 0.999, 0.3, "pulse"),
            emitter=f"emitter-{round(offset_hz / 1e3) + 5000 + 10_000 * (label == 'unknown')}",
        )

    def _envelope(self) -> dict:
        self.seq += 1
        return {"sensor": "bench", "run": "1", "seq": self.seq, "stream_s": self.now_s, "time": None}


class Quiet(Band):
    """Fifty steady signals."""

    def __init__(self) -> None:
        offsets_hz = np.linspace(-0.48, 0.48, 50) * RATE_HZ
        super().__init__([(float(hz), 60e3, LABELS[number % len(LABELS)]) for number, hz in enumerate(offsets_hz)])


class Crowded(Band):
    """A raster of 2,000 open channels in the lower half, and 1,000 packets a second in the upper.

    One channel in 400 and one packet in 500 is unknown. The last channel is a jammer, and an `overrun` alert stands.
    """

    CHANNELS, PACKETS_PER_FRAME = 2000, 32

    def __init__(self) -> None:
        labels = ["unknown" if number % 400 == 200 else ("fm", "fsk")[number % 2] for number in range(self.CHANNELS)]
        super().__init__([(-4.9e6 + 2400 * number, 1800.0, label) for number, label in enumerate(labels)])
        self._next_id = self.CHANNELS
        self._packets: list[Emission] = []

    def messages(self) -> list[Message]:
        out = super().messages()
        out += [
            replace(packet, **self._envelope(), state="end", stop_s=packet.start_s + ROW_S) for packet in self._packets
        ]
        self._packets = [self._packet() for _ in range(self.PACKETS_PER_FRAME)]
        out += self._packets
        if self.index == 2 * _FRAMES_PER_REPEAT:
            out.append(self._alert("jamming", self.CHANNELS - 1, "A pulse jammer covers a channel."))
            out.append(self._alert("overrun", None, "More emissions are on air than can be judged."))
        return out

    def _power(self) -> NDArray[np.float64]:
        power = super()._power().copy()
        for packet in self._packets:
            row = round((packet.start_s - self.now_s) / ROW_S) % ROWS
            power[:, row, _bins(packet.offset_hz, packet.bandwidth_hz)] += _NOISE * 10 ** (packet.snr_db / 10)
        return power

    def _packet(self) -> Emission:
        number, rng = self._next_id, self._rng
        self._next_id += 1
        if rng.random() < 0.1:
            offset_hz, width_hz, label = 1.2e6, 1.8e6, "ofdm"
        else:
            offset_hz, width_hz, label = 2.4e6 + 125e3 * int(rng.integers(20)), 60e3, "fsk"
        packet = self._emission(number, offset_hz, width_hz, "unknown" if number % 500 == 0 else label)
        start_s = self.now_s + ROW_S * int(rng.integers(ROWS))
        return replace(packet, state="start", start_s=start_s, stop_s=start_s, merges={"same-channel": 1 + number % 5})

    def _alert(self, kind: AlertKind, emission: int | None, words: str) -> Alert:
        number = len(self._alerts)
        self._alerts.append(OpenAlert(number, kind, self.now_s, emission, words))
        return Alert(**self._envelope(), id=number, kind=kind, state="raised", emission=emission, message=words)


def _bins(offset_hz: float, width_hz: float) -> slice:
    low, high = (int((0.5 + (offset_hz + side * width_hz / 2) / RATE_HZ) * BINS) for side in (-1, 1))
    return slice(low, high + 1)
