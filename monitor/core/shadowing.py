"""`models` and `gui` are common names, so a user's own package can hide ours."""

from importlib.util import find_spec
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def shadowing(package: str) -> str | None:
    """The cause and the remedy, if importing `package` would not give bandwatch's. Runs none of its code."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return None
    found = Path(spec.origin)
    if found.resolve() == (_ROOT / package / "__init__.py").resolve():
        return None
    return (
        f"{found.parent if found.stem == '__init__' else found} hides bandwatch's own package `{package}`. "
        "Rename it, or keep its folder off Python's path: run from another folder, and check PYTHONPATH."
    )
