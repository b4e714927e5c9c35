"""Find the radios that SoapySDR can open."""

from dataclasses import dataclass

from monitor.capture.process import CaptureProcess
from monitor.capture.protocol import Discover, Failed, Found, Searched, Searching
from monitor.core.errors import InputError

# These drivers' searches send packets to the local network.
NETWORK_DRIVERS = (
    "remote",
    "uhd",
    "plutosdr",
    "rfspace",
    "netsdr",
    "redpitaya",
    "afedri",
    "rtltcp",
    "spyserver",
    "iris",
)
DRIVER_TIMEOUT_S = 30.0


@dataclass(frozen=True)
class Device:
    """`source` opens it; `details` is all that its driver says."""

    source: str
    label: str
    details: dict[str, str]


@dataclass(frozen=True)
class Discovery:
    """`skipped` names the installed drivers that were not asked, since they would search the network."""

    devices: tuple[Device, ...]
    skipped: tuple[str, ...]


def find_devices(driver: str | None = None, *, network: bool = False) -> Discovery:
    """Ask one driver, or all, in a process of their own. Raises InputError with what to install."""
    process = CaptureProcess(Discover(driver, () if network or driver else NETWORK_DRIVERS))
    devices: list[Device] = []
    searching = "SoapySDR"
    remedy = "Remove that driver, or ask another one alone with --driver."
    try:
        while True:
            match event := process.link.receive(DRIVER_TIMEOUT_S):
                case Searching():
                    searching = f"The {event.driver} driver"
                case Found():
                    devices.append(_device(event.details))
                case Searched():
                    return Discovery(tuple(devices), event.skipped)
                case Failed():
                    raise InputError(event.message)
                case None:
                    raise InputError(f"{searching} did not finish its search in {DRIVER_TIMEOUT_S:g} s. {remedy}")
    except EOFError:
        raise InputError(f"{searching} could not search: {process.cause_of_death()}. {remedy}") from None
    finally:
        process.stop()


def _device(details: dict[str, str]) -> Device:
    keys = ("driver", "remote", "remote:driver", "serial", "uri", "addr", "device_id")
    source = "soapy:" + ",".join(f"{key}={details[key]}" for key in keys if details.get(key))
    return Device(source, details.get("label", details.get("driver", "")), details)
