"""What one frame of the window costs: in a quiet band against bare pyqtgraph, and in a crowded band against the quiet.

    xvfb-run -a -s "-screen 0 1920x1080x24" python benchmarks/gui_frame.py

The quiet band has 50 emissions. The crowded one has 2,000 open and 1,000 more each second. The peer is a spectrum and a
waterfall of the same size. All three take turns, and are charged their thread's CPU time. The window's figure includes
receiving and decoding, boxes and labels, and its share of the table and the other panels.
Exits 1 if the quiet band costs more than twice the peer, or the crowded band more than 2.5 times the quiet.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import numpy as np
import pyqtgraph as pg
from gui_bands import BINS, Band, Crowded, Quiet
from PyQt5.QtWidgets import QApplication

from gui import theme
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.window import Window
from monitor.schema.frames import Picture, unpack_trace
from monitor.transport.publisher import Publisher

FRAMES_PER_TURN, TURNS = 64, 7
WARM_UP_FRAMES = 700
"""Enough to fill the waterfall, and the crowded band's list of ended emissions."""

Step = Callable[[], float]
"""Draws one frame, and returns the CPU seconds that it took."""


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


@contextmanager
def watching(app: QApplication, band: Band, width: int, height: int) -> Iterator[tuple[Window, Step]]:
    """A window that hears `band` through a socket."""
    preferences = Preferences()
    with (
        Publisher(["tcp://127.0.0.1:*"]) as publisher,
        closing(Session(publisher.endpoints[0], preferences)) as session,
    ):
        publisher.wait_for_subscriber(lambda: False)
        window = Window(session, preferences)
        window.timer.stop()
        window.resize(width, height)
        window.show()
        app.processEvents()

        def step() -> float:
            for message in band.messages():
                publisher.send(message)
            publisher.send_frame(band.frame())
            time.sleep(0.003)
            began = time.thread_time()
            window.tick()
            paint(app)
            return time.thread_time() - began

        yield window, step
        window.close()


def measure(app: QApplication, width: int, height: int) -> list[list[list[float]]]:
    """Milliseconds [case, turn, frame], for the peer, the quiet band and the crowded band."""
    with (
        watching(app, Quiet(), width, height) as (quiet, quiet_step),
        watching(app, Crowded(), width, height) as (crowded, crowded_step),
    ):
        (peer, draw), band = bare(quiet), Quiet()

        def peer_step() -> float:
            picture = band.frame().picture
            time.sleep(0.003)
            began = time.thread_time()
            draw(picture)
            paint(app)
            return time.thread_time() - began

        for window, step in ((quiet, quiet_step), (crowded, crowded_step)):
            window.hide()
            for _ in range(WARM_UP_FRAMES):
                step()
        cases = {peer: peer_step, quiet: quiet_step, crowded: crowded_step}
        costs_ms: list[list[list[float]]] = [[] for _ in cases]
        for _ in range(TURNS):
            for turns, (widget, step) in zip(costs_ms, cases.items(), strict=True):
                widget.show()
                for _ in range(8):
                    step()
                turns.append([1000 * step() for _ in range(FRAMES_PER_TURN)])
                widget.hide()
        assert len(quiet.scope.waterfall.boxes.drawn) == len(band.steady)
        assert sum(entry.on_air for entry in crowded.session.watch.emissions) >= Crowded.CHANNELS
        for window in (quiet, crowded):
            assert window.scope.waterfall.paints >= TURNS * FRAMES_PER_TURN
            assert window.session.watch.missed_messages == 0
        peer.close()
    return costs_ms


def main() -> int:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    app = QApplication([])
    theme.apply(app)
    failed = False
    for width, height in ((1366, 768), (1920, 1080)):
        costs_ms = measure(app, width, height)
        peer_ms, quiet_ms, crowded_ms = (statistics.median(map(statistics.fmean, turns)) for turns in costs_ms)
        size = f"{width}x{height}"
        print(f"{size}: quiet {quiet_ms:.1f} ms, bare pyqtgraph {peer_ms:.1f} ms, ratio {quiet_ms / peer_ms:.2f}")
        print(
            f"{size}: crowded {crowded_ms:.1f} ms, ratio to quiet {crowded_ms / quiet_ms:.2f}; "
            f"99% of its frames within {np.quantile(costs_ms[2], 0.99):.1f} ms"
        )
        failed |= quiet_ms > 2 * peer_ms or crowded_ms > 2.5 * quiet_ms
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
