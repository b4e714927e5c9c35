"""Feeds one hub from many simulated sensors through a broker, with its page open in Chromium.

Each sensor has a connection of its own, and sends a status each second and a ledger every two. The hub, the broker,
the database, the browser and the simulation all share the machine. Afterwards each record must be in the store once.

python -m benchmarks.hub_load --sensors 200 --rate 5000 --seconds 60
"""

import argparse
import socket
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
import psutil

from benchmarks.hub_pictures import chromium
from benchmarks.hub_sensor import Script
from benchmarks.hub_servers import Broker, Database, HubProcess, wait_for
from monitor.schema import messages
from monitor.service.forwarder import LEDGER_S
from monitor.store import History
from monitor.transport.ledger import Entry, Ledger, Mark
from monitor.transport.mqtt import topic_of

# Notes when each alert's text is first on the page.
WATCHER = """
window.shownAt = {};
new MutationObserver(() => {
  for (const line of document.querySelectorAll("#standing .text"))
    window.shownAt[line.textContent] ??= Date.now() / 1000;
}).observe(document.getElementById("standing"), {childList: true});
"""


def packet(first_byte: int, *parts: bytes) -> bytes:
    """MQTT 3.1.1. Two hundred clients of paho would cost more than the hub does."""
    body = b"".join(parts)
    length, digits = len(body), bytearray([first_byte])
    while length > 127:
        digits.append(length & 127 | 128)
        length >>= 7
    return bytes(digits) + bytes([length]) + body


def text(words: str) -> bytes:
    return len(words.encode()).to_bytes(2) + words.encode()


class Simulated:
    def __init__(self, name: str, port: int) -> None:
        self.script, self.alerts = Script(name), []
        self._topics = {each: text(topic_of(name, each)) for each in ("emission", "alert", "status", "ledger")}
        self._seqs, self._mark, self._packets = [], Mark(), 0
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(packet(0x10, text("MQTT"), bytes([4, 2, 0, 0]), text(name)))
        self.socket.recv(4)

    def send(self, message) -> None:
        self._seqs.append(message.seq)
        self._publish(messages.topic(message), messages.encode(message))

    def send_status(self) -> None:
        self.socket.sendall(
            packet(0x31, self._topics["status"], messages.encode(self.script.status(open_alerts=tuple(self.alerts))))
        )
        with suppress(BlockingIOError):
            self.socket.recv(1 << 16, socket.MSG_DONTWAIT)

    def send_ledger(self) -> None:
        run, after = self.script.run, self._mark
        entry = Entry(run=run.id, source=run.source, epoch_s=run.epoch_s, dated=True, seqs=self._seqs)
        self._mark, self._seqs = Mark(run.id, after.row + len(self._seqs)), []
        ledger = Ledger(sensor=run.sensor, origin=run.id, after=after, through=self._mark, entries=[entry])
        self._publish("ledger", msgspec.json.encode(ledger))

    def _publish(self, message_type: str, payload: bytes) -> None:
        self._packets = self._packets % 65535 + 1
        self.socket.sendall(packet(0x32, self._topics[message_type], self._packets.to_bytes(2), payload))


def feed(sensors: list[Simulated], rate: int, seconds: float) -> tuple[int, dict[str, float]]:
    """The number of records, and when each alert was sent. There is one each second, and it stands for a while."""
    began, count, records, statuses, raised_at = time.monotonic(), len(sensors), 0, 0, {}
    while (elapsed_s := min(time.monotonic() - began, seconds)) and records < rate * seconds:
        due = min(round(rate * elapsed_s), records + rate // 50 + 1)
        for number in range(records, due):
            sensors[number % count].send(sensors[number % count].script.emission())
        records = due
        while statuses < count * records / rate:
            (sensor := sensors[statuses % count]).send_status()
            if statuses // count % LEDGER_S == statuses % count % LEDGER_S:
                sensor.send_ledger()
            statuses += 1
        if len(raised_at) < int(records / rate):
            sensor, words = sensors[len(raised_at) % count], f"Alert {len(raised_at)}."
            alert = sensor.script.alert(message=words, center_hz=400e6 + 1e6 * len(raised_at))
            sensor.alerts.append(messages.OpenAlert(alert.id, alert.kind, alert.stream_s, None, words))
            raised_at[words] = time.time()
            sensor.send(alert)
        time.sleep(0.005 if records >= rate * elapsed_s - 1 else 0)
    return records + len(raised_at), raised_at


def processor_s(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children()))


def trial(folder: Path, database: Database | None, count: int, rate: int, seconds: float, browser=None) -> dict:
    url = database.create() if database else None
    (config := folder / "hub.toml").write_text("[storage]\nhistory_mb = 100_000")
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(folder, "allow_anonymous true\nmax_queued_messages 100000"))
        store = ["--database", url] if url else ["--data-dir", folder / "hub"]
        hub = stack.enter_context(HubProcess(folder, broker.url, *store, "--config", config, "--silent", 600))
        sensors = [Simulated(f"sensor-{number}", broker.port) for number in range(count)]
        for sensor in sensors:
            stack.enter_context(sensor.socket)
            sensor.send_status()
        wait_for(lambda: len(hub.get("sensors")) == count and not hub.get("hub")["sources"][0]["problem"])
        if browser:
            browser.get(hub.url)
            browser.execute_script(WATCHER)
        servers = {"hub": hub, "broker": broker} | ({"database": database} if database else {})
        before, began = {name: processor_s(each.process.pid) for name, each in servers.items()}, time.monotonic()
        sent, raised_at = feed(sensors, rate, seconds)
        fed_s, deadline = time.monotonic() - began, time.monotonic() + 120
        while hub.get("hub")["stored"] < sent and time.monotonic() < deadline:
            time.sleep(0.1)
        found = {"sent": sent, "fed_s": fed_s, "behind_s": time.monotonic() - began - fed_s}
        found["cores"] = {
            name: (processor_s(each.process.pid) - before[name]) / seconds for name, each in servers.items()
        }
        found["memory_mb"] = psutil.Process(hub.process.pid).memory_info().rss / 1e6
        if browser:
            time.sleep(2)
            shown_at = browser.execute_script("return window.shownAt")
            found["delays_s"] = [shown_at.get(words, float("inf")) - at for words, at in raised_at.items()]
            browser.get("about:blank")
    with History(folder / "hub", url) as history:
        found["stored"] = history.connection.execute("SELECT count(*) FROM records").fetchone()[0]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sensors", type=int, default=200)
    parser.add_argument("--rate", type=int, default=5000, help="records a second, of all sensors together")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--stores", nargs="+", default=["SQLite", "PostgreSQL"], choices=["SQLite", "PostgreSQL"])
    options, has_failed = parser.parse_args(), False
    for store in options.stores:
        with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
            database = stack.enter_context(Database()) if store == "PostgreSQL" else None
            browser = stack.enter_context(chromium())
            found = trial(Path(name), database, options.sensors, options.rate, options.seconds, browser)
        delays_s, cores = found["delays_s"], ", ".join(f"{name} {used:.2f}" for name, used in found["cores"].items())
        print(
            f"{store}: {found['stored']:,} of {found['sent']:,} records, sent in {found['fed_s']:.1f} s and all stored "
            f"{found['behind_s']:.1f} s later. Cores at that rate: {cores}. The hub holds {found['memory_mb']:.0f} MB. "
            f"Alerts were on the page after {statistics.median(delays_s):.2f} s, and at worst {max(delays_s):.2f} s."
        )
        has_failed |= found["stored"] != found["sent"]
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
