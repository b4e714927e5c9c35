"""Write an FM station from gr-rds's encoder as cf32 at 456 kS/s. Run by protocol_encoders.py, in GNU Radio's Python."""

import sys

import numpy as np
import rds
from gnuradio import blocks, digital, gr

path, name = sys.argv[1:]
graph, sink = gr.top_block(), blocks.vector_sink_b()
encoder = rds.encoder(0, 14, True, name, 89.8e6, True, False, 13, 3, 147, "Text")
graph.connect(encoder, digital.diff_encoder_bb(2), blocks.head(1, 4000), sink)
graph.run()
data = np.outer(2.0 * np.array(sink.data()) - 1, np.sin(2 * np.pi * np.arange(384) / 384)).ravel()
seconds = np.arange(len(data)) / 456e3
sound = np.convolve(np.random.default_rng(0).standard_normal(len(data)), np.hanning(64) / 5, "same")
multiplex = 25e3 * sound + 6750 * np.sin(2 * np.pi * 19e3 * seconds) + 4000 * data * np.sin(2 * np.pi * 57e3 * seconds)
np.exp(2j * np.pi * np.cumsum(multiplex) / 456e3).astype(np.complex64).tofile(path)
