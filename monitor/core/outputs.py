"""Writing files that the user asked for. Nothing is overwritten, and a failure leaves nothing in the way of a retry."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from monitor.core.errors import InputError


def refuse_existing(*paths: Path) -> None:
    """Check before the work, so that none is done in vain."""
    for path in paths:
        if path.exists():
            raise InputError(f"{path} already exists. Choose another name, or remove it first.")
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent}. Create it, or choose another place.")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}. Choose another place.") from error


def write_new(path: Path, content: bytes) -> None:
    write_all_new({path: content})


def write_all_new(contents: Mapping[Path, bytes | Iterable[bytes]]) -> None:
    """Writes these files in this order, or leaves none of them. A large one can come in pieces."""
    try:
        with ExitStack() as undo:
            for path, content in contents.items():
                with path.open("xb") as file:
                    undo.callback(path.unlink, missing_ok=True)
                    file.writelines([content] if isinstance(content, bytes) else content)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check the disk, or choose another place.") from error
