"""Strange signals, made with none of the simulator's code, and a sensor that hears them."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from monitor.core.stream import Block, StreamInfo
from monitor.formats import sigmf_out
from monitor.offline import analyze_stream, ended
from monitor.schema.messages import Alert
from monitor.schema.options import SourceOptions, front_end_of
from monitor.schema.settings import Settings
from tests import signals
from tests.signals import Air

RATE = 250e3
CENTER_HZ = 433.92e6
START = datetime(2026, 5, 4, 3, tzinfo=UTC)
AWKWARD_NAMES = ("=1+1", "<b>x</b>", "../x", "'; --", 'Müller\'s "T\u00fcr" \u65e5')


def crossing(air, count):
    up = signals.sweep(count, air.rate, 40e3, 4e-3)
    return up + up.conj()


def wobbling(air, count):
    """PSK whose carrier swings across ten times its width."""
    swing = signals.from_frequency(18e3 * np.sin(2 * np.pi * np.arange(count) / air.rate / 20e-3), air.rate)
    return swing * signals.psk(air.rng, count, air.rate, 5e3)


def doorbell(air, count):
    return signals.fsk(air.rng, count, air.rate, 5e3, 15e3)


def other_link(air, count):
    return signals.fsk(air.rng, count, air.rate, 31e3, 8e3, gaussian_bt=0.5)


def parade(kinds, offsets_hz=(-50e3,), snr_db=20, seed=0):
    """A burst of 0.1 s of each kind in turn."""
    air = Air(0.1 + 0.2 * len(kinds), RATE, seed)
    for number, kind in enumerate(kinds):
        air.add(kind(air, air.count(0.1)), 0.15 + 0.2 * number, offsets_hz[number % len(offsets_hz)], snr_db)
    return air


def block(air, start_s=0.0, center_hz=CENTER_HZ):
    return Block(air.samples.astype(np.complex64), air.rate, start_s, center_hz)


def listen(recognisers, air, site=None, settings=None, options=None, center_hz=CENTER_HZ):
    """The emissions and the raised alerts of one run, after which the site is saved."""
    info = StreamInfo("test", "cf32", air.rate, center_hz, start_time=START)
    blocks = [replace(block(air, center_hz=center_hz), front_end=front_end_of(options or SourceOptions()))]
    messages = list(analyze_stream(blocks, info, recognisers, settings or Settings(), None, site))
    if site:
        site.sync(is_last=True)
    return ended(messages), [each for each in messages if isinstance(each, Alert) and each.state == "raised"]


def labels(emissions):
    return [emission.waveform.label for emission in emissions]


def groups(emissions):
    return [emission.group for emission in emissions]


def record(path, air, marks=()):
    annotations = [
        sigmf_out.annotation(
            air.count(each.start_s), air.count(each.stop_s), CENTER_HZ + each.offset_hz, each.bandwidth_hz, label
        )
        for each, label in zip(air.placed, marks, strict=False)
    ]
    return str(sigmf_out.write_recording(path, air.samples, air.rate, CENTER_HZ, annotations))


def analysed(bandwatch, path, data="data"):
    messages = map(json.loads, bandwatch("analyze", path, "--json", data=data)[1].splitlines())
    return [each["waveform"]["label"] for each in messages if each.get("state") == "end"]
