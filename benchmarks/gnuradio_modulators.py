"""Write clean signals from GNU Radio's own modulators. `gnuradio_naming.py` runs this with the system's Python."""

import sys
from pathlib import Path

import numpy as np
from gnuradio import analog, blocks, digital, gr
from gnuradio import filter as filters

SAMPLES = 200_000


def random_bytes(rng):
    return blocks.vector_source_b(rng.integers(256, size=SAMPLES).tolist())


def audio(rng, rate_hz, top_hz, peak=1.0):
    """What people feed these blocks: a test tone, a few tones, or filtered noise."""
    seconds = np.arange(SAMPLES) / rate_hz
    if count := rng.integers(4):
        x = sum(np.sin(2 * np.pi * (rng.uniform(0.1, 0.9) * top_hz * seconds + rng.random())) for _ in range(count))
    else:
        x = np.convolve(rng.standard_normal(SAMPLES), filters.firdes.low_pass(1, rate_hz, top_hz, top_hz / 5), "same")
    return blocks.vector_source_f((x / np.abs(x).max() * peak * rng.uniform(0.6, 1)).tolist())


def linear(rng, constellation):
    shaping = {"samples_per_symbol": int(rng.choice([4, 8])), "excess_bw": rng.choice([0.22, 0.35, 0.5])}
    return [random_bytes(rng), digital.generic_mod(constellation.base(), differential=False, **shaping)]


def psk(rng):
    return linear(
        rng, rng.choice([digital.constellation_bpsk, digital.constellation_qpsk, digital.constellation_8psk])()
    )


def qam(rng):
    return linear(rng, digital.qam_constellation(int(rng.choice([16, 64])), differential=False))


def gfsk(rng):
    index = rng.choice([0.5, 0.7, 1.0])
    return [random_bytes(rng), digital.gfsk_mod(8, sensitivity=np.pi * index / 8, bt=rng.choice([0.35, 0.5]))]


def ofdm(rng):
    packets = blocks.stream_to_tagged_stream(gr.sizeof_char, 1, int(rng.choice([48, 96, 160])), "packet_len")
    modulator = digital.ofdm_tx(64, 16, "packet_len", bps_payload=int(rng.choice([1, 2])))
    return [random_bytes(rng), packets, modulator, filters.rational_resampler_ccc(4, 1)]


def nbfm(rng):
    return [audio(rng, 16e3, 3e3), analog.nbfm_tx(16_000, 96_000, max_dev=rng.choice([2.5e3, 5e3]))]


def wbfm(rng):
    # Pre-emphasis lifts 12 kHz by 15 dB, so full-scale audio would deviate far past 75 kHz and alias.
    return [audio(rng, 48e3, 12e3, peak=0.2), analog.wfm_tx(48_000, 480_000), filters.rational_resampler_ccc(2, 1)]


def am(rng):
    return [audio(rng, 96e3, 4e3), blocks.add_const_ff(1), blocks.float_to_complex()]


def main(folder, each):
    for number, chain in enumerate((psk, qam, gfsk, ofdm, nbfm, wbfm, am)):
        for seed in range(each):
            graph = gr.top_block()
            sink = blocks.file_sink(gr.sizeof_gr_complex, str(folder / f"{chain.__name__}-{seed}.cf32"))
            parts = [*chain(np.random.default_rng([number, seed])), blocks.head(gr.sizeof_gr_complex, SAMPLES), sink]
            graph.connect(*parts)
            graph.run()
            sink.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
