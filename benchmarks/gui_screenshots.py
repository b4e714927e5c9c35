"""Takes the manual's screenshots from the real window and engine.

    xvfb-run -a -s "-screen 0 1920x1080x24" python benchmarks/gui_screenshots.py docs/images

With --source it pictures that recording instead, played to its end, with its strongest emission selected.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gui_bands import Crowded
from gui_frame import watching
from PIL import Image
from PyQt5.QtCore import Qt
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication, QWidget

from gui import theme
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.window import Window
from models.simulation.scene import Receiver, Transmission, render
from monitor.core.units import parse_hz
from monitor.formats.sigmf_out import write_recording
from monitor.schema.options import SourceOptions
from monitor.schema.settings import Launch, Settings

CROWD = ("fsk", "narrow-fm", "qpsk", "ook", "ofdm", "am", "lora", "qam")


def crowded_band(folder: Path) -> Path:
    """Twenty-four channels over 2 MHz: a third of them always on, the rest in bursts."""
    rng, sent = np.random.default_rng(3), []
    for channel in range(24):
        kind, offset_hz = CROWD[channel % len(CROWD)], (channel - 11.5) * 76e3
        width_hz, snr_db = rng.uniform(12e3, 30e3), rng.uniform(15, 28)
        spells = [(start_s + rng.uniform(0, 0.8), rng.uniform(0.15, 0.6)) for start_s in (0.2, 2.2)]
        for start_s, length_s in spells if channel % 3 else [(0.0, 4.0)]:
            sent.append(Transmission(kind, offset_hz, width_hz, start_s, length_s, snr_db))
    return write_recording(folder / "crowded", render(rng, Receiver(2e6), 4.0, sent)[0], 2e6, 868.3e6)


def save(window: QWidget, path: Path) -> None:
    window.grab().save(str(path))
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def thousands(app: QApplication, folder: Path, width: int, height: int) -> None:
    """The frame benchmark's crowded band, with its latest unknown packet selected."""
    with watching(app, Crowded(), width, height) as (window, step):
        for _ in range(400):
            step()
        watch = window.session.watch
        watch.selected = max(entry.message.id for entry in watch.emissions if entry.kind == "unknown")
        for _ in range(8):
            step()
        save(window, folder / "thousands.png")


class Camera:
    def __init__(self, folder: Path, data_dir: Path, width: int, height: int) -> None:
        self.folder, preferences = folder, Preferences()
        self.session = Session(Launch(settings=Settings(sensor="roof"), data_dir=str(data_dir)), preferences, data_dir)
        self.window = Window(self.session, preferences)
        self.window.resize(width, height)
        self.window.show()

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 120
        while not condition():
            if self.session.problem or time.monotonic() > deadline:
                raise SystemExit(self.session.problem or "The scene never came about.")
            QTest.qWait(20)

    def open(self, source: str, options: SourceOptions) -> None:
        self.session.open(source, options)
        self.until(lambda: self.session.opening is None and self.session.watch.frame)

    def select(self, emission_id: int | None) -> None:
        self.session.watch.selected = emission_id
        self.until(lambda: emission_id is None or self.session.evidence)

    def take(self, name: str, window: QWidget | None = None) -> None:
        QTest.qWait(700)
        save(window or self.window, self.folder / f"{name}.png")

    def recording(self, path: Path, options: SourceOptions, name: str) -> None:
        self.open(str(path), options)
        watch = self.session.watch
        self.until(lambda: watch.ended)
        strongest = max(watch.emissions, key=lambda entry: entry.message.power_dbfs, default=None)
        self.select(strongest.message.id if strongest else None)
        self.take(name)

    def demo(self) -> None:
        self.open("demo", SourceOptions())
        watch = self.session.watch
        self.until(lambda: watch.view.now_s > 15.6)
        strange = [entry.message.id for entry in watch.emissions if entry.alerted == "unknown" and entry.on_air]
        self.select(strange[-1] if strange else None)
        self.take("demo")

    def emitter(self) -> None:
        """The LoRa sensor's row, opened."""
        table = self.window.table
        self.window.refresh_panels()
        table.view.selectRow([entry.message.protocol for entry in table.model.entries].index("lora"))
        QTest.keyClick(table.view, Qt.Key.Key_Right)
        table.view.scrollToBottom()
        self.take("emitters")

    def history(self) -> None:
        self.until(lambda: self.session.watch.view.now_s > 17.5)
        self.session.toggle_play()
        self.window.commands.history.trigger()
        window = self.window.commands.archive_window
        records = window.records
        self.until(lambda: any(row.clip for row in records.list.things))
        first = next(number for number, row in enumerate(records.list.things) if row.clip)
        records.list.setCurrentItem(records.list.topLevelItem(first))
        self.until(lambda: records.preview.picture)
        self.take("history", window)
        window.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="pictures of the same names there are replaced")
    parser.add_argument("--size", default="1366x768")
    parser.add_argument("--source", type=Path)
    parser.add_argument("--rate", type=parse_hz)
    parser.add_argument("--center", type=parse_hz)
    arguments = parser.parse_args()
    app = QApplication([])
    theme.apply(app)
    data_dir = tempfile.TemporaryDirectory()
    camera = Camera(arguments.folder, Path(data_dir.name), *map(int, arguments.size.split("x")))
    try:
        if arguments.source:
            options = SourceOptions(sample_rate_hz=arguments.rate, center_hz=arguments.center)
            camera.recording(arguments.source, options, arguments.source.stem)
        else:
            camera.demo()
            camera.emitter()
            camera.history()
            with tempfile.TemporaryDirectory() as folder:
                camera.recording(crowded_band(Path(folder)), SourceOptions(), "crowded")
            thousands(app, arguments.folder, camera.window.width(), camera.window.height())
    finally:
        camera.session.close()
        data_dir.cleanup()


if __name__ == "__main__":
    main()
