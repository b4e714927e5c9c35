"""`bandwatch evaluate hcpl` and `bandwatch evaluate waveform`: the experiments of the two papers."""

import io
import json
import math
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import platformdirs
import typer

from models.core.labels import JAMMERS
from models.papers.hcpl.cells import EXPERIMENTS, METHODS, PUBLISHED_EPOCHS, SHORT_EPOCHS, Cell, Experiment
from monitor.cli.engine_options import Device
from monitor.cli.progress import progress_bars, stages
from monitor.core.errors import InputError
from monitor.core.outputs import make_folder, write_all_new

_WAVEFORM_PUBLISHED_EPOCHS = 45
_RESULTS = "results.json"
_PICTURES = {
    "hcpl": ("hcpl-curves.png", "hcpl-openness.png", "hcpl-features.png"),
    "waveform": ("waveform-closed-set.png", "waveform-confusion.png", "waveform-open-set.png"),
}

Published = Annotated[bool, typer.Option("--published", help="Train on the paper's own schedule.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the table.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Also write results.json and plots there.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the results that --out holds.")]
Work = Annotated[
    Path | None, typer.Option(metavar="DIR", help="For networks and examples, to resume. [default: your cache folder]")
]


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(item.strip().lower() for item in text.split(",") if item.strip()))


def _names(option: str, text: str, choices: Collection[str]) -> tuple[str, ...]:
    """In the order of `choices`, so that the order of typing cannot change a result."""
    if wrong := [name for name in _items(text) or [text] if name not in choices]:
        raise InputError(f"{option} has no choice {wrong[0]!r}. Choose from {', '.join(choices)}.")
    return tuple(name for name in choices if name in _items(text))


def _numbers(option: str, text: str, kind: Callable[[str], Any], low: float, high: float) -> tuple[Any, ...]:
    try:
        numbers = tuple(map(kind, _items(text)))
    except ValueError:
        numbers = (math.nan,)
    if not numbers or not all(low <= number <= high for number in numbers):
        raise InputError(f"{option} is {text!r}. Give numbers from {low} to {high}, with commas between them.")
    return numbers


def _experiment(
    name: str, method: str | None, known: str | None, unknown: str | None, center: str | None, radius: str | None
) -> Experiment:
    if name not in EXPERIMENTS:
        raise InputError(f"There is no experiment {name!r}. Choose from {', '.join(EXPERIMENTS)}.")
    changes: dict[str, Any] = {}
    if method is not None:
        changes["methods"] = _names("--method", method, METHODS)
    if known is not None:
        changes |= {"known": _numbers("--known", known, int, 2, 8), "unknown": None}
    if unknown is not None:
        if known is not None:
            raise InputError("--unknown names one split, and --known draws several. Give only one of them.")
        changes["unknown"] = _names("--unknown", unknown, JAMMERS)
        if len(changes["unknown"]) > len(JAMMERS) - 2:
            raise InputError("--unknown leaves fewer than two known classes. Name at most seven.")
    if center is not None:
        changes["center_weights"] = _numbers("--center-weight", center, float, 0, 100)
    if radius is not None:
        changes["radius_weights"] = _numbers("--radius-weight", radius, float, 0, 100)
    return replace(EXPERIMENTS[name], **changes)


def _earlier(out: Path, name: str) -> list[Path]:
    return [path for path in (out / file for file in (_RESULTS, *_PICTURES[name])) if path.exists()]


@contextmanager
def _folders(name: str, out: Path | None, force: bool, work: Path | None) -> Iterator[Path]:
    """Gives the work folder, once it is clear that the results can be written."""
    from models.papers.store import VERSION

    if out:
        make_folder(out)
        if (taken := _earlier(out, name)) and not force:
            raise InputError(f"{taken[0]} already exists. Choose another --out, or replace it with --force.")
    folder = (work or platformdirs.user_cache_path("bandwatch") / "papers") / f"{name}-{VERSION}"
    make_folder(folder)
    try:
        yield folder
    except OSError as error:
        raise InputError(f"Cannot work in {folder}: {error.strerror}. Make room, or choose another --work.") from error


def _write(out: Path, name: str, results: dict[str, Any], figures: dict[str, Any]) -> None:
    files = {_RESULTS: json.dumps(results).encode() + b"\n"}
    for file, figure in figures.items():
        figure.savefig(picture := io.BytesIO(), format="png", dpi=80)
        files[file] = picture.getvalue()
    for path in _earlier(out, name):
        path.unlink()
    write_all_new({out / file: content for file, content in files.items()})


def hcpl(
    experiment: Annotated[str, typer.Argument(help=f"{', '.join(EXPERIMENTS)}. The options narrow it.")] = "methods",
    method: Annotated[str | None, typer.Option(metavar="NAMES", help=f"Of {', '.join(METHODS)}.")] = None,
    known: Annotated[str | None, typer.Option(metavar="COUNTS", help="The N of Jamming-N, such as 3,5,7.")] = None,
    unknown: Annotated[
        str | None, typer.Option(metavar="NAMES", help=f"One split: its unknown classes, of {', '.join(JAMMERS)}.")
    ] = None,
    splits: Annotated[int, typer.Option(min=1, max=9, help="How many seeded splits of the classes.")] = 6,
    center_weight: Annotated[str | None, typer.Option(metavar="VALUES", help="Of HCPL's centre loss.")] = None,
    radius_weight: Annotated[str | None, typer.Option(metavar="VALUES", help="Of HCPL's radius loss.")] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help=f"[default: {SHORT_EPOCHS}, or {PUBLISHED_EPOCHS} with --published]")
    ] = None,
    published: Published = False,
    examples: Annotated[int, typer.Option(min=2, max=5000, help="For each class and JNR, to train and to test.")] = 500,
    seed: Seed = 0,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
    work: Work = None,
    compiled: Annotated[bool, typer.Option("--compile", help="Train faster; needs a C++ compiler.")] = False,
    device: Device = "auto",
) -> None:
    """Open-set recognition of nine jammers, after Applied Sciences 12(9) 4380. A run resumes where it stopped."""
    epochs = epochs or (PUBLISHED_EPOCHS if published else SHORT_EPOCHS)
    like = Cell("", (), epochs, "published" if published else "short", examples, seed=seed)
    cells = _experiment(experiment, method, known, unknown, center_weight, radius_weight).cells(like, splits)
    if compiled and not shutil.which(os.environ.get("CXX", "g++")):
        raise InputError("--compile needs a C++ compiler. Install g++, name another in CXX, or leave the option out.")

    from models.dsp.devices import choose_device
    from models.papers.hcpl.run import run_cell, summarise
    from monitor.lab.evaluation import hcpl_report

    where, done = choose_device(device), {}
    with _folders("hcpl", out, force, work) as folder, progress_bars() as bars:
        overall = bars.add_task("Cells", total=len(cells))
        # One pass of the network scores both `ours` and `hafrnet`, if `ours` comes first.
        for cell in sorted(cells, key=lambda cell: cell.method != "ours"):
            bars.update(overall, description=f"Cells ({cell.method}, Jamming-{len(cell.known)})")
            done[cell] = run_cell(cell, where, folder, compiled, stages(bars))
            bars.advance(overall)
            for task in set(bars.task_ids) - {overall}:
                bars.remove_task(task)
    each = [done[cell] for cell in cells]
    summary = summarise(each)
    results = each[0] if len(each) == 1 else {"summary": summary, "cells": each}
    print(json.dumps(results) if as_json else hcpl_report.table(summary))
    if out:
        _write(out, "hcpl", results, hcpl_report.figures(summary, each))


def waveform(
    epochs: Annotated[
        int | None,
        typer.Option(
            min=1,
            help=f"Of the paper's network. [default: {SHORT_EPOCHS}, or {_WAVEFORM_PUBLISHED_EPOCHS} with --published]",
        ),
    ] = None,
    published: Published = False,
    examples: Annotated[
        int | None,
        typer.Option(
            min=2, max=10_000, help="To train on, for each class and SNR. [default: 500, or 1111 if published]"
        ),
    ] = None,
    test_examples: Annotated[int, typer.Option(min=1, max=10_000, help="For each class and SNR.")] = 100,
    dense: Annotated[
        bool, typer.Option("--dense", help="The paper's network on all 65536 bins: 137 million parameters.")
    ] = False,
    seed: Seed = 0,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
    work: Work = None,
    device: Device = "auto",
) -> None:
    """Open-set classification of seven waveforms, after arXiv 2110.00252. A run resumes where it stopped."""
    from models.dsp.devices import choose_device
    from models.papers.waveform.dataset import Setup
    from models.papers.waveform.run import run
    from monitor.lab.evaluation import waveform_report

    setup = Setup(
        examples or (1111 if published else 500),
        test_examples,
        epochs or (_WAVEFORM_PUBLISHED_EPOCHS if published else SHORT_EPOCHS),
        "published" if published else "short",
        dense,
        seed,
    )
    where = choose_device(device)
    with _folders("waveform", out, force, work) as folder, progress_bars() as bars:
        results = run(setup, where, folder, stages(bars))
    print(json.dumps(results) if as_json else waveform_report.table(results))
    if out:
        _write(out, "waveform", results, waveform_report.figures(results))
