"""Does the manual's hunt in the real window and engine, with the mouse and keys, and takes its pictures.

    xvfb-run -a -s "-screen 0 1920x1080x24" python benchmarks/gui_hunt.py docs/images

It goes from a scan of the demo's 400 to 470 MHz to a report, which it opens in `chromium`. It exits 1 if a step fails.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import TypeVar

from gui_screenshots import Camera
from PIL import Image
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtGui import QContextMenuEvent
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication, QFileDialog, QLineEdit, QWidget

from gui import theme
from gui.panels.dialogs import ScanDialog
from gui.panels.landmarks import LandmarkDialog
from gui.panels.report import ReportDialog
from monitor.client.entry import Entry

W = TypeVar("W", bound=QWidget)

PARTICULARS = {"operator": "Site radio office", "place": "Roof of hall 2", "antenna": "Discone, 12 m up"}


def shrink(path: Path) -> None:
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


class Hunter(Camera):
    def take(self, name: str, window: QWidget | None = None) -> None:
        """From the screen, so that menus and dialogs show."""
        QTest.qWait(700)
        path = self.folder / f"{name}.png"
        QApplication.primaryScreen().grabWindow(0, *self.window.geometry().getRect()).save(str(path))
        shrink(path)

    def press(self, key: Qt.Key, modifiers: Qt.KeyboardModifier = Qt.NoModifier) -> None:
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        self.window.refresh_panels()
        QTest.keyClick(self.window.focusWidget(), key, modifiers)

    def dialog(self, kind: type[W]) -> W:
        self.until(lambda: any(each.isVisible() for each in self.window.findChildren(kind)))
        return next(each for each in self.window.findChildren(kind) if each.isVisible())

    def enter(self, field: QLineEdit, text: str) -> None:
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key_Return)

    def save_as(self, path: Path) -> None:
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.until(lambda: path.name in self.window.status.currentMessage())
        print(self.window.status.currentMessage())

    def jammer(self) -> Entry | None:
        return next((entry for entry in self.session.watch.emissions if entry.on_air and entry.kind == "jamming"), None)

    def label_of(self, wanted: Entry) -> QPoint:
        waterfall = self.window.scope.waterfall
        self.until(lambda: any(entry is wanted for entry, _ in waterfall.boxes.tags))
        left, top, right, bottom = next(place for entry, place in waterfall.boxes.tags if entry is wanted)
        return waterfall.area.topLeft() + QPoint((left + right) // 2, (top + bottom) // 2)

    def scan(self) -> None:
        self.press(Qt.Key_D, Qt.ControlModifier)
        self.until(lambda: self.session.watch.frame)
        self.press(Qt.Key_F, Qt.ControlModifier)
        self.enter(self.dialog(ScanDialog).ranges, "400 to 470")
        self.until(lambda: self.session.watch.sweeping and self.jammer())
        QTest.qWait(1500)
        print(self.window.banner.message.text())
        self.take("hunt-scan")

    def park(self) -> None:
        watch, jammer = self.session.watch, self.jammer()
        QTest.mouseClick(self.window.scope.waterfall, Qt.LeftButton, pos=self.label_of(jammer))
        self.until(lambda: not watch.sweeping and self.session.evidence)
        parked_s = watch.view.now_s
        self.until(lambda: watch.view.now_s > parked_s + 4)
        self.press(Qt.Key_B)

    def protect(self) -> None:
        waterfall, watch = self.window.scope.waterfall, self.session.watch
        at = self.label_of(watch.emissions.get(watch.selected))
        QApplication.sendEvent(waterfall, QContextMenuEvent(QContextMenuEvent.Mouse, at, waterfall.mapToGlobal(at)))
        menu = QApplication.activePopupWidget()
        self.take("hunt-parked")
        print(self.window.scope.measurement.text())
        protect = next(action for action in menu.actions() if action.text().startswith("Protect"))
        QTest.mouseClick(menu, Qt.LeftButton, pos=menu.actionGeometry(protect).center())
        self.enter(self.dialog(LandmarkDialog).name, "data link")
        self.press(Qt.Key_R)
        self.press(Qt.Key_B)
        resumed_s = watch.view.now_s
        self.until(lambda: watch.sweeping and watch.view.now_s > resumed_s + 3)
        self.take("hunt-resumed")

    def export(self, out: Path) -> None:
        self.until(lambda: not self.jammer())
        self.press(Qt.Key_E, Qt.ControlModifier)
        self.save_as(out / "jammer.sigmf-meta")
        self.window.commands.hunt.export.trigger()
        self.save_as(out / "sweeps.csv")

    def report(self, out: Path) -> None:
        self.press(Qt.Key_P, Qt.ControlModifier)
        dialog = self.dialog(ReportDialog)
        for name, words in PARTICULARS.items():
            QTest.keyClicks(dialog.fields[name], words)
        dialog.opens.setChecked(False)
        QTest.mouseClick(dialog.save_button, Qt.LeftButton)
        self.save_as(out / "report.html")


def browse(page: Path, picture: Path, size: str) -> None:
    """Chromium's own sandbox does not run as root, as in a container."""
    quiet = (
        "--headless",
        "--disable-background-networking",
        "--hide-scrollbars",
        f"--user-data-dir={page.parent}/profile",
    )
    as_root = ("--no-sandbox",) if os.geteuid() == 0 else ()
    command = ["chromium", *quiet, *as_root, f"--window-size={size}", f"--screenshot={picture}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    shrink(picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="pictures of the same names there are replaced")
    parser.add_argument("--size", default="1366x768")
    parser.add_argument("--keep", type=Path, help="a new folder for the data, the exports and the report")
    arguments = parser.parse_args()
    app = QApplication([])
    theme.apply(app)
    with tempfile.TemporaryDirectory() as scratch:
        out = (arguments.keep or Path(scratch)).absolute()
        out.mkdir(exist_ok=not arguments.keep)
        hunter = Hunter(arguments.folder, out / "data", *map(int, arguments.size.split("x")))
        try:
            hunter.scan()
            hunter.park()
            hunter.protect()
            hunter.export(out)
            hunter.report(out)
        finally:
            hunter.session.close()
        browse(out / "report.html", arguments.folder.absolute() / "hunt-report.png", "1000,820")


if __name__ == "__main__":
    main()
