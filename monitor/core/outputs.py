"""Writing files that the user asked for. Nothing is overwritten."""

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
    try:
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
