"""What one frame of the window costs while it shows a scan of 6 GHz, against one in a quiet band of 10 MHz.

    xvfb-run -a -s "-screen 0 1920x1080x24" python benchmarks/gui_hunt_frame.py

The scan is synthetic: 400 hops of 15 MHz at 1 GHz a second, with 50 emissions and 100 s of waterfall. It is timed
as it scrolls, and while it is zoomed in every frame, which paints all of the waterfall again. The cases take turns, and
are charged their thread's CPU time. Exits 1 if the scrolling scan costs more than twice the quiet band.
"""

import argparse
import itertools
import statistics
import sys
import time

import numpy as np
from gui_bands import CENTER_HZ, LABELS, Band, Quiet
from gui_frame import watching
from PyQt5.QtWidgets import QApplication

from gui import theme
from monitor.schema.frames import Frame, Picture, pack_rows, pack_trace
from monitor.schema.scan import Scan

HOPS, HOP_BINS, HOP_HZ, VISIT_S = 400, 1536, 15e6, 0.015
FRAMES_PER_TURN, TURNS = 64, 5


class Scanned(Band):
    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        places_hz = rng.uniform(20e6, 5980e6, 50)
        super().__init__([])
        self.steady = [
            (float(at_hz) - CENTER_HZ, 1e6, label) for at_hz, label in zip(places_hz, itertools.cycle(LABELS))
        ]
        self._level = np.full(HOPS * HOP_BINS, 1e-11, np.float32)
        for first in (places_hz / HOP_HZ * HOP_BINS).astype(int):
            self._level[first - 50 : first + 50] *= 10 ** rng.uniform(1, 4)
        self._noise = rng.exponential(size=(37, 8, HOP_BINS)).astype(np.float32)

    @property
    def now_s(self) -> float:
        return self.index * VISIT_S

    def frame(self) -> Frame:
        passes, hop = divmod(self.index, HOPS)
        power = self._level.reshape(HOPS, -1)[hop] * self._noise[self.index % len(self._noise)]
        picture = Picture(
            start_s=self.now_s,
            row_s=0.003,
            center_hz=(hop + 0.5) * HOP_HZ,
            low_offset_hz=-HOP_HZ / 2,
            bin_hz=HOP_HZ / HOP_BINS,
            bins=HOP_BINS,
            rows=pack_rows(power.max(axis=0)),
            mean=pack_trace(power.mean(axis=0)),
            peak=pack_trace(power.max(axis=0)),
        )
        self.index += 1
        return Frame(
            sensor="bench",
            run="1",
            index=self.index,
            source="scan",
            load=0.5,
            gap=True,
            floor=pack_trace(np.full(HOP_BINS, 1e-11)),
            picture=picture,
            scan=Scan(ranges_hz=((0.0, HOPS * HOP_HZ),), pass_number=passes + 1, hops=HOPS, revisit_s=HOPS * VISIT_S),
        )


def measure(app: QApplication, width: int, height: int) -> dict[str, list[list[float]]]:
    """Milliseconds [turn, frame] for each case."""
    scan, zooms = Scanned(), itertools.cycle((0.8, 1.25))
    with (
        watching(app, Quiet(), width, height) as (quiet, quiet_step),
        watching(app, scan, width, height) as (wide, wide_step),
    ):
        wide_step()
        watch = wide.session.watch

        def scrolling() -> float:
            """Two visits arrive in each screen frame."""
            for message in scan.messages():
                watch.take_message(message)
            visit, began = scan.frame(), time.thread_time()
            watch.take_frame(visit)
            return time.thread_time() - began + wide_step()

        def zooming() -> float:
            watch.view.zoom_frequency(next(zooms), 3e9)
            return scrolling()

        while scan.now_s < 110:
            watch.take_frame(scan.frame())
        cases = {"quiet": (quiet, quiet_step), "scrolling": (wide, scrolling), "zooming": (wide, zooming)}
        costs_ms: dict[str, list[list[float]]] = {name: [] for name in cases}
        for _, (name, (window, step)) in itertools.product(range(TURNS), cases.items()):
            window.show()
            for _ in range(8):
                step()
            costs_ms[name].append([1000 * step() for _ in range(FRAMES_PER_TURN)])
            window.hide()
        assert len(wide.scope.waterfall.boxes.drawn) == len(scan.steady) and watch.waterfall.pixels[:, 1:-1].mean() > 50
    return costs_ms


def main() -> int:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    app = QApplication([])
    theme.apply(app)
    costs_ms = measure(app, 1920, 1080)
    mean_ms = {name: statistics.median(map(statistics.fmean, turns)) for name, turns in costs_ms.items()}
    for name, each_ms in mean_ms.items():
        ratio, slowest_ms = each_ms / mean_ms["quiet"], np.quantile(costs_ms[name], 0.99)
        print(f"{name}: {each_ms:.1f} ms, ratio to quiet {ratio:.2f}; 99% of its frames within {slowest_ms:.1f} ms")
    return int(mean_ms["scrolling"] > 2 * mean_ms["quiet"])


if __name__ == "__main__":
    sys.exit(main())
