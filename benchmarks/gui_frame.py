"""What one frame of the window costs, with 50 emissions on screen, against a bare pyqtgraph spectrum and waterfall.

    xvfb-run -a -s "-screen 0 1920x1080x24" python benchmarks/gui_frame.py

Both draw the same rows into the same number of pixels, in turns, and are charged their thread's CPU time. The window's
figure includes receiving and decoding, boxes and labels, and its share of the table and the other panels.
Exits 1 if the window costs more than twice the peer.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PyQt5.QtWidgets import QApplication

from gui import theme
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.window import Window
from monitor.schema.frames import Frame, Picture, pack_rows, pack_trace, unpack_trace
from monitor.schema.messages import Emission, Jamming, Status, Waveform
from monitor.transport.publisher import Publisher

EMISSIONS, BINS, ROWS, ROW_S = 50, 2048, 8, 0.004
RATE_HZ, CENTER_HZ = 10e6, 868e6
FRAMES_PER_TURN, TURNS = 64, 9
LABELS = ("fsk", "ofdm", "ook", "fm", "lfm", "sc", "am", "carrier", "phase-coded", "unknown")


class Band:
    """Fifty steady signals in noise, as an engine would publish them."""

    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self.index = self.seq = 0
        self._bins = np.linspace(40, BINS - 40, EMISSIONS).astype(int)
        shape = np.full(BINS, 1e-11)
        for first in self._bins:
            shape[first - 6 : first + 6] *= 10 ** rng.uniform(1, 4)
        self._looks = [shape * rng.exponential(size=(8, ROWS, BINS)) for _ in range(16)]

    def frame(self) -> Frame:
        power = self._looks[self.index % len(self._looks)]
        picture = Picture(
            start_s=self.index * ROWS * ROW_S,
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
        floor = pack_trace(np.full(BINS, 1e-11))
        return Frame(
            sensor="bench", run="1", index=self.index, source="band", load=0.5, gap=False, floor=floor, picture=picture
        )

    def messages(self) -> list[Emission | Status]:
        """Each emission is repeated about once a second, and so is the status."""
        now_s, turn = self.index * ROWS * ROW_S, self.index % 32
        out: list[Emission | Status] = []
        for number in range(turn, EMISSIONS, 32):
            offset_hz, label = float(self._bins[number] / BINS - 0.5) * RATE_HZ, LABELS[number % len(LABELS)]
            out.append(
                Emission(
                    **self._envelope(now_s),
                    id=number,
                    state="update",
                    start_s=0.0,
                    stop_s=now_s,
                    offset_hz=offset_hz,
                    center_hz=CENTER_HZ + offset_hz,
                    bandwidth_hz=12 * RATE_HZ / BINS,
                    power_dbfs=-40.0,
                    snr_db=20.0,
                    waveform=Waveform(label, 0.9, 0.5, 0.1, "fsk"),
                    jamming=Jamming("unknown", 0.4, 0.999, 0.3, "pulse"),
                )
            )
        if turn == 0:
            counts = {"samples": round(now_s * RATE_HZ), "dropped_samples": 0, "gaps": 0, "clipped_fraction": 0.0}
            tuning = {"sample_rate_hz": RATE_HZ, "center_hz": CENTER_HZ, "device": "cpu", "novelty_threshold": 0.99}
            out.append(Status(**self._envelope(now_s), **counts, **tuning, state="running", open_alerts=()))
        return out

    def _envelope(self, now_s: float) -> dict:
        self.seq += 1
        return {"sensor": "bench", "run": "1", "seq": self.seq, "stream_s": now_s, "time": None}


def bare(window: Window) -> tuple[pg.GraphicsLayoutWidget, Callable[[Picture], None]]:
    """One curve and one 8-bit image with fixed axes and levels, which is pyqtgraph's fastest path."""
    widget = pg.GraphicsLayoutWidget()
    widget.resize(window.scope.splitter.size())
    spectrum, waterfall = widget.addPlot(row=0, col=0), widget.addPlot(row=1, col=0)
    for row, share in enumerate((3, 7)):
        widget.ci.layout.setRowStretchFactor(row, share)
    rows = np.zeros((window.scope.waterfall.area.height(), BINS), np.uint8)
    curve = spectrum.plot(skipFiniteCheck=True)
    image = pg.ImageItem(rows, axisOrder="row-major", levels=(85, 140), colorMap="viridis")
    waterfall.addItem(image)
    spectrum.setRange(xRange=(0, BINS), yRange=(-120, -50), padding=0)
    waterfall.setRange(xRange=(0, BINS), yRange=(0, len(rows)), padding=0)

    def draw(picture: Picture) -> None:
        rows[:-2] = rows[2:]
        rows[-2:] = picture.codes[-2:]
        curve.setData(unpack_trace(picture.mean))
        image.setImage(rows, autoLevels=False)

    return widget, draw


def paint(app: QApplication) -> None:
    """A graphics scene takes one pass to notice a change, and another to paint it."""
    app.processEvents()
    app.processEvents()


def measure(app: QApplication, width: int, height: int) -> tuple[float, float]:
    """Milliseconds a frame for the window and for the peer."""
    band, preferences = Band(), Preferences()
    with Publisher(["tcp://127.0.0.1:*"]) as publisher:
        session = Session(publisher.endpoints[0], preferences)
        publisher.wait_for_subscriber(lambda: False)
        window = Window(session, preferences)
        window.timer.stop()
        window.resize(width, height)
        window.show()
        app.processEvents()
        peer, draw = bare(window)

        def ours() -> float:
            for message in band.messages():
                publisher.send(message)
            publisher.send_frame(band.frame())
            time.sleep(0.003)
            began = time.thread_time()
            window.tick()
            paint(app)
            return time.thread_time() - began

        def theirs() -> float:
            picture = band.frame().picture
            band.index -= 1
            time.sleep(0.003)
            began = time.thread_time()
            draw(picture)
            paint(app)
            return time.thread_time() - began

        for _ in range(320):
            ours()
        costs: dict[Callable[[], float], list[float]] = {ours: [], theirs: []}
        for _ in range(TURNS):
            for step, shown, hidden in ((ours, window, peer), (theirs, peer, window)):
                hidden.hide()
                shown.show()
                for _ in range(8):
                    step()
                costs[step].append(1000 * statistics.fmean(step() for _ in range(FRAMES_PER_TURN)))
        assert len(window.scope.waterfall.boxes.drawn) == EMISSIONS
        assert window.scope.waterfall.paints >= TURNS * FRAMES_PER_TURN
        peer.close()
        window.close()
        session.close()
    return statistics.median(costs[ours]), statistics.median(costs[theirs])


def main() -> int:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    app = QApplication([])
    theme.apply(app)
    ratios = []
    for width, height in ((1366, 768), (1920, 1080)):
        window_ms, peer_ms = measure(app, width, height)
        ratios.append(window_ms / peer_ms)
        print(f"{width}x{height}: window {window_ms:.1f} ms, bare pyqtgraph {peer_ms:.1f} ms, ratio {ratios[-1]:.2f}")
    return int(max(ratios) > 2)


if __name__ == "__main__":
    sys.exit(main())
