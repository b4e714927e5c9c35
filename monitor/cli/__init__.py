"""The `bandwatch` command. Each subcommand imports what it needs when it runs, so `--help` starts at once."""

import gc
import sys

import typer

from models.core.errors import ModelError
from monitor.cli.analyze import analyze
from monitor.cli.audio import audio
from monitor.cli.baseline import baseline
from monitor.cli.bench import bench
from monitor.cli.devices import devices
from monitor.cli.emitters import emitters
from monitor.cli.evaluate import evaluate
from monitor.cli.gui import gui
from monitor.cli.history import clips, history
from monitor.cli.hub import hub
from monitor.cli.info import info
from monitor.cli.listen import listen
from monitor.cli.notify import notify
from monitor.cli.repeats import refuse_repeats
from monitor.cli.report import report
from monitor.cli.run import run
from monitor.cli.simulate import simulate
from monitor.cli.teach import teach
from monitor.cli.train import train
from monitor.core.errors import InputError

app = typer.Typer(
    help="Watch a radio band: box each emission, name it or call it unknown, and raise alerts.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(gui)
app.command()(run)
app.command()(analyze)
app.command()(audio)
app.command()(listen)
app.command()(hub)
app.command()(notify)
app.command()(history)
app.command()(emitters)
app.command()(clips)
app.command()(report)
app.command()(teach)
app.command()(baseline)
app.command()(info)
app.command()(devices)
app.command()(simulate)
app.command()(train)
app.command()(bench)
app.add_typer(evaluate, name="evaluate")
refuse_repeats(app)


def main() -> None:
    # Importing makes many objects and no garbage, so full collections only slow the start.
    gc.set_threshold(2000, 10, 40)
    try:
        app(args=sys.argv[1:] or ["gui"], prog_name="bandwatch")
    except (InputError, ModelError) as error:
        print(f"bandwatch: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        # Or the interpreter would go through every object once more as it ends.
        gc.freeze()
