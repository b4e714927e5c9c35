"""Runs three demo sensors, a broker and a hub, and saves pictures of the page at a desktop's size and a phone's.

python -m benchmarks.hub_pictures FOLDER
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from selenium import webdriver

from benchmarks.hub_servers import Broker, HubProcess, Process, wait_for

SIZES = {"desktop": (1366, 900), "phone": (390, 844)}
POSITIONS = {"roof": "48.2082,16.3738,31", "gate": "48.2101,16.3690", "van": "48.2043,16.3795"}


@contextmanager
def chromium() -> Iterator[webdriver.Chrome]:
    """Debian's, which can reach nothing but loopback."""
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    flags = ["headless=new", "disable-gpu", "disable-dev-shm-usage", "no-proxy-server", "disable-background-networking"]
    flags.append("host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver")) as browser:
        yield browser


def resize(browser: webdriver.Chrome, size: str) -> None:
    (width, height), is_phone = SIZES[size], size == "phone"
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1 + is_phone, "mobile": is_phone}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=30, help="how long the waterfall fills")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        broker = stack.enter_context(Broker(folder := Path(name)))
        hub = stack.enter_context(HubProcess(folder, broker.url, "--data-dir", folder / "hub"))
        for sensor, position in POSITIONS.items():
            command = [sys.executable, "-m", "monitor", "run", "demo", "--publish", "tcp://127.0.0.1:*"]
            own = ["--sensor", sensor, "--position", position, "--data-dir", folder / sensor, "--mqtt", broker.url]
            stack.enter_context(Process([*command, *own], folder / f"{sensor}.log"))
        wait_for(lambda: time.sleep(1) or len(hub.get("sensors")) == len(POSITIONS))
        browser = stack.enter_context(chromium())
        resize(browser, "desktop")
        browser.get(f"{hub.url}#sensors?sensor=roof")
        time.sleep(options.seconds)
        for view in ("sensors?sensor=roof", "incidents", "emitters", "history"):
            browser.get(f"{hub.url}#{view}")
            for size in SIZES:
                resize(browser, size)
                time.sleep(2)
                browser.save_screenshot(options.folder / f"hub-{view.partition('?')[0]}-{size}.png")
        for line in browser.get_log("browser"):
            print(line["message"], file=sys.stderr)


if __name__ == "__main__":
    main()
