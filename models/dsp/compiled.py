"""The one way to compile a loop with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import binding

from models.core.errors import ModelError

try:
    binding.check_jit_execution()
except OSError as error:
    raise ModelError(
        "This process may not make executable memory, which the compiled kernels need. "
        "Under systemd, remove MemoryDenyWriteExecute= from the unit. Under SELinux, allow execmem."
    ) from error

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


def compiled(function: F) -> F:
    """Compiled at its first call, kept on disk, and run without the interpreter's lock.

    numba notices a change only in the function's own file, so compiled functions call none in another file.
    """
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        # Neither the package's folder nor the user's cache can be written.
        return cast(F, numba.njit(**_OPTIONS)(function))
