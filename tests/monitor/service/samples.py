"""Messages, pictures and recordings for the tests of the service and of the window."""

import numpy as np

from models.simulation.scene import Receiver, Transmission, render
from monitor.schema.frames import Frame, Picture, pack_rows, pack_trace
from monitor.schema.messages import Alert, Emission, Jamming, Status, Waveform

RATE_HZ, CENTER_HZ, LENGTH_S = 1e6, 100e6, 1.5
STRONG_HZ, STRONG_DBFS = 200e3, -20.0
WEAK_HZ, WEAK_DBFS = -375e3, -35.0
BURST_HZ, BURST_S = -150e3, (0.4, 0.7)
BLIP_HZ, BLIP_S = 400e3, 1.1
NOISE_DBFS = -45.0


def write_scene(path):
    """Two carriers, an FSK burst and a blip of 100 µs, as cf32."""
    burst = Transmission("fsk", BURST_HZ, 60e3, BURST_S[0], BURST_S[1] - BURST_S[0], 25)
    samples, _ = render(np.random.default_rng(1), Receiver(RATE_HZ, NOISE_DBFS), LENGTH_S, [burst])
    time_s = np.arange(len(samples)) / RATE_HZ
    blip = (time_s >= BLIP_S) & (time_s < BLIP_S + 100e-6)
    for offset_hz, dbfs, on in ((STRONG_HZ, STRONG_DBFS, 1), (WEAK_HZ, WEAK_DBFS, 1), (BLIP_HZ, -20, blip)):
        samples += on * 10 ** (dbfs / 20) * np.exp(2j * np.pi * offset_hz * time_s)
    samples.astype("<c8").tofile(path)
    return path


def _envelope(fields):
    return {"sensor": "roof", "run": "r1", "seq": 0, "stream_s": 0.0, "time": None} | fields


def emission(id=1, label="fsk", **fields):
    usual = {
        "state": "start",
        "start_s": 0.0,
        "stop_s": 1.0,
        "offset_hz": 50e3,
        "center_hz": CENTER_HZ + fields.get("offset_hz", 50e3),
        "bandwidth_hz": 20e3,
        "power_dbfs": -20.0,
        "snr_db": 25.0,
        "waveform": label and Waveform(label, 0.9, 0.3, 0.1, "fsk"),
        "jamming": label and Jamming("pulse", 0.5, 0.5, 0.3, "pulse"),
    }
    return Emission(id=id, **_envelope(usual | fields))


def alert(id=1, kind="jamming", **fields):
    return Alert(id=id, kind=kind, **_envelope({"state": "raised", "emission": None, "message": "Look."} | fields))


def status(**fields):
    usual = {
        "state": "running",
        "sample_rate_hz": RATE_HZ,
        "center_hz": CENTER_HZ,
        "samples": 0,
        "dropped_samples": 0,
        "gaps": 0,
        "clipped_fraction": 0.0,
        "device": "cpu",
        "novelty_threshold": 0.99,
        "open_alerts": (),
    }
    return Status(**_envelope(usual | fields))


def picture(density, start_s=0.0, row_s=0.004, center_hz=CENTER_HZ):
    """`density` is linear, [row, bin], across the whole rate."""
    return Picture(
        start_s=start_s,
        row_s=row_s,
        center_hz=center_hz,
        low_offset_hz=-RATE_HZ / 2,
        bin_hz=RATE_HZ / density.shape[1],
        bins=density.shape[1],
        rows=pack_rows(density),
        mean=pack_trace(density.mean(axis=0)),
        peak=pack_trace(density.max(axis=0)),
    )


def frame(of, index=0, gap=False):
    return Frame(sensor="roof", run="r1", index=index, source="air", load=0.1, gap=gap, floor=of.mean, picture=of)
