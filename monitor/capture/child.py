"""The capture process. A driver can hang or crash here without taking the monitor with it."""

import logging
import os
import queue
import socket
import sys
import threading
import time

import msgspec

from monitor.capture.process import CLOSE_S
from monitor.capture.protocol import Discover, Failed, Found, Link, Open, Opened, Request, Searched, Searching, Tune
from monitor.capture.reader import Reader
from monitor.capture.ring import Ring
from monitor.core.errors import InputError
from monitor.schema.options import SourceOptions
from monitor.sources.radio import Radio, SourceLost
from monitor.sources.rtl_tcp import RtlTcp
from monitor.sources.soapy.device import SoapyRadio
from monitor.sources.soapy.library import INSTALL_DRIVER, DriverError, Library
from monitor.sources.zmq_stream import ZmqStream

_RADIOS: dict[str, type[SoapyRadio | RtlTcp | ZmqStream]] = {"soapy": SoapyRadio, "rtl_tcp": RtlTcp, "zmq": ZmqStream}


def main(descriptor: int) -> None:
    logging.basicConfig(format="bandwatch: %(message)s")
    link: Link[Request] = Link(socket.socket(fileno=descriptor), msgspec.json.Decoder(Request))
    try:
        request = link.receive(None)
    except EOFError:
        return
    tunes: queue.SimpleQueue[SourceOptions | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(link, tunes), daemon=True).start()
    try:
        if isinstance(request, Open):
            _capture(request, link, tunes)
        elif isinstance(request, Discover):
            _discover(request, link)
    except (InputError, SourceLost, DriverError) as error:
        link.send(Failed(str(error)))


def _listen(link: Link[Request], tunes: "queue.SimpleQueue[SourceOptions | None]") -> None:
    """Pass on retunes until the parent closes the link or dies, then end this process even if the driver hangs."""
    try:
        while isinstance(request := link.receive(None), Tune):
            tunes.put(request.changes)
    except EOFError:
        tunes.put(None)
    time.sleep(CLOSE_S)
    os._exit(1)


def _capture(request: Open, link: Link[Request], tunes: "queue.SimpleQueue[SourceOptions | None]") -> None:
    ring = Ring(request.slots, request.slot_samples, request.ring_descriptor)
    radio: Radio = _RADIOS[request.source.partition(":")[0]](request.source, request.options)
    try:
        link.send(Opened(radio.sample_format.name, radio.tuning))
        reader = Reader(radio, ring, link.send, request.options, request.origin_s)
        while True:
            if tunes.empty():
                reader.step()
            elif (changes := tunes.get()) is not None:
                reader.tune(changes)
            else:
                return
    except SourceLost as error:
        # Said before closing, which may hang.
        reader.flush()
        link.send(Failed(str(error)))
    finally:
        radio.close()


def _discover(request: Discover, link: Link[Request]) -> None:
    library = Library()
    drivers = library.drivers()
    if not drivers or request.driver not in (None, *drivers):
        missing = f"no driver {request.driver!r}" if request.driver else "no drivers"
        raise InputError(f"SoapySDR has {missing}. {INSTALL_DRIVER}")
    chosen = [request.driver] if request.driver else drivers
    for driver in chosen:
        if driver not in request.skip:
            link.send(Searching(driver))
            for details in library.enumerate(f"driver={driver}"):
                link.send(Found(details))
    link.send(Searched(tuple(driver for driver in chosen if driver in request.skip)))


if __name__ == "__main__":
    main(int(sys.argv[1]))
    # Drivers' threads and destructors can hang or crash an ordinary exit.
    os._exit(0)
