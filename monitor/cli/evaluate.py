"""`bandwatch evaluate`: measurements of the models."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.engine_options import Device, Models, NoveltyThreshold, make_settings
from monitor.cli.papers import hcpl, waveform
from monitor.cli.progress import progress_bars
from monitor.cli.train import Which

evaluate = typer.Typer(
    help="Measure the recognisers on generated signals or your recordings, or rerun the papers' experiments.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
evaluate.command()(hcpl)
evaluate.command()(waveform)


@evaluate.command()
def field(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write results.json and plots there.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A tenth of the signals, and 5 s of noise.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Device = "auto",
    models: Models = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """Detection, false alarms, naming, rejection and calibration through the whole pipeline, as JSON."""
    from models.recognition.recognisers import load_recognisers
    from monitor.core.outputs import make_folder, refuse_existing, write_all_new
    from monitor.lab.evaluation import field as trials
    from monitor.lab.evaluation.figures import figures

    settings = make_settings(None, novelty_threshold)
    recognisers = load_recognisers(device, models)
    if out:
        make_folder(out)
        refuse_existing(*(out / name for name in ("results.json", "curves.png", "confusion.png")))
    with progress_bars() as bars:
        task = bars.add_task("Scenes")
        size = trials.QUICK if quick else trials.FULL
        results = trials.evaluate(
            recognisers, settings, size, seed, lambda done, total: bars.update(task, completed=done, total=total)
        )
    text = json.dumps(results, indent=2)
    print(text)
    if out:
        files = {"results.json": f"{text}\n".encode(), **figures(results)}
        write_all_new({out / name: content for name, content in files.items()})


@evaluate.command()
def recordings(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Annotated SigMF, as for `train --data`.")],
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="YOURS=OURS", help="Take a label of yours as one of ours, or as `skip`. Repeatable."),
    ] = None,
    recogniser: Annotated[Which, typer.Option(help="Whose labels to score.")] = Which.WAVEFORM,
    device: Device = "auto",
    models: Models = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """How many of your annotations are found, set apart and named right, and the alerts raised, as JSON."""
    from models.recognition.recognisers import load_recognisers
    from monitor.cli.progress import stages
    from monitor.lab.evaluation import recordings as scoring
    from monitor.offline.training_set import parse_renames, read_boxes
    from monitor.offline.windows import class_names

    settings = make_settings(None, novelty_threshold)
    recognisers = load_recognisers(device, models)
    classes = class_names(recognisers, recogniser)
    boxes, left_out = read_boxes(folder, classes, parse_renames(label or [], classes), "score")
    with progress_bars() as bars:
        results = scoring.evaluate(folder, boxes, recognisers, recogniser, settings, stages(bars))
    print(json.dumps(results | {"left_out": left_out}, indent=2))


class Part(StrEnum):
    attacks = "attacks"
    ordinary = "ordinary"


@evaluate.command()
def harm(
    only: Annotated[Part | None, typer.Option(help="Run one of the two parts.")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="A tenth of the attacks at 6 dB, and of the ordinary bands.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Device = "auto",
    models: Models = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """How many attacks on a link raise an alert, and the false alerts in an hour of ordinary bands, as JSON."""
    from models.recognition.recognisers import load_recognisers
    from monitor.cli.progress import stages
    from monitor.lab.evaluation import harm as trials

    settings = make_settings(None, novelty_threshold)
    recognisers, size = load_recognisers(device, models), trials.QUICK if quick else trials.FULL
    with progress_bars() as bars:
        parts = {
            name: run(recognisers, settings, size, seed, stages(bars))
            for name, run in trials.PARTS.items()
            if only in (None, name)
        }
    print(json.dumps({"seed": seed, "novelty_threshold": settings.novelty_threshold, **parts}, indent=2))


@evaluate.command()
def emitters(
    minutes: Annotated[float, typer.Option(min=2, max=600, help="The length of the scene.")] = 10,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Device = "auto",
    models: Models = None,
) -> None:
    """How well the emissions of twelve generated transmitters are told apart, and their periods found, as JSON."""
    import numpy as np

    from models.recognition.recognisers import load_recognisers
    from monitor.lab.evaluation.emitters import twelve

    results = twelve(np.random.default_rng(seed), 60 * minutes, load_recognisers(device, models))
    print(json.dumps({"seed": seed, "minutes": minutes, **results}, indent=2))


@evaluate.command()
def measuring(
    quick: Annotated[bool, typer.Option("--quick", help="A twentieth of the signals.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """How exactly parameters are measured, and the protocols named in an hour of signals that follow none, as JSON."""
    from monitor.cli.progress import stages
    from monitor.lab.evaluation import measuring as trials

    with progress_bars() as bars:
        results = trials.evaluate(trials.QUICK if quick else trials.FULL, seed, stages(bars))
    print(json.dumps(results, indent=2))


@evaluate.command()
def families(
    examples: Annotated[int, typer.Option(min=1000, max=1_000_000, help="To train each network on.")] = 20_000,
    epochs: Annotated[int, typer.Option(min=1)] = 12,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    work: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the examples there, to resume.")] = None,
    device: Device = "auto",
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """Leave each waveform class out of training in turn, and see how often it is then called unknown."""
    from tempfile import TemporaryDirectory

    from models.dsp.devices import choose_device
    from models.training.families import leave_each_out
    from monitor.cli.progress import stages

    threshold, where = make_settings(None, novelty_threshold).novelty_threshold, choose_device(device)
    with TemporaryDirectory() as scratch, progress_bars() as bars:
        results = leave_each_out(examples, epochs, seed, threshold, where, work or Path(scratch), stages(bars))
    print(json.dumps(results, indent=2))
