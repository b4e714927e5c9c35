"""Progress bars, on standard error."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


def progress_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    return Progress(
        *Progress.get_default_columns(), TimeElapsedColumn(), console=Console(stderr=True), redirect_stdout=False
    )


def stages(bars: "Progress") -> Callable[[str, int], Callable[[int], None]]:
    """For work in stages: `stage(name, total)` adds a bar and gives the function that advances it."""

    def stage(name: str, total: int) -> Callable[[int], None]:
        task = bars.add_task(name, total=total)
        return lambda count: bars.advance(task, count)

    return stage
