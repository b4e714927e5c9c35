"""How well `recognise_windows` names generated signals at 20 dB, by oversampling ratio and window length.

python benchmarks/window_naming.py

Each cell is the share whose likeliest class is right: with the band and the SNR measured, and with both stated.
"""

import numpy as np

from models.simulation.scene import Receiver, Transmission, render
from monitor.offline import load_recognisers, recognise_windows

KINDS = ("qpsk", "qam", "ofdm", "sc-fdma", "fsk", "ook", "fast-sweep", "am", "wide-fm", "phase-coded", "single-tone")
RATIOS, LENGTHS, EACH, SNR_DB = (1.25, 2, 4, 8, 16), (128, 1024, 65536), 6, 20


def main() -> None:
    recognisers = load_recognisers("cpu")
    print("rate / bandwidth", *(f"{length:>12}" for length in LENGTHS))
    for row, ratio in enumerate(RATIOS):
        signals, truths = [], []
        for number, kind in enumerate(KINDS * EACH):
            rng = np.random.default_rng([row, number])
            # At 1 S/s, hertz are cycles per sample.
            sent = Transmission(kind, rng.uniform(-0.2, 0.2) * (1 - 1 / ratio), 1 / ratio, 0, LENGTHS[-1], SNR_DB)
            samples, (truth,) = render(rng, Receiver(1.0), LENGTHS[-1], [sent])
            signals.append(samples)
            truths.append(truth)
        bands = np.clip([each.offset_hz + each.bandwidth_hz * np.array([-0.5, 0.5]) for each in truths], -0.5, 0.5)
        cells = []
        for length in LENGTHS:
            windows, shares = [each[(len(each) - length) // 2 :][:length] for each in signals], []
            for stated in ({}, {"band": bands, "snr_db": SNR_DB}):
                result = recognise_windows(windows, recognisers, novelty_threshold=1, **stated)
                shares.append(f"{np.mean(result.labels == [each.waveform for each in truths]):.0%}")
            cells.append(f"{', '.join(shares):>12}")
        print(f"{ratio:>16}", *cells)


if __name__ == "__main__":
    main()
