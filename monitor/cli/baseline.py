"""`bandwatch baseline`: the saved noise floors."""

import sys
from typing import Annotated

import typer

from monitor.cli.engine_options import ConfigFile, DataDir
from monitor.cli.history import existing_folder


def baseline(
    words: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="Only those whose receiver holds this text, such as '433.92 MHz'.")
    ] = "",
    forget: Annotated[
        bool, typer.Option("--forget", help="Forget them. The floor as it is now is saved next.")
    ] = False,
    data_dir: DataDir = None,
    config_file: ConfigFile = None,
) -> None:
    """List the saved noise floors, or forget them after a change of antenna or site."""
    from monitor.site.baselines import forget_baselines, list_baselines

    folder = existing_folder(data_dir, config_file)
    chosen = [each for each in list_baselines(folder) if words.casefold() in each.receiver.casefold()]
    if forget and chosen:
        forget_baselines(folder, [each.receiver for each in chosen])
    for each in chosen:
        print(f"{each.saved_at:%Y-%m-%d %H:%M:%S}  {each.noise_dbfs:6.1f} dBFS  {each.receiver}")
    print(f"{len(chosen)} baseline(s) {'forgotten' if forget else 'saved'} in {folder}.", file=sys.stderr)
