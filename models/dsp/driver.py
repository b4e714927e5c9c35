"""Choosing the device without importing torch, on a machine that has no GPU."""

import ctypes
import sys


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def device_for(name: str) -> str:
    """`cpu` or `cuda`, as `choose_device` would choose."""
    if name == "cpu" or (name == "auto" and not _has_driver()):
        return "cpu"
    from models.dsp.devices import choose_device

    return choose_device(name).type
