"""A model on disk: safetensors arrays, and a JSON card that says what they are. Nothing in it is executed."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
from safetensors.numpy import save

from models.core.arrays import Array
from models.core.atomic import write_atomically
from models.core.errors import ModelError

FORMAT_VERSION = 1

T = TypeVar("T")


def write(path: Path, arrays: dict[str, Array], card: dict[str, Any]) -> None:
    """The file appears whole or not at all, also if several processes write it at once."""
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    write_atomically({path: save(contiguous, {"bandwatch": json.dumps({"format_version": FORMAT_VERSION, **card})})})


def read(path: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "np") as file:
            card = json.loads((file.metadata() or {})["bandwatch"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise ModelError(
            f"{path} is not a readable bandwatch model ({error}). Make it again with `bandwatch train`."
        ) from error
    if card.get("format_version") != FORMAT_VERSION:
        raise ModelError(f"{path} has model format {card.get('format_version')}. Upgrade bandwatch to read it.")
    return arrays, card


def pack(prefix: str, record: Any) -> dict[str, Array]:
    """A dataclass of arrays, under names that `unpack` finds again."""
    return {f"{prefix}.{field.name}": getattr(record, field.name) for field in fields(record)}


def section(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    """The arrays under a prefix. Half precision is only for storage."""
    return {
        name.removeprefix(prefix + "."): array.astype(np.float32) if array.dtype == np.float16 else array
        for name, array in arrays.items()
        if name.startswith(prefix + ".")
    }


def unpack(prefix: str, record_type: type[T], arrays: dict[str, Array]) -> T:
    return record_type(**section(prefix, arrays))
