"""The window's frame rate beside a real engine that is fed 10 MS/s, and its longest pauses when opening and seeking.

    xvfb-run -a -s "-screen 0 1920x1080x24" python benchmarks/gui_stream.py

The stream is a generated band, played in a loop. Exits 1 below 30 frames a second.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication

from gui import theme
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.window import Window
from models.simulation.scene import Receiver, render, scatter
from monitor.schema.control import Play
from monitor.schema.options import SourceOptions
from monitor.schema.settings import Launch

RATE_HZ = 10e6
KINDS = ("fsk", "ofdm", "qam", "wide-fm", "ook", "lora")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20)
    seconds = parser.parse_args().seconds
    app = QApplication([])
    theme.apply(app)
    preferences, rng = Preferences(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "band.cf32"
        render(rng, Receiver(RATE_HZ), 2.0, scatter(rng, KINDS, RATE_HZ, 2.0, 20))[0].tofile(path)
        session = Session(Launch(device="cpu"), preferences)
        window = Window(session, preferences)
        window.resize(1920, 1080)
        window.show()
        QTest.qWait(200)
        ticks: list[float] = []
        window.timer.timeout.connect(lambda: ticks.append(time.monotonic()))
        session.play = Play(loop=True)
        session.open(str(path), SourceOptions(sample_rate_hz=RATE_HZ))
        while session.watch.view.now_s < 2 and session.health != "dead":
            QTest.qWait(100)
        opening_ms = 1000 * np.diff(ticks).max()

        def counts() -> np.ndarray:
            return np.array(
                [time.monotonic(), window.scope.waterfall.paints, session.watch.view.now_s, time.process_time()]
            )

        before = counts()
        QTest.qWait(round(1000 * seconds))
        clock_s, paints, stream_s, cpu_s = counts() - before
        ticks.clear()
        for position_s in rng.uniform(0, 2, 10).tolist():
            session.seek(position_s)
            QTest.qWait(300)
        seeking_ms = 1000 * np.diff(ticks).max()
        window.close()
        session.close()
    print(f"{paints / clock_s:.1f} frames a second at 1920x1080, on {cpu_s / clock_s:.0%} of a core")
    print(f"the engine took {stream_s / clock_s * RATE_HZ / 1e6:.1f} MS/s")
    print(f"longest time between frames: {opening_ms:.0f} ms while opening, {seeking_ms:.0f} ms while seeking")
    return int(paints / clock_s < 30)


if __name__ == "__main__":
    sys.exit(main())
