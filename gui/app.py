"""Starts the desktop monitor. The command line finds `launch` through the entry point `bandwatch.frontends`."""

import os
import sys
import traceback
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from types import TracebackType

from PyQt5.QtCore import QMessageLogContext, Qt, QTimer, QtMsgType, qInstallMessageHandler
from PyQt5.QtWidgets import QApplication

from gui import theme
from gui.state import preferences
from gui.state.session import Session
from gui.window import Window
from monitor.schema.control import Open
from monitor.schema.settings import Launch

_NO_DISPLAY = (
    "There is no display to open a window on. "
    "Use `bandwatch run SOURCE` here, and watch it from a desktop with `bandwatch gui --connect ENDPOINT`."
)
_NO_WINDOW = (
    "Qt cannot open a window. Check that the display can be reached. On Debian or Ubuntu it also needs: "
    "sudo apt install libdbus-1-3 libxkbcommon-x11-0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 "
    "libxcb-render-util0 libxcb-shape0 libxcb-xinerama0. `bandwatch run SOURCE` needs no window."
)


def launch(target: Launch | list[str], first: Open | None, stopped: Callable[[], bool], data_dir: Path | None) -> None:
    """Shows the window until it is closed or `stopped`. `target` is an engine to start, or endpoints to watch.

    `data_dir` is the folder whose history it browses, and in which it teaches.
    """
    app = _application()
    path = preferences.default_path()
    remembered = preferences.load(path)
    with closing(Session(target, remembered, data_dir)) as session:

        def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
            # Left to itself, PyQt aborts on an exception in a slot, which would end the monitoring too.
            traceback.print_exception(error)
            session.problem = f"The window hit a fault ({error!r}). Monitoring goes on; the terminal has the details."

        sys.excepthook = report
        window = Window(session, remembered)
        if first:
            window.commands.open(first.source, first.options)
            window.refresh_panels()
        window.show()
        watchdog = QTimer(window)
        watchdog.setInterval(100)
        watchdog.timeout.connect(lambda: app.exit() if stopped() else None)
        watchdog.start()
        app.exec()
        window.close()
        preferences.save(remembered, path)


def _application() -> QApplication:
    def explain(kind: QtMsgType, context: QMessageLogContext, message: str | None) -> None:
        # Qt aborts as soon as this returns from a fatal message, so there is no raising an error from here.
        if kind == QtMsgType.QtFatalMsg:
            has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
            print(f"bandwatch: {_NO_WINDOW if has_display else _NO_DISPLAY}", file=sys.stderr, flush=True)
            os._exit(2)

    QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
    qInstallMessageHandler(explain)
    app = QApplication(["bandwatch"])
    qInstallMessageHandler(None)
    theme.apply(app)
    return app
