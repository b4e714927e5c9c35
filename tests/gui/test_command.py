"""`bandwatch gui` as a process."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from monitor.schema.messages import Emission, Status
from monitor.store import Query
from monitor.transport.subscriber import Subscriber
from tests.monitor.service.commands import COMMAND, PATIENCE_S, assert_refused, bandwatch
from tests.monitor.store.sensors import stored

# Closes the window as its title bar would, on a line from standard input, and then reports on the process.
CLOSING = """
import sys, threading
from PyQt5.QtCore import QMetaObject, Qt
from PyQt5.QtWidgets import QApplication
from monitor.cli import main

def close():
    sys.stdin.readline()
    (window,) = (each for each in QApplication.topLevelWidgets() if each.isVisible())
    print(QApplication.platformName(), window.scope.waterfall.paints > 3, "torch" in sys.modules, flush=True)
    QMetaObject.invokeMethod(window, "close", Qt.QueuedConnection)

threading.Thread(target=close, daemon=True).start()
main()
"""


def without(*names):
    return {name: value for name, value in os.environ.items() if name not in names}


@pytest.fixture
def x_display():
    if shutil.which("Xvfb") is None:
        pytest.skip("needs Xvfb")
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", "1366x768x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL) as server, os.fdopen(reader) as number:
        os.close(writer)
        try:
            assert select.select([number], [], [], PATIENCE_S)[0]
            yield f":{int(number.readline())}"
        finally:
            server.terminate()


def watch_the_demo(command, stop, **environment):
    """Starts the window on the demo, and calls `stop` once signals are on air. Checks how it ends."""
    with tempfile.TemporaryDirectory() as folder, Subscriber([f"ipc://{folder}/out"]) as subscriber:
        arguments = ["gui", "demo", "--publish", f"ipc://{folder}/out"]
        environment = os.environ | {"TMPDIR": folder} | environment
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen([*command, *arguments], env=environment, **pipes) as process:
            try:
                states, children, last = {}, [], None
                deadline = time.monotonic() + PATIENCE_S
                while not (isinstance(last, Status) and last.state == "ended"):
                    assert time.monotonic() < deadline
                    if (received := subscriber.receive(0.5)) and isinstance(last := received.message, Emission):
                        states[last.id] = last.state
                        if not children and last.stream_s > 1:
                            children = psutil.Process(process.pid).children(recursive=True)
                            stop(process)
                process.wait(PATIENCE_S)
                printed = process.stdout.read()
            finally:
                process.kill()
        assert len(states) >= 3 and set(states.values()) == {"end"}
        history = stored(Path(os.environ["XDG_DATA_HOME"]) / "bandwatch", Query(types=("emission",)))
        assert sorted(json.loads(line)["id"] for line in history) == sorted(states)
        assert children and not list(Path(folder).glob("bandwatch-*"))
        while any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children):
            assert time.monotonic() < deadline
            time.sleep(0.05)
    return process.returncode, printed


def test_a_real_x_window_draws_and_closing_it_ends_everything(x_display):
    def close(process):
        print(file=process.stdin, flush=True)

    ended = watch_the_demo([sys.executable, "-c", CLOSING], close, DISPLAY=x_display, QT_QPA_PLATFORM="xcb")
    assert ended == (0, "xcb True False\n")
    assert json.loads((Path(os.environ["XDG_CONFIG_HOME"]) / "bandwatch" / "gui.json").read_text())["version"] == 2


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_a_signal_ends_the_run_and_leaves_nothing_behind(number, code):
    assert watch_the_demo(COMMAND, lambda process: os.killpg(process.pid, number))[0] == code


def test_no_display_is_one_clear_message():
    result = bandwatch("gui", env=without("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE"))
    assert_refused(result, "no display", "bandwatch run")


def test_without_the_gui_extra_it_says_what_to_install():
    script = "import sys; sys.modules['PyQt5'] = None; from monitor.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=PATIENCE_S)
    assert_refused(result, "PyQt5", "[gui]")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["absent.cu8"], "absent.cu8"),
        (["--connect", "5580"], "tcp://"),
        (["demo", "--connect", "ipc://x"], "only watches"),
    ],
)
def test_a_mistake_on_the_command_line_is_answered_there(arguments, word, tmp_path):
    tmp_path.chmod(0o700)
    assert_refused(bandwatch("gui", *arguments, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}), word)
