"""PyQt's type stubs mark every pointer as optional, also those that Qt never leaves null."""

from typing import TypeVar

T = TypeVar("T")


def present(value: T | None) -> T:
    assert value is not None
    return value
