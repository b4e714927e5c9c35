"""Run by the system's Python: GNU Radio publishes a tone of amplitude 0.25 at +50 kHz, and prints its endpoint."""

import sys

from gnuradio import analog, blocks, gr, zeromq

RATE_HZ = 250_000

graph = gr.top_block()
tone = analog.sig_source_c(RATE_HZ, analog.GR_COS_WAVE, 50_000, 0.25)
throttle = blocks.throttle(gr.sizeof_gr_complex, RATE_HZ)
plain = zeromq.pub_sink(gr.sizeof_gr_complex, 1, "tcp://127.0.0.1:*", 100, False, -1, "iq")
tagged = zeromq.pub_sink(gr.sizeof_gr_complex, 1, "tcp://127.0.0.1:*", 100, True)
graph.connect(tone, throttle, plain)
graph.connect(throttle, tagged)
graph.start()
print(plain.last_endpoint().strip("\0"), tagged.last_endpoint().strip("\0"), flush=True)
sys.stdin.read()
graph.stop()
graph.wait()
