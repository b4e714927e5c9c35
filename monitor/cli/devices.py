"""`bandwatch devices`: the radios that can be opened."""

import sys
from typing import Annotated

import msgspec
import typer

from monitor.capture.discovery import find_devices


def devices(
    driver: Annotated[str | None, typer.Option(metavar="NAME", help="Ask this SoapySDR driver alone.")] = None,
    network: Annotated[bool, typer.Option("--network", help="Also ask drivers that search the network.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each radio.")] = False,
) -> None:
    """List radios, each with the SOURCE that opens it."""
    found = find_devices(driver, network=network)
    width = max((len(device.source) for device in found.devices), default=0)
    for device in found.devices:
        print(msgspec.json.encode(device).decode() if json else f"{device.source:<{width}}  {device.label}")
    if not found.devices:
        print("No radios found. Check the cable, and that the radio's SoapySDR driver is installed.", file=sys.stderr)
    if found.skipped:
        print(
            f"Not asked, since they search the network: {', '.join(found.skipped)}. Add --network to ask them.",
            file=sys.stderr,
        )
