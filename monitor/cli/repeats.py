"""An option that holds one value may be given once. Typer by itself keeps the last."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from monitor.core.errors import InputError


class _Command(TyperCommand):
    # The context's class is Click's or Typer's own, by the version of Typer.
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and _holds_one_value(option):
                names = "/".join([*option.opts, *option.secondary_opts])
                raise InputError(f"{names} is given {count} times, and takes one value. Give it once.")
        return super().parse_args(ctx, args)


def _holds_one_value(option: TyperOption) -> bool:
    """A plain flag means the same however often it is given. One with a `--no-` form may not."""
    return bool(option.secondary_opts) if option.is_flag else not option.multiple


def refuse_repeats(app: typer.Typer) -> None:
    """Applies to every command that has been added to the app, at any depth."""
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeats(group.typer_instance)
