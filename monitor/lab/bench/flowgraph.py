"""The peer: GNU Radio from a cs16 file to averaged power spectra. Prints the seconds that it took.

It runs as a script in whichever Python has GNU Radio, and so imports nothing of bandwatch.
"""

import sys
import time

_BINS, _AVERAGED = 1024, 64
# GNU Radio's default buffers hold only a few vectors, and make it three times slower.
_BUFFER_VECTORS = 128


def main(path: str) -> None:
    from gnuradio import blocks, fft, gr

    by_sample = [blocks.file_source(2 * gr.sizeof_short, path), blocks.interleaved_short_to_complex(True, False, 32768)]
    by_vector = [
        blocks.stream_to_vector(gr.sizeof_gr_complex, _BINS),
        fft.fft_vcc(_BINS, True, fft.window.hann(_BINS)),
        blocks.complex_to_mag_squared(_BINS),
        blocks.integrate_ff(_AVERAGED, _BINS),
    ]
    for block in by_sample + by_vector:
        block.set_min_output_buffer(_BUFFER_VECTORS * (_BINS if block in by_sample else 1))
    graph = gr.top_block()
    graph.connect(*by_sample, *by_vector, blocks.null_sink(gr.sizeof_float * _BINS))
    began = time.perf_counter()
    graph.run()
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(sys.argv[1])
