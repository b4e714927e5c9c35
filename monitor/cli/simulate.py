"""`bandwatch simulate`: a generated scene as SigMF, with its truth as annotations."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.source_options import option_hz
from monitor.core.errors import InputError
from monitor.core.units import RATE

_MOST_SAMPLES = 1 << 25
_DEFAULT_KINDS = "qpsk,fsk,ofdm,lora,ook"
_BITS = {"cf32": None, "cs16": 16, "cs8": 8}


def simulate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The name of the SigMF pair to write.")] = Path("scene"),
    kinds: Annotated[str, typer.Option(metavar="A,B", help="One signal of each kind; see --list.")] = _DEFAULT_KINDS,
    rate: Annotated[str, typer.Option(metavar="HZ", help="Sample rate, such as 2.4M.")] = "2M",
    center: Annotated[str | None, typer.Option(metavar="HZ", help="Centre frequency, such as 433.92M.")] = None,
    duration: Annotated[float, typer.Option(metavar="SECONDS")] = 0.5,
    snr: Annotated[float, typer.Option(metavar="DB", min=-30, max=60, help="Of each signal, in its own band.")] = 20.0,
    format: Annotated[str, typer.Option(metavar="cf32|cs16|cs8")] = "cf32",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    list_kinds: Annotated[bool, typer.Option("--list", help="List the kinds and their labels.")] = False,
) -> None:
    """Write a generated scene as SigMF, with its truth as annotations."""
    import numpy as np

    from models.simulation.kinds import KINDS
    from models.simulation.scene import Receiver, render, scatter
    from monitor.formats import sigmf_out
    from monitor.schema.options import check_center, check_rate

    if list_kinds:
        print(f"{'kind':17}{'waveform':13}jamming")
        print("\n".join(f"{kind.name:17}{kind.waveform:13}{kind.jamming or '(varies)'}" for kind in KINDS.values()))
        return
    rate_hz, center_hz = option_hz("--rate", rate, RATE), option_hz("--center", center)
    check_rate(rate_hz, "--rate")
    if center_hz is not None:
        check_center(center_hz, "--center")
    if not 4096 <= duration * rate_hz <= _MOST_SAMPLES:
        raise InputError(
            f"A scene holds 4096 to {_MOST_SAMPLES:,} samples, not {duration * rate_hz:,.0f}. "
            "Change --duration or --rate."
        )
    if format not in _BITS:
        raise InputError(f"--format {format!r} cannot be written. Choose cf32, cs16 or cs8.")
    names = [name.strip().lower() for name in kinds.split(",") if name.strip()]
    if len(names) > 64:
        raise InputError(f"A scene holds at most 64 signals, not {len(names)}. Shorten --kinds.")

    rng = np.random.default_rng(seed)
    # The signals together stay some 17 dB under full scale, and the noise above the steps of an 8-bit converter.
    receiver = Receiver(rate_hz, noise_dbfs=min(-28.0, -12 - snr))
    samples, truths = render(rng, receiver, duration, scatter(rng, names, rate_hz, duration, snr))
    annotations = [
        sigmf_out.annotation(
            round(truth.start_s * rate_hz),
            round(truth.stop_s * rate_hz),
            (center_hz or 0) + truth.offset_hz,
            truth.bandwidth_hz,
            truth.waveform,
            kind=truth.kind,
            jamming=truth.jamming,
            power_dbfs=round(truth.power_dbfs, 2),
            snr_db=truth.snr_db,
        )
        for truth in truths
    ]
    unit = "Hz" if rate_hz < RATE.least_hz else ""
    recipe = f"--kinds {','.join(names)} --rate {rate_hz:.12g}{unit} --duration {duration:g} "
    recipe += f"--snr {snr:g} --format {format} --seed {seed}"
    print(
        sigmf_out.write_recording(
            out, samples, rate_hz, center_hz, annotations, f"bandwatch simulate {recipe}", bits=_BITS[format]
        )
    )
