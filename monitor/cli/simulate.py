"""`bandwatch simulate`: a generated scene as SigMF, with its truth as annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.source_options import option_hz
from monitor.core.errors import InputError
from monitor.core.units import RATE

if TYPE_CHECKING:
    from models.core.arrays import IQ
    from models.simulation.scene import Truth

_MOST_SAMPLES = 1 << 25
_DEFAULT_KINDS = "qpsk,fsk,ofdm,lora,ook"
_BITS = {"cf32": None, "cs16": 16, "cs8": 8}


@dataclass(frozen=True)
class _Made:
    """`recipe` holds the options that make it again."""

    samples: "IQ"
    rate_hz: float
    center_hz: float | None
    truths: Sequence["Truth"]
    recipe: str


def _scattered(seed: int, kinds: str, rate: str, duration_s: float, snr_db: float) -> _Made:
    import numpy as np

    from models.simulation.scene import Receiver, render, scatter
    from monitor.schema.options import check_rate

    rate_hz = option_hz("--rate", rate, RATE)
    check_rate(rate_hz, "--rate")
    if not 4096 <= duration_s * rate_hz <= _MOST_SAMPLES:
        raise InputError(
            f"A scene holds 4096 to {_MOST_SAMPLES:,} samples, not {duration_s * rate_hz:,.0f}. "
            "Change --duration or --rate."
        )
    names = [name.strip().lower() for name in kinds.split(",") if name.strip()]
    if len(names) > 64:
        raise InputError(f"A scene holds at most 64 signals, not {len(names)}. Shorten --kinds.")

    rng = np.random.default_rng(seed)
    # The signals together stay some 17 dB under full scale, and the noise above the steps of an 8-bit converter.
    receiver = Receiver(rate_hz, noise_dbfs=min(-28.0, -12 - snr_db))
    samples, truths = render(rng, receiver, duration_s, scatter(rng, names, rate_hz, duration_s, snr_db))
    unit = "Hz" if rate_hz < RATE.least_hz else ""
    recipe = f"--kinds {','.join(names)} --rate {rate_hz:.12g}{unit} --duration {duration_s:g} --snr {snr_db:g}"
    return _Made(samples, rate_hz, None, truths, recipe)


def _busy(seed: int, family: str) -> _Made:
    import numpy as np

    from models.simulation.busy import FAMILIES

    if family not in FAMILIES:
        raise InputError(f"--scene {family!r} is not a family of scenes. Choose from: {', '.join(FAMILIES)}.")
    scene = FAMILIES[family](np.random.default_rng(seed))
    return _Made(scene.samples, scene.sample_rate_hz, scene.center_hz, scene.truths, f"--scene {family}")


def _annotation(truth: "Truth", rate_hz: float, center_hz: float | None) -> dict[str, Any]:
    from models.simulation.busy.band import Sent
    from monitor.formats import sigmf_out

    return sigmf_out.annotation(
        round(truth.start_s * rate_hz),
        round(truth.stop_s * rate_hz),
        (center_hz or 0) + truth.offset_hz,
        truth.bandwidth_hz,
        truth.waveform,
        kind=truth.kind,
        jamming=truth.jamming,
        power_dbfs=round(truth.power_dbfs, 2),
        snr_db=round(truth.snr_db, 2),
        transmitter=truth.transmitter if isinstance(truth, Sent) else None,
    )


def simulate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The name of the SigMF pair to write.")] = Path("scene"),
    scene: Annotated[
        str | None,
        typer.Option(metavar="FAMILY", help="A busy band: raster, packets, tdma, cellular, hf or clipping."),
    ] = None,
    kinds: Annotated[
        str | None, typer.Option(metavar="A,B", help=f"One signal of each kind; see --list. Default: {_DEFAULT_KINDS}.")
    ] = None,
    rate: Annotated[str | None, typer.Option(metavar="HZ", help="Sample rate, such as 2.4M. Default: 2M.")] = None,
    center: Annotated[str | None, typer.Option(metavar="HZ", help="Centre frequency, such as 433.92M.")] = None,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="Default: 0.5.")] = None,
    snr: Annotated[
        float | None, typer.Option(metavar="DB", min=-30, max=60, help="Of each signal, in its own band. Default: 20.")
    ] = None,
    format: Annotated[str, typer.Option(metavar="cf32|cs16|cs8")] = "cf32",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    list_kinds: Annotated[bool, typer.Option("--list", help="List the kinds and their labels.")] = False,
) -> None:
    """Write a generated scene as SigMF, with its truth as annotations."""
    from models.simulation.kinds import KINDS
    from monitor.formats import sigmf_out
    from monitor.schema.options import check_center

    if list_kinds:
        print(f"{'kind':17}{'waveform':13}jamming")
        print("\n".join(f"{kind.name:17}{kind.waveform:13}{kind.jamming or '(varies)'}" for kind in KINDS.values()))
        return
    center_hz = option_hz("--center", center)
    if center_hz is not None:
        check_center(center_hz, "--center")
    if format not in _BITS:
        raise InputError(f"--format {format!r} cannot be written. Choose cf32, cs16 or cs8.")
    if scene is None:
        made = _scattered(
            seed,
            _DEFAULT_KINDS if kinds is None else kinds,
            "2M" if rate is None else rate,
            0.5 if duration is None else duration,
            20.0 if snr is None else snr,
        )
    else:
        options = {"--kinds": kinds, "--rate": rate, "--duration": duration, "--snr": snr}
        if given := [name for name, value in options.items() if value is not None]:
            raise InputError(f"--scene draws its own signals, rate and length. Leave out {', '.join(given)}.")
        made = _busy(seed, scene.lower())

    center_hz = made.center_hz if center_hz is None else center_hz
    annotations = [_annotation(truth, made.rate_hz, center_hz) for truth in made.truths]
    description = f"bandwatch simulate {made.recipe} --format {format} --seed {seed}"
    print(
        sigmf_out.write_recording(
            out, made.samples, made.rate_hz, center_hz, annotations, description, bits=_BITS[format]
        )
    )
