"""How fast a scan covers a band, what it finds, and its memory, over the real drivers on stand-ins for the hardware.

    python benchmarks/scan_radios.py [rtlsdr] [hackrf] [passes] [wide]

It needs g++, and Debian's soapysdr0.8-module-rtlsdr and soapysdr0.8-module-hackrf. The stand-ins take the time that is
stated for the hardware to retune. Each station is steady, and 10 dB above the noise in its own band. Run it on a quiet
machine: the stand-in, the capture process and the engine all work in real time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.simulation.scene import Receiver, Transmission, transmit

DRIVERS = Path(__file__).parent.parent / "tests/monitor/sources/drivers"
NOISE_DBFS, SNR_DB, CLIP_S = -37.6, 10.0, 0.2
KINDS = (("steady-qpsk", 25e3), ("steady-gmsk", 200e3), ("steady-ofdm", 1e6), ("wide-fm", 150e3))


@dataclass(frozen=True)
class Case:
    driver: str
    rate_hz: float
    low_hz: float
    high_hz: float
    stations: int
    duration_s: float


CASES = {
    "rtlsdr": Case("rtlsdr", 2.4e6, 300e6, 500e6, 16, 45),
    "hackrf": Case("hackrf", 20e6, 1e9, 3e9, 16, 45),
    "passes": Case("rtlsdr", 2.4e6, 430e6, 435e6, 2, 60),
    "wide": Case("hackrf", 20e6, 1e6, 6e9, 160, 180),
}


def plug_in(driver: str, folder: Path) -> dict[str, str]:
    """The environment in which that driver, and no other, loads over its stand-in."""
    modules = Path("/usr/lib").glob("*/SoapySDR/modules0.8/*")
    module = next(path for path in modules if path.name.lower() == f"lib{driver}support.so")
    (folder / "modules").mkdir()
    (folder / "modules" / module.name).symlink_to(module)
    library = folder / f"lib{driver}.so.0"
    flags = ["-shared", "-fPIC", "-O3", "-march=native", "-fcx-limited-range", "-pthread"]
    subprocess.run(["g++", *flags, DRIVERS / f"lib{driver}.cpp", "-o", library], check=True)
    library.with_suffix(".2").symlink_to(library)
    return {
        "SOAPY_SDR_ROOT": str(folder / "none"),
        "SOAPY_SDR_PLUGIN_PATH": str(folder / "modules"),
        "LD_LIBRARY_PATH": str(folder),
        "STAND_IN_FOLDER": str(folder),
    }


def put_on_air(case: Case, folder: Path) -> list[tuple[float, float]]:
    """The frequency and width of each station. They lie at random in equal slots, and keep out of the GNSS bands."""
    rng, slot_hz = np.random.default_rng(1), (case.high_hz - case.low_hz) / case.stations
    for kind, width_hz in KINDS:
        sent = Transmission(kind, 0, width_hz, 0, CLIP_S, SNR_DB)
        transmit(rng, sent, Receiver(case.rate_hz, NOISE_DBFS))[0].astype(np.complex64).tofile(folder / kind)
    stations = [
        (round(case.low_hz + (n + rng.uniform(0.25, 0.75)) * slot_hz), *KINDS[n % len(KINDS)])
        for n in range(case.stations)
    ]
    stations = [each for each in stations if not (1160e6 < each[0] < 1305e6 or 1555e6 < each[0] < 1615e6)]
    (folder / "stations").write_text("".join(f"{hz} {folder / kind}\n" for hz, kind, _ in stations))
    return [(hz, width_hz) for hz, _, width_hz in stations]


def memory_mb(pid: int) -> float:
    """Resident, of a process and its children. The ring, which two of them share, counts twice."""
    children = [child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()]
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(memory_mb(int(child)) for child in children)


def measure(name: str, case: Case) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        environment, stations = os.environ | plug_in(case.driver, folder), put_on_air(case, folder)
        command = [sys.executable, "-m", "monitor", "run", f"soapy:driver={case.driver}", "--json"]
        command += ["--scan", f"{case.low_hz:.0f}:{case.high_hz:.0f}", "--duration", str(case.duration_s)]
        command += ["--data-dir", str(folder / "data"), "--publish", f"ipc://{folder}/messages"]
        emissions, alerts, statuses, last_start_s = {}, [], [], 0.0
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            for message in map(json.loads, process.stdout or ()):
                if message["type"] == "emission":
                    last_start_s = last_start_s if message["id"] in emissions else message["stream_s"]
                    emissions[message["id"]] = message
                elif message["type"] == "alert":
                    alerts += [message["message"]] * (message["state"] == "raised")
                elif message["state"] == "running" and message["stream_s"] < case.duration_s - 1:
                    statuses.append(message | {"memory_mb": memory_mb(process.pid)})
    centers_hz = np.array([each["center_hz"] for each in emissions.values()])
    counts = [int((abs(centers_hz - hz) < width_hz / 4).sum()) for hz, width_hz in stations]
    first, last, span_hz = statuses[len(statuses) // 4], statuses[-1], case.high_hz - case.low_hz
    revisit_s = last["scan"]["revisit_s"]
    print(f"{name}: {span_hz / 1e6:,.0f} MHz in {last['scan']['hops']} hops, {last['scan']['pass']:,} passes")
    print(
        f"  revisit {revisit_s:.3f} s at the end, long visits included: {span_hz / revisit_s / 1e6:,.0f} MHz a second"
    )
    print(f"  {sum(map(bool, counts))} of {len(stations)} stations found, the last at {last_start_s:.1f} s")
    print(f"  {len(emissions) - sum(map(bool, counts))} other emissions, {len(alerts)} alerts", *alerts, sep="\n    ")
    print(
        f"  memory {first['memory_mb']:.0f} MB at pass {first['scan']['pass']}, {last['memory_mb']:.0f} MB at the end, "
        f"{max(each['memory_mb'] for each in statuses):.0f} MB at most"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} [default: all]")
    for name in parser.parse_args().cases or CASES:
        measure(name, CASES[name])


if __name__ == "__main__":
    main()
