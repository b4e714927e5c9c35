"""A sensor in the test's own process, and histories made by hand."""

import time
from contextlib import ExitStack

import numpy as np
from msgspec.structs import replace

from monitor.feed import SourceOptions, open_feed
from monitor.formats.sigmf_out import write_recording
from monitor.schema import messages
from monitor.schema.messages import Alert, Emission
from monitor.schema.settings import Settings
from monitor.service.runner import Runner
from monitor.store import History, Query, records
from monitor.store.keeper import Store
from monitor.store.writer import Writer
from monitor.transport.publisher import Publisher
from tests.monitor.service.commands import PATIENCE_S

RATE_HZ, GNSS_HZ, TONE_HZ, TONE_S = 100e3, 1575.42e6, 20e3, (0.6, 0.9)
NAMES = ("=1+1", "<b>x</b>", "../x", "'; --")
DATED = records.Run("aaaa1111bbbb", "roof", "radio", 1_767_225_600.0, True)
"""It begins with 2026."""


def write_scene(path, length_s=1.6, tone_s=TONE_S, bits=None):
    """A tone in the GNSS band, which raises `jamming`."""
    samples = 0.003 * np.random.default_rng(0).standard_normal(2 * round(length_s * RATE_HZ)).view(complex)
    time_s = np.arange(len(samples)) / RATE_HZ
    samples += 0.1 * np.exp(2j * np.pi * TONE_HZ * time_s) * ((time_s >= tone_s[0]) & (time_s < tone_s[1]))
    return write_recording(path, samples, RATE_HZ, GNSS_HZ, bits=bits)


def stored(folder, query=None):
    with History(folder) as history:
        return [each.text for each in history.find(query or Query())]


def fill(folder, rows, quota_bytes=10**9, kept=set):
    writer = Writer(folder, quota_bytes, kept)
    writer.put(rows)
    writer.close(PATIENCE_S)
    assert writer.stored == len(rows), writer.error


def row(message, run=DATED, about=None):
    message = replace(message, run=run.id)
    if isinstance(message, Emission):
        return records.of_emission(run, message)
    return records.of_alert(run, message, about)


def is_for_history(message):
    return isinstance(message, Alert) or (isinstance(message, Emission) and message.state == "end")


class Sensor(ExitStack):
    def __init__(self, recognisers, scene, folder, *, loop=True, speed=5, storage=None, on_message=None):
        super().__init__()
        self.sent = []
        self.publisher = self.enter_context(Publisher(["tcp://127.0.0.1:*"]))
        self.store = self.enter_context(Store(folder, storage))
        feed = self.enter_context(open_feed(scene, SourceOptions(gain=30.0), loop=loop))

        def hear(message):
            self.sent.append(message)
            if on_message:
                on_message(message)

        self.runner = Runner(
            feed,
            recognisers,
            Settings(),
            self.publisher,
            store=self.store,
            on_message=hear,
        )
        self.runner.play(speed)
        self.callback(self.runner.finish)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, self.sent[-3:]
            time.sleep(self.runner.step())

    def play_out(self):
        self.until(lambda: self.runner.done)

    def until_more_end(self, count):
        wanted = len(self.ends()) + count
        self.until(lambda: len(self.ends()) >= wanted)

    def ends(self):
        return [each for each in self.sent if isinstance(each, Emission) and each.state == "end"]

    def alerts(self, kind):
        return [each for each in self.sent if isinstance(each, Alert) and each.kind == kind]

    def for_history(self):
        return [messages.encode(each).decode() for each in self.sent if is_for_history(each)]
