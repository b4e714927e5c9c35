"""`bandwatch train`."""

import shutil
import sys
from collections import Counter
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from monitor.cli.engine_options import Device
from monitor.cli.progress import progress_bars, stages
from monitor.core.errors import InputError
from monitor.core.outputs import make_folder


class Which(StrEnum):
    WAVEFORM = "waveform"
    JAMMING = "jamming"


def train(
    recogniser: Annotated[Which, typer.Argument(help="The recogniser to make.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model; pass it to --models.")] = Path(
        "trained"
    ),
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also train on the annotated SigMF recordings in this folder.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="YOURS=OURS", help="Take a label in --data as one of ours, or as `skip`. Repeatable."),
    ] = None,
    new_class: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Make this label in --data a class of the recogniser. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    examples: Annotated[int | None, typer.Option(min=200, max=5_000_000, help="[default: as shipped]")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="[default: as shipped]")] = None,
    work: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For examples and checkpoints. [default: your cache folder]")
    ] = None,
    keep_work: Annotated[bool, typer.Option("--keep-work", help="Keep the examples when done.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a model that is already there.")] = False,
    device: Device = "auto",
) -> None:
    """Train a recogniser on generated signals and your own. An interrupted run resumes when it is started again."""
    from models.dsp.devices import choose_device
    from models.recognition.recognisers import model_path
    from models.training import train as training
    from models.training.recipe import DEFAULTS
    from monitor.offline import training_set
    from monitor.site.names import checked_name

    shipped = DEFAULTS[recogniser]
    examples = examples or shipped.examples
    validation = max(100, shipped.validation * min(examples, shipped.examples) // shipped.examples)
    recipe = replace(shipped, seed=seed, examples=examples, validation=validation, epochs=epochs or shipped.epochs)
    recipe = replace(
        recipe, new_classes=tuple(dict.fromkeys(checked_name(name).casefold() for name in new_class or ()))
    )
    where, path = choose_device(device), model_path(out, recogniser)
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Choose another --out, or replace it with --force.")
    if label and not data:
        raise InputError("--label renames the labels of your recordings. Give their folder with --data.")
    if new_class and not data:
        raise InputError("--new-class learns a label from your recordings. Give their folder with --data.")
    own = None
    if data:
        renames = training_set.parse_renames(label or [], recipe.classes)
        boxes, left_out = training_set.read_boxes(data, recipe.classes, renames)
        with progress_bars() as bars:
            advance = stages(bars)("Cutting out your annotations", len(boxes))
            own, barren = training_set.examples_of(boxes, recipe, advance)
        for name in recipe.new_classes:
            if recipe.classes.index(name) not in own.training["label"]:
                raise InputError(f"{data} has no annotation labelled {name!r} to learn from. Check --new-class.")
        for reason, count in (left_out + Counter({"silent or too short to judge": barren})).items():
            print(f"Left out {count} annotation(s): {reason}.", file=sys.stderr)
    make_folder(out)
    folder = training.work_folder(work or platformdirs.user_cache_path("bandwatch") / "training", recipe)
    make_folder(folder)

    with progress_bars() as bars:
        card = training.train(recipe, where, folder, path, stages(bars), own)
    if not keep_work:
        shutil.rmtree(folder)
    print(f"{path}: {card['validation_accuracy_from_10_db']:.1%} of validation examples named right from 10 dB")
    if own:
        accuracy = card["recorded"]["held_out_accuracy"]
        print(
            f"Trained on {card['recorded']['examples']:,} cut-outs of your annotations. "
            + (
                "None was held out: that takes five of one class."
                if accuracy is None
                else f"Of those held out, {accuracy:.1%} are named right."
            )
        )
