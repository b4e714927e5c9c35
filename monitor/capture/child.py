"""The capture process. A driver can hang or crash here without taking the monitor with it."""

import itertools
import logging
import os
import socket
import sys
import threading
import time

import msgspec

from monitor.capture.operator import Operator
from monitor.capture.orders import Orders
from monitor.capture.process import CLOSE_S
from monitor.capture.protocol import (
    Discover,
    Failed,
    Favour,
    Found,
    Link,
    Look,
    Open,
    Request,
    Searched,
    Searching,
    Tune,
)
from monitor.capture.ring import Ring
from monitor.core.errors import InputError
from monitor.sources.demo_radio import DemoRadio
from monitor.sources.radio import Radio, SourceLost
from monitor.sources.rtl_tcp import RtlTcp
from monitor.sources.soapy.device import SoapyRadio
from monitor.sources.soapy.library import INSTALL_DRIVER, DriverError, Library
from monitor.sources.zmq_stream import ZmqStream

_RADIOS: dict[str, type[SoapyRadio | RtlTcp | ZmqStream | DemoRadio]] = {
    "soapy": SoapyRadio,
    "rtl_tcp": RtlTcp,
    "zmq": ZmqStream,
    "demo": DemoRadio,
}


def main(descriptor: int) -> None:
    logging.basicConfig(format="bandwatch: %(message)s")
    link: Link[Request] = Link(socket.socket(fileno=descriptor), msgspec.json.Decoder(Request))
    try:
        request = link.receive(None)
    except EOFError:
        return
    orders = Orders()
    threading.Thread(target=_listen, args=(link, orders), daemon=True).start()
    try:
        if isinstance(request, Open):
            _capture(request, link, orders)
        elif isinstance(request, Discover):
            _discover(request, link)
    except (InputError, SourceLost, DriverError) as error:
        link.send(Failed(str(error)))


def _listen(link: Link[Request], orders: Orders) -> None:
    """Pass on requests until the parent closes the link or dies, then end this process even if the driver hangs."""
    try:
        while True:
            match request := link.receive(None):
                case Tune():
                    orders.tunes.put(request.changes)
                case Look():
                    orders.looks.append(request)
                case Favour():
                    orders.favoured = itertools.cycle(request.places)
    except EOFError:
        orders.tunes.put(None)
    time.sleep(CLOSE_S)
    os._exit(1)


def _capture(request: Open, link: Link[Request], orders: Orders) -> None:
    ring = Ring(request.slots, request.slot_samples, request.ring_descriptor)
    radio: Radio = _RADIOS[request.source.partition(":")[0]](request.source, request.options)
    try:
        operator = Operator(radio, ring, link.send, request, orders)
        try:
            operator.run()
        except SourceLost as error:
            # Said before closing, which may hang.
            operator.flush()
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
