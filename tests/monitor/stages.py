"""Drives the detection and tracking stages by themselves: the floor is known, and there are no recognisers."""

import itertools

import numpy as np

from monitor.core.iq_history import IqHistory
from monitor.core.stream import Block
from monitor.detect.spectra import Resolution, SpectrogramBlock, power_rows
from monitor.track.envelopes import Envelopes
from monitor.track.tracker import Tracker
from tests.signals import NOISE_POWER, psk

# At this rate a bin is 1 kHz, a row is 0.5 ms and a step is 32 ms.
RATE_HZ = 1.024e6
RESOLUTION = Resolution.choose(RATE_HZ)
ALL_BINS = slice(0, RESOLUTION.bins)


def db(ratio):
    return 10 * np.log10(ratio)


def bin_at(offset_hz):
    return RESOLUTION.bins // 2 + round(offset_hz / RESOLUTION.bin_hz)


def add_psk(air, start_s, duration_s, offset_hz, baud, snr_db=20):
    return air.add(psk(air.rng, air.count(duration_s), air.rate, baud), start_s, offset_hz, snr_db)


def rows_of(air):
    return power_rows(air.samples.astype(np.complex64), Resolution.choose(air.rate))


def true_floor(resolution=RESOLUTION):
    return np.full(resolution.bins, NOISE_POWER / resolution.bins, np.float32)


def step_of(power, first_row=0, resolution=RESOLUTION):
    return SpectrogramBlock(power, power.max(axis=0), first_row, true_floor(resolution), resolution)


def steps(air):
    """Each whole step, the segment as far as it has been received by then, and whether the step is the last."""
    resolution, power, history = Resolution.choose(air.rate), rows_of(air), IqHistory()
    samples, rows = air.samples.astype(np.complex64), resolution.rows_per_step
    segment = history.begin(Block(samples, air.rate))
    segment.hold(samples)
    for stop in range(rows, len(power) + 1, rows):
        history.advance(resolution.samples_for(stop) - segment.stop, len(samples))
        yield step_of(power[stop - rows : stop], stop - rows, resolution), segment, stop + rows > len(power)


def tracked_steps(air):
    """As `steps`, with the tracker's reports after each."""
    tracker = Tracker(Resolution.choose(air.rate), itertools.count())
    for step, segment, is_last in steps(air):
        envelopes = Envelopes([segment], step.resolution)
        yield step, segment, is_last, tracker.advance(step, envelopes, is_clipped=False, is_last=is_last).tracks


def finished(reports):
    """The last report of each track, lowest first."""
    return sorted((report for report in reports if report.is_finished), key=lambda report: report.center)


def times_s(report, resolution=RESOLUTION):
    return tuple(
        resolution.sample_at(row) / resolution.sample_rate_hz for row in (report.first_row, report.last_row + 1)
    )


def edges_hz(band, resolution=RESOLUTION):
    return tuple((edge - resolution.bins / 2) * resolution.bin_hz for edge in band)


def true_edges_hz(placed):
    return placed.offset_hz - placed.bandwidth_hz / 2, placed.offset_hz + placed.bandwidth_hz / 2
