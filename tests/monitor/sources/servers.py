"""Senders on loopback that behave as rtl_tcp and GNU Radio do."""

import contextlib
import itertools
import select
import socket
import struct
import threading
import time

import zmq

from tests.monitor.sources.signals import RATE_HZ, cs16, cu8, noise, tone

GREETING = b"RTL0" + struct.pack(">II", 5, 29)
RSP_GREETING = b"RTL0" + struct.pack(">II", 5, 28)


def extended_greeting(sample_format):
    """That of `rsp_tcp -E` on an RSP1A. Format 1 has 8 bits, and 2 has 16."""
    return RSP_GREETING + struct.pack(">4s5IB13si3B", b"RSP0", 1, 0x99, 0, 255, sample_format, 1, b"", 0, 1, 20, 59)


class Sender:
    """Calls `serve` on a thread from `start` to `stop`. A restart keeps the port."""

    def __init__(self):
        self.port = 0
        self.silent = False
        self.lose_s = 0.0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.serve, args=(self.bind(),))
        self.thread.start()

    def stop(self):
        self.stopping.set()
        self.thread.join()

    def pieces(self, data_now, sizes, sample_bytes):
        """Pieces of the looped `data_now()`, at the sample rate. None are sent while `silent`.

        Setting `lose_s` leaves out that much of the signal, once.
        """
        due_s, position = time.monotonic(), 0
        for size in itertools.cycle(sizes):
            if lost := round(self.lose_s * RATE_HZ):
                self.lose_s, due_s, position = 0.0, due_s + lost / RATE_HZ, position + lost * sample_bytes
            due_s += size / sample_bytes / RATE_HZ
            if self.stopping.wait(due_s - time.monotonic()):
                return
            data = data_now()
            start, position = position % len(data), position + size
            piece = data[start : start + size]
            yield b"" if self.silent else piece + data[: size - len(piece)]


class RtlTcpServer(Sender):
    """Plays `air` while tuned to 100 MHz and noise elsewhere. A retune takes 0.3 s to show, as if buffered."""

    def __init__(self, air=None, greeting=GREETING, bits=8):
        super().__init__()
        encode, self.sample_bytes = (cu8, 2) if bits == 8 else (cs16, 4)
        self.air, self.empty = encode(tone(25_000) if air is None else air), encode(noise(25_000))
        self.greeting = greeting
        self.commands = []
        self.tunings = [(0.0, 100_000_000)]

    @property
    def source(self):
        return f"rtl_tcp://127.0.0.1:{self.port}"

    def bind(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        return listener

    def serve(self, listener):
        with listener:
            while not self.stopping.is_set():
                if select.select([listener], [], [], 0.02)[0]:
                    with listener.accept()[0] as client, contextlib.suppress(OSError):
                        self.stream(client)

    def stream(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.sendall(self.greeting[:5])
        time.sleep(0.01)
        client.sendall(self.greeting[5:])
        for piece in self.pieces(self.on_air, (1, 4097, 3, 2999, 1001), self.sample_bytes):
            while select.select([client], [], [], 0)[0]:
                if not (command := client.recv(5, socket.MSG_WAITALL)):
                    return
                self.commands.append(struct.unpack(">BI", command))
                if command[0] == 1:
                    self.tunings.append((time.monotonic() + 0.3, self.commands[-1][1]))
            client.sendall(piece)

    def on_air(self):
        center_hz = next(hz for since_s, hz in reversed(self.tunings) if since_s <= time.monotonic())
        return self.air if center_hz == 100_000_000 else self.empty


class ZmqSender(Sender):
    def __init__(self, data=None, header=b""):
        super().__init__()
        self.data, self.header = data or tone(25_000).tobytes(), header

    @property
    def source(self):
        return f"zmq://127.0.0.1:{self.port}"

    def bind(self):
        publisher = zmq.Context().socket(zmq.PUB)
        publisher.bind(f"tcp://127.0.0.1:{self.port or '*'}")
        self.port = int(publisher.last_endpoint.rsplit(b":", 1)[1])
        return publisher

    def serve(self, publisher):
        for piece in self.pieces(lambda: self.data, (8, 32768, 8000), 8):
            if piece:
                publisher.send(self.header + piece)
        publisher.context.destroy(linger=0)
