"""How often signals from GNU Radio's modulators are named right at 15 dB. Needs Debian's `gnuradio`."""

import argparse
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from models.dsp.bands import occupied_band
from models.recognition.recognisers import load_recognisers
from models.simulation.basics import tone, unit, white
from monitor.offline import analyze_samples, ended

SNR_DB = 15
# The label that each modulator should get, and its sample rate.
MODULATORS = {
    "psk": ("sc", 1e6),
    "qam": ("sc", 1e6),
    "gfsk": ("fsk", 1e6),
    "ofdm": ("ofdm", 2e6),
    "nbfm": ("fm", 96e3),
    "wbfm": ("fm", 960e3),
    "am": ("am", 96e3),
}


def label(path, rate_hz, rng, recognisers):
    """That of the emission with the most energy, after noise and an offset are added."""
    x = unit(np.fromfile(path, np.complex64))
    low, high = occupied_band(x)
    samples = white(rng, len(x) + 100_000) * np.float32((10 ** (-SNR_DB / 10) / (high - low)) ** 0.5)
    samples[80_000 : 80_000 + len(x)] += x * tone(rng, len(x), rng.uniform(-0.2, 0.2))
    emissions = ended(analyze_samples(samples, rate_hz, recognisers))
    main = max(emissions, key=lambda e: 10 ** (e.power_dbfs / 10) * (e.stop_s - e.start_s), default=None)
    return main.waveform.label if main and main.waveform else "missed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=20, help="signals per modulator")
    parser.add_argument("--python", default="/usr/bin/python3", help="a Python that can import gnuradio")
    options = parser.parse_args()
    recognisers, rng, right = load_recognisers(), np.random.default_rng(0), 0
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_name("gnuradio_modulators.py")
        subprocess.run([options.python, script, folder, str(options.each)], check=True)
        for name, (truth, rate_hz) in MODULATORS.items():
            labels = Counter(
                label(Path(folder, f"{name}-{n}.cf32"), rate_hz, rng, recognisers) for n in range(options.each)
            )
            right += labels[truth]
            print(f"{name:5} {dict(labels)}")
    print(f"named right: {right} of {options.each * len(MODULATORS)}")


if __name__ == "__main__":
    main()
